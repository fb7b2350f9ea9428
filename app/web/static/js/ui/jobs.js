// Forms that start work, and the progress of that work.

import { get, post, refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { go } from "../route.js";
import { dotted, percent, titled, when } from "../words.js";
import { read } from "./fields.js";
import { action, card, deletion, failure, heading, link } from "./parts.js";

const LOOK_EVERY = 0.5; // seconds. The service answers sooner if the job ends
const isActive = (job) => ["queued", "running"].includes(job.status);

export const waiting = (text) => h("div.progress", { role: "status" }, text, h("progress", { "aria-label": text }));

/** Show a job's progress in `place` until it succeeds. If the reader leaves first, this never settles. */
export async function follow(job, place) {
  const text = h("span");
  const bar = h("progress", { "aria-label": "Progress" });
  fill(place, h("div.progress", text, action("Cancel", () => post(`jobs/${job.id}/cancel`), ".small"), bar));
  place.scrollIntoView({ block: "nearest" });
  while (isActive(job)) {
    const doing = job.status === "queued" ? "Waiting for a worker" : titled(job.activity ?? "working");
    fill(text, `${doing}… `, job.progress > 0 && percent(job.progress));
    if (job.progress) bar.value = job.progress;
    job = await get(`jobs/${job.id}`, { wait: LOOK_EVERY });
    if (!place.isConnected) await new Promise(() => {});
  }
  if (job.status === "cancelled") throw Object.assign(new Error("Nothing was kept."), { title: "Cancelled" });
  if (job.error) throw refusal(job.error);
  return job;
}

/** Open the folded parts of a form that hold the settings which a refusal names. */
function unfold(element, wording) {
  for (const { setting } of wording?.filter((part) => part.setting) ?? []) {
    element.querySelector(`[data-field="${CSS.escape(setting)}"]`)?.closest("details")?.setAttribute("open", "");
  }
}

/** `submit(request, place)` may give something to show. After a refusal the fields keep their values. */
export function form(label, submit, ...content) {
  const place = h("div.stack");
  const start = h("button.button.primary", label);
  async function onsubmit(event) {
    event.preventDefault();
    start.disabled = true;
    fill(place, waiting("Starting…")).scrollIntoView({ block: "nearest" });
    try {
      fill(place, await submit(read(element), place));
    } catch (error) {
      unfold(element, error.wording);
      fill(place, failure(error)).scrollIntoView({ block: "nearest" });
    }
    start.disabled = false;
  }
  const element = h("form.stack", { onsubmit }, content, h("div.row", start), place);
  // A browser cannot point at a wrong field that is folded away.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/** A form that starts a job, then opens the view that `destination(job)` names, with any `query`. */
export function jobForm(label, path, { prepare = (request) => request, destination, query }, ...content) {
  async function submit(request, place) {
    const job = await follow(await post(path, prepare(request)), place);
    go(destination(job), query);
  }
  return form(label, submit, content);
}

/** The view of a job: its progress, its failure, or `show(job)`. */
export async function jobView(id, title, section, show) {
  const job = await get(`jobs/${id}`);
  if (job.status === "succeeded") return show(job);
  const place = h("div.stack");
  const view = h("div.stack");
  const head = (...actions) => heading(title, `Started ${when(job.created_at)}`, actions);
  const ended = (error) => [head(link(section, "Start again"), deletion(`jobs/${id}`, "it", section)), failure(error)];
  follow(job, place).then(show).catch(ended).then((content) => fill(view, content));
  return fill(view, head(), card(null, place));
}

/** Rows for `links`: jobs, named by the model that they made. */
export function jobLinks(section, jobs, models, describe) {
  return jobs.map((job) => {
    const model = models.find(({ id }) => id === job.result?.model_id);
    const [name, remark] = model ? describe(model) : [job.result ? "Model deleted" : titled(job.status)];
    return [`${section}/${job.id}`, name, dotted(remark, when(job.created_at))];
  });
}
