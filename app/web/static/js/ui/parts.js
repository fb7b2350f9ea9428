// The small pieces that every view is made of.

import { request, send } from "../api.js";
import { fill, h } from "../dom.js";
import { worded } from "../notices.js";
import { address, go, refresh } from "../route.js";

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const more = (title, ...content) => h("details", h("summary", title), h("div.stack", content));
export const note = (...text) => h("p.muted", text);
export const badge = (text, tone) => h(`span.badge${tone ? `.${tone}` : ""}`, text);
export const loading = () => h("p.loading", { role: "status" }, "Loading…");
export const button = (label, onclick, style = "") => h(`button.button${style}`, { type: "button", onclick }, label);
export const link = (path, label, style = "", query) => h(`a.button${style}`, { href: address(path, query) }, label);
export const download = (href, label, style = "") => h(`a.button${style}`, { href, download: true }, label);
export const empty = (title, text, ...actions) => h("section.card.empty", h("h2", title), h("p", text), actions);

export function heading(title, lead, ...actions) {
  return h("header.heading", h("div", h("h1", title), lead && h("p", lead)), h("div.row", actions));
}

const SECTION_OF = { ds: "data", model: "models", sel: "seedlings", plan: "crosses", scan: "scans" };
const QUOTED_ID = /'((?:ds|model|sel|plan|scan)_[0-9a-f]{20})'/;
const marked = (text, separator, mark, rest = String) =>
  text.split(separator).map((part, place) => (place % 2 ? mark(part) : rest(part)));
const idLink = (id) => h("a", { href: address(`${SECTION_OF[id.split("_")[0]]}/${id}`) }, id);

/** Text whose backticks mark code, and whose quoted IDs become links. */
export const prose = (text) => marked(text, "`", (name) => h("code", name), (rest) => marked(rest, QUOTED_ID, idLink));

export function notice(tone, title, ...lines) {
  const body = lines.length > 1 ? h("ul", lines.map((line) => h("li", prose(line)))) : h("p", lines.map(prose));
  return h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, h("strong", title), body);
}

export const failure = (error, title = "That did not work") =>
  notice("bad", `✕ ${error.title ?? title}`, error.wording?.length ? worded(error.wording) : error.message);
export const warnings = (lines) => lines?.length > 0 && notice("caution", "⚠ Worth a look", ...new Set(lines));

/** Headline numbers, each as [label, value, remark]. */
export function figures(...entries) {
  return h("dl.figures", entries.flat().filter(Boolean).map(([label, value, remark]) =>
    h("div.card", h("dt", label), h("dd", value, remark && h("small", remark)))));
}

export const terms = (pairs) => h("dl.terms", pairs.map(([term, text]) => h("div", h("dt", term), h("dd", text))));

/** A card of links, each as [path, title, remark]. */
export function links(title, entries, otherwise) {
  const rows = entries.map(([path, name, remark]) =>
    h("li", h("a", { href: address(path) }, h("strong", name), h("small", remark))));
  return card(title, rows.length ? h("ul.links", rows) : note(otherwise));
}

/** A part that loads by itself, so that the rest of a view need not wait for it. */
export function later(promise) {
  const place = h("div.stack", loading());
  promise.catch(failure).then((content) => fill(place, content));
  return place;
}

/** A button that shows when it is busy. A failure is shown at the top of the view. */
export function action(label, work, style) {
  return button(label, async ({ target }) => {
    if (target.ariaBusy) return;
    target.ariaBusy = "true";
    await work().catch((error) => {
      document.querySelector("main > .bad")?.remove();
      document.querySelector("main").prepend(failure(error));
      scrollTo(0, 0);
    });
    target.ariaBusy = null;
  }, style);
}

/** Save a file that takes a while to make, or that needs headers. Unlike a link, it can say why it failed. */
export async function save(name, path, options) {
  const href = URL.createObjectURL(await (await request("GET", path, options)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Without `thenTo`, it is for a part of the view, which is then shown anew. */
export function deletion(path, name, thenTo) {
  return action("Delete", async () => {
    if (!confirm(`Delete ${name}? This cannot be undone.`)) return;
    await send("DELETE", path);
    if (thenTo) go(thenTo);
    else refresh();
  }, thenTo ? ".danger" : ".danger.small");
}
