// Fields that choose among what is stored.

import { fill, h } from "../dom.js";
import { counted, decimal, dotted, scopeOf, subjectOf, when } from "../words.js";
import { aimField } from "./aims.js";
import { fields, named, number, read, select } from "./fields.js";
import { generated } from "./generated.js";
import { button, empty, link } from "./parts.js";

export const ofKind = (datasets, kind) => datasets.filter((dataset) => dataset.kind === kind);
export const columnsOf = (dataset) => dataset.columns.filter((name) => name !== dataset.understood.id_column);

/** One of each set of uploads that were the same files, read alike: the chosen one, or else the newest. */
function distinct(datasets, chosen) {
  const kept = new Map();
  for (const dataset of datasets) {
    const { id, name, files, understood, ploidy, parent, parents } = dataset;
    const key = parent || parents || !files.length ? id : JSON.stringify([name, files, understood, ploidy]);
    if (id === chosen || !kept.has(key)) kept.set(key, dataset);
  }
  return [...kept.values()];
}

export function datasetSelect(name, label, stored, settings) {
  const datasets = distinct(stored, settings?.chosen);
  const repeated = (dataset) => datasets.some((other) => other !== dataset && other.name === dataset.name);
  const options = datasets.map((dataset) => [
    dataset.id,
    dotted(dataset.name, counted(dataset.samples, "sample"), repeated(dataset) && when(dataset.created_at)),
  ]);
  return select(name, label, options, settings);
}

export function aliasSelect(datasets) {
  const tables = ofKind(datasets, "aliases");
  const hint = "For plants that have two names";
  return tables.length > 0 && datasetSelect("aliases", "Aliases", tables, { blank: "None", hint });
}

/** What `build(dataset)` gives for the dataset that a field names, made anew when that changes. */
export function depending(field, datasets, build) {
  const control = field.querySelector("select");
  const place = h("div.stack");
  const update = () => {
    const dataset = datasets.find(({ id }) => id === control.value);
    return fill(place, dataset && build(dataset));
  };
  control.addEventListener("change", update);
  return update();
}

export const needs = (title, text, path, label) => empty(title, text, link(path, label, ".primary"));

export function modelLabel(model, aliases) {
  const names = aliases.filter((alias) => alias.model_id === model.id).map(({ id }) => `“${id}”`).join(", ");
  const ability = model.metrics.predictive_ability;
  return dotted(names, subjectOf(model), `${model.trait.better} is better`, model.method, scopeOf(model),
    ability != null && `ability ${decimal(ability)}`, when(model.created_at));
}

/** A request's `traits`: one model or several, each with a weight, any environments and, if `limits`, with limits. */
export function criteria({ models, aliases, chosen, limits }) {
  const options = models.map((model) => [model.id, modelLabel(model, aliases)]);
  const rows = h("div.stack");
  const byGains = chosen.some((each) => each.desired_gain != null); // their weights were derived, and are not sent
  function add({ model_id: model, weight, desired_gain: desired, environments } = {}) {
    const first = !rows.children.length;
    const which = select("model", "Model", options, { chosen: model, blank: "Choose…", required: true });
    which.classList.add("wide");
    const aim = depending(which, models, (found) => found.environments && aimField(found, environments));
    const row = h("div.panel", fields(
      which,
      number("weight", "Weight", {
        min: 0, value: byGains ? null : weight, placeholder: 1, hint: "Its importance beside other traits",
      }),
      number("desired_gain", "Or desired gain", {
        value: desired, hint: "Traits improve in these proportions. 0 holds one still",
      }),
      limits && number("cull_at", "Cull if worse than", { hint: "A predicted score" }),
      limits && number("min_probability_resistant", "Least chance to resist, %", {
        min: 0, max: 100, parse: (text) => text / 100, hint: "For models trained with a threshold",
      }),
    ), aim, !first && h("div.row", button("Remove this trait", () => row.remove(), ".small")));
    rows.append(row);
    row.querySelector("select").focus();
  }
  chosen.forEach(add);
  const element = h("div.stack", rows, h("div.row", button("+ Add a trait", () => add(), ".small")));
  return named("traits", element, () => [...rows.children].map(read));
}

/** How weights are scaled, and how alleles are matched. */
export const goalSettings = (schemas, request, usual) =>
  fields(generated(schemas, request, { only: ["units", "strand", "trust_coding"], usual }));
