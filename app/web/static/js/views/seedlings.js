// The form that starts a selection.

import { all, items, schemas } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { go } from "../route.js";
import { columnsOf, criteria, datasetSelect, depending, goalSettings, needs, ofKind } from "../ui/choices.js";
import { fields, integer, list, number, oneOf, select } from "../ui/fields.js";
import { jobForm } from "../ui/jobs.js";
import { card, heading, link, links, more, warnings } from "../ui/parts.js";
import { uploader } from "../ui/upload.js";
import { dotted, when, whole } from "../words.js";

const ZONE = { kind: "genotypes", title: "New seedlings", hint: "Their genotypes, at the markers used in training." };
const PURPOSES = [
  ["clones", "Clones or varieties", "by what the plant itself will show"],
  ["parents", "Parents", "by what it passes on"],
];

/** What the forms for seedlings and for crosses both choose from. */
export async function stock(query) {
  const [datasets, models, aliases, [trained], shapes] = await Promise.all([
    all("datasets"), all("models", { kind: "genomic" }), all("model-aliases"),
    items("jobs", { kind: "training", status: "succeeded", limit: 1 }), schemas(),
  ]);
  // A promoted model comes before the last experiment. Among several, the user chooses.
  const promoted = models.filter(({ id }) => aliases.some((alias) => alias.model_id === id));
  const usual = promoted.length > 1 ? undefined : promoted[0]?.id ?? trained?.result.model_id;
  const chosen = (query.model?.split(",") ?? [usual]).map((id) => ({ model_id: id }));
  return { datasets, models, aliases, shapes, chosen };
}

export const needsModel = () =>
  needs("First train a model", "A model is what judges plants from their markers.", "train", "Train a model");

export async function seedlings({ query }) {
  const [stored, selections] = await Promise.all([stock(query), items("selections")]);
  const head = heading("Seedlings", "Rank plants from their markers alone, and decide which to keep.",
    link("panels", "Choose a marker panel"));
  if (!stored.models.length) return [head, needsModel()];
  const earlier = selections.map(({ id, genotypes_id: source, gains, counts, created_at: time }) => [
    `seedlings/${id}`,
    stored.datasets.find((dataset) => dataset.id === source)?.name,
    dotted(gains.map(({ trait }) => trait).join(", "), `${whole(counts.selected ?? 0)} selected`, when(time)),
  ]);
  return [head, h("div.split", selectionForm(stored, query), links("Selections", earlier, "None yet."))];
}

function selectionForm({ datasets, shapes, ...stored }, query) {
  const candidates = datasetSelect("genotypes", "Genotypes", ofKind(datasets, "genotypes"), {
    chosen: query.genotypes, blank: "Choose, or add a file below…", required: true,
  });
  const families = datasetSelect("families", "Table of families", ofKind(datasets, "phenotypes"), {
    blank: "None", hint: "Phenotypes with the candidates' IDs",
  });
  const caps = (table) => fields(
    select("family_column", "Family column", columnsOf(table), { chosen: "family" }),
    integer("max_per_family", "Most from one family"));
  return jobForm("Select", "selections", { destination: ({ result }) => `seedlings/${result.selection_id}` },
    card("1. Candidates",
      candidates,
      depending(candidates, datasets, (dataset) => warnings(warningsOf(dataset.understood))),
      uploader(shapes, [ZONE], (genotypes) => go("seedlings", { ...query, genotypes }))),
    card("2. Traits", criteria({ ...stored, limits: true })),
    card("3. What to keep",
      oneOf("purpose", "Select as", PURPOSES, { chosen: "clones" }),
      fields(
        integer("count", "How many", { placeholder: "A tenth" }),
        number("min_reliability", "Least reliability", { min: 0, max: 1, hint: "From 0 to 1" }),
        list("checks", "Checks", { hint: "IDs to show for comparison, with commas between" })),
      more("Families", fields(families), depending(families, datasets, caps)),
      more("More settings", goalSettings(shapes, shapes.SelectionRequest))));
}
