// Choosing a small panel of markers, and what it can be expected to give.

import { all, items, schemas } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { modelLabel } from "../ui/choices.js";
import { fields, flag, input, integer, list, someOf, splitList } from "../ui/fields.js";
import { charts, metric } from "../ui/findings.js";
import { jobForm, jobView } from "../ui/jobs.js";
import { card, deletion, figures, heading, links, more, note, warnings } from "../ui/parts.js";
import { sheet } from "../ui/sheet.js";
import { filled, legend, numeric, table } from "../ui/table.js";
import { counted, decimal, dotted, percent, plain, titled, when, whole } from "../words.js";
import { needsModel } from "./seedlings.js";

const SIZES = [
  numeric("size", "Markers", whole),
  ...[
    ["predictive_ability", "Chosen", "Predictive ability from so many markers, chosen without the plants predicted."],
    ["evenly_spaced_ability", "Evenly spaced", "The same from as many markers, spread along the map."],
    ["all_markers_ability", "All markers", "The same from every marker that the model was trained on."],
    ["agreement", "Agreement", "The correlation of the predictions from the chosen markers with those from all."],
  ].map(([key, label, meaning]) => ({ ...metric(key), label, meaning })),
];
const MARKERS = [
  numeric("rank", "Rank", whole),
  { key: "marker" },
  { key: "chromosome" },
  numeric("position", "Position", plain),
  { key: "counted_allele" },
  { key: "other_allele" },
  { ...numeric("frequency", "Frequency"), meaning: "Of the counted allele, in the training plants." },
  { ...numeric("call_rate", "Call rate", percent), meaning: "In the training plants." },
  { key: "required", label: "Had to be in", show: (required) => (required ? "Yes" : "") },
];
const reasonsOf = (sizes) => [...new Set(sizes.flatMap((row) => SIZES.flatMap(({ key }) => row.undefined[key] ?? [])))];
const traitsOf = ({ models }) => models.map(({ trait }) => trait).join(", ");

export async function panelForm({ query }) {
  const [models, aliases, jobs, shapes] = await Promise.all([
    all("models", { kind: "genomic" }), all("model-aliases"), items("panels"), schemas(),
  ]);
  const head = heading("Marker panels", "Find the few markers to genotype seedlings at, and how well they will predict.");
  if (!models.length) return [head, needsModel()];
  const options = models.map((model) => [model.id, modelLabel(model, aliases)]);
  const names = "Markers' names, with commas between or one to a line";
  const form = jobForm("Choose markers", "panels", { destination: (job) => `panels/${job.id}` },
    card("1. Traits", someOf("models", "Models that the panel must serve", options, { chosen: query.model })),
    card("2. The panel",
      fields(
        integer("count", "How many markers", { placeholder: shapes.PanelRequest.properties.count.default }),
        list("include", "Must be in", { hint: `${names}. A model's known markers always are` }),
        list("exclude", "Must be out", { hint: "Such as those that your lab has no assay for" })),
      more("More settings", fields(
        input("sizes", "Other sizes to compare", {
          hint: "With commas between", pattern: "[0-9, ]*", parse: (text) => splitList(text).map(Number),
        }),
        flag("skip_validation", "Only choose", { hint: "With no figures. An imported model needs this" })))));
  const earlier = jobs.map(({ id, result, status, created_at: created }) => [
    `panels/${id}`,
    result ? counted(result.markers.length, "marker") : titled(status),
    dotted(result && traitsOf(result), when(created)),
  ]);
  return [head, h("div.split", form, links("Panels", earlier, "None yet."))];
}

export const panelView = ({ id, query }) => jobView(id, "Marker panel", "panels", (job) => {
  const { result } = job;
  const validated = result.models.filter(({ ability }) => ability);
  return [
    heading(`A panel of ${counted(result.markers.length, "marker")}`, dotted(traitsOf(result), when(job.created_at)),
      deletion(`jobs/${id}`, "this panel", "panels")),
    figures(validated.map(({ trait, ability }) => [
      `Predictive ability for ${trait}`, decimal(ability.predictive_ability),
      `${decimal(ability.all_markers_ability)} from all markers`,
    ])),
    warnings(warningsOf(result)),
    validated.length > 0 ? charts(job) : note("This panel's ability was not measured."),
    validated.map(({ trait, method, sizes }) =>
      card(`By size: ${trait}, by ${method}`, table(`Sizes for ${trait}`, SIZES, sizes),
        reasonsOf(sizes).map((reason) => note(`Where there is a dash: ${reason}`)), legend(SIZES))),
    sheet({
      title: "Markers",
      path: `panels/${id}/markers`,
      query,
      searchHint: "A marker or a chromosome",
      columns: () => filled(MARKERS, result.details),
    }),
  ];
});
