// The cards with which a training's form and a scan's begin: the plants and their trait.

import { aliasSelect, columnsOf, datasetSelect, depending, ofKind } from "./choices.js";
import { fields, number, oneOf, select } from "./fields.js";
import { generated } from "./generated.js";
import { card, more } from "./parts.js";
import { combination, scoreColumns } from "./scores.js";

export const DIRECTIONS = [
  ["lower", "Lower is better", "as for severity"], ["higher", "Higher is better", "as for yield"],
];
export const SCALES = [
  ["continuous", "Measurements"], ["ordinal", "Ordered scores, as 1 to 9"], ["binary", "Two values"],
];

const family = (table) => fields(select("family_column", "Family column", columnsOf(table), {
  blank: "None: group by markers", hint: "To measure how well sibs are told apart",
}));

/** `chosen(kind)` gives the ID of the dataset to start with. With `families`, their column is asked for.
 * `further(table)` gives any cards that follow, for the chosen phenotypes. */
export function cohortCards(datasets, shapes, chosen, { families = false, further } = {}) {
  const choose = (kind, label) =>
    datasetSelect(kind, label, ofKind(datasets, kind), { chosen: chosen(kind), required: true });
  const phenotypes = choose("phenotypes", "Phenotypes");
  return [
    card("1. Plants", fields(choose("genotypes", "Genotypes"), phenotypes, aliasSelect(datasets))),
    card("2. Trait",
      depending(phenotypes, datasets, (table) => scoreColumns("trait.column", table)),
      oneOf("trait.better", "Which plants are better?", DIRECTIONS, { required: true }),
      fields(
        number("trait.resistant_at", "Resistant at", { hint: "Optional. This score or better counts as resistant" }),
        select("trait.type", "Scale", SCALES),
        combination("trait.combine")),
      more(families ? "Families and trial design" : "Trial design",
        families && depending(phenotypes, datasets, family),
        generated(shapes, shapes.TrainingRequest, { only: ["design"] })),
      more("More about the trait", fields(generated(shapes, shapes.Trait, {
        prefix: "trait.", except: ["column", "better", "resistant_at", "type", "combine"],
      })))),
    further && depending(phenotypes, datasets, further),
  ];
}
