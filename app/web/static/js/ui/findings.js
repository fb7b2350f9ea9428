// What the service says and draws about a job.

import { get, items } from "../api.js";
import { h } from "../dom.js";
import { decimal, NONE } from "../words.js";
import { action, card, download, later, prose, save } from "./parts.js";

const WIDE = 660; // pixels. In half of the page, a wider chart's text would be too small

export const reportButton = ({ id, kind }) =>
  action("Download report", () => save(`${kind}-report.html`, `jobs/${id}/report`));

export async function summary(job, model) {
  const { sentences } = await get(`jobs/${job.id}/summary`, { model });
  return card(null, h("div.sentences", sentences.map((sentence) => h("p", prose(sentence)))));
}

/** Those of a job's best model, or else of the one named. */
export function charts(job, model) {
  const figure = ({ title, caption, url: source }) => {
    const png = download(`${source}${source.includes("?") ? "&" : "?"}format=png`, "PNG", ".small");
    const files = h("div.row", png, download(source, "SVG", ".small"));
    const onload = ({ target }) => target.parentElement.classList.toggle("wide", target.naturalWidth > WIDE);
    const onerror = ({ target }) => target.replaceWith(h("p.loading", "This chart could not be drawn."));
    const image = h("img", { loading: "lazy", src: source, alt: title, onload, onerror });
    return h("figure.card", h("div.heading", h("h3", title), files), image, h("figcaption", prose(caption)));
  };
  return later(items(`jobs/${job.id}/charts`, { model }).then((found) => h("div.charts", found.map(figure))));
}

/** A leaderboard's column: a figure with its standard error, or the reason that there is none. */
export const metric = (key, format = decimal) => ({
  key,
  style: "number",
  show(value, row) {
    if (value == null) return h("span", { title: row.undefined?.[key] }, NONE);
    return [format(value), row[`${key}_se`] != null && h("small", ` ± ${format(row[`${key}_se`])}`)];
  },
});
