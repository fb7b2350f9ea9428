// The plants that a model was trained on, ranked by all of their records and relatives.

import { get, glossary } from "../api.js";
import { heading, link } from "../ui/parts.js";
import { sheet } from "../ui/sheet.js";
import { explained, filled, numeric } from "../ui/table.js";
import { dotted, measure, subjectOf, whole } from "../words.js";

export async function plants({ id, query }) {
  const [model, words] = await Promise.all([get(`models/${id}`), glossary()]);
  const inEnvironment = ({ name }) =>
    numeric(`value in ${name}`, name, (_, row) => measure(row.environments[name]));
  const columns = (rows) => explained([
    { key: "id", label: "ID" },
    numeric("value", model.environments ? "Overall" : undefined, measure),
    numeric("breeding_value", undefined, measure),
    numeric("reliability"),
    ...filled([numeric("stability_sd", undefined, measure), numeric("records", "Records", whole)], rows),
    ...(model.environments ?? []).map(inEnvironment),
  ], words);
  return [
    heading(`The training plants' ${subjectOf(model)}`,
      dotted(`${model.trait.better} is better`, `predicted by ${model.method}`,
        model.environments && "sort by an environment to see which plants win there"),
      link(`models/${id}`, "The model"),
      link("seedlings", "Select among them", ".primary", { model: id, genotypes: model.provenance.genotypes.id })),
    sheet({ title: "Plants", path: `models/${id}/plants`, query, searchHint: "ID", columns }),
  ];
}
