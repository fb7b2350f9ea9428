// What a training or a model has to say about its environments, or about the traits that were fitted together.

import { post } from "../api.js";
import { h } from "../dom.js";
import { address, go } from "../route.js";
import { decimal, measure, whole } from "../words.js";
import { metric } from "./findings.js";
import { action, card, note } from "./parts.js";
import { explained, filled, legend, numeric, table } from "./table.js";

const heritabilityOf = ({ heritabilities, heritability_errors: errors }, name) =>
  ({ heritability: heritabilities?.[name], heritability_se: errors?.[name] });

/** `figures` are a result or a model, and `abilities` a method's in each environment. */
export function environmentsCard(figures, abilities, words) {
  if (!figures.environments) return null;
  const rows = figures.environments.map((each) =>
    ({ ...each, ...heritabilityOf(figures, each.name), predictive_ability: abilities?.[each.name] }));
  const columns = explained(filled([
    { key: "name", label: "Environment" }, numeric("plants", "Plants", whole), numeric("records", "Records", whole),
    numeric("mean", "Mean", measure), metric("heritability"), metric("predictive_ability"),
  ], rows), words);
  return card("Environments", table("Environments", columns, rows));
}

/** Each trait's best model. */
export function traitsCard(result, words) {
  if (!result.model_ids) return null;
  const rows = Object.entries(result.model_ids).map(([trait, id]) => {
    const row = result.leaderboard.find((each) => each.model_id === id);
    return {
      ...row,
      ...heritabilityOf(result, trait),
      plants: result.data.plants_by_trait[trait],
      when_scored: row.when_scored?.predictive_ability,
      when_scored_se: row.when_scored?.predictive_ability_se,
    };
  });
  const columns = explained(filled([
    { key: "trait", show: (trait, row) => h("a", { href: address(`models/${row.model_id}`) }, trait) },
    numeric("plants", "Plants", whole), metric("heritability"), metric("predictive_ability"),
    numeric("alone_ability", undefined, decimal), metric("when_scored"),
  ], rows), words);
  return card("Traits", note("Each trait has a model of its own. Open one for its summary and charts."),
    table("Traits", columns, rows), legend(columns));
}

/** If a pooled training found that environments rank plants differently, a button that repeats it with them. */
export function offerOfEnvironments({ notices, leaderboard }, model) {
  const found = notices.find(({ code }) => code === "environments_rank_differently");
  const column = found?.remedies.find(({ setting }) => setting === "environment_column")?.value;
  if (!column || !model || model.provenance.traits) return null;
  async function train() {
    const job = await post("trainings", { ...requestOf(model, leaderboard), environment_column: column });
    go(`train/${job.id}`);
  }
  return card(`Which plant for which ${column}?`,
    note(`This training gives each plant one value everywhere. Another can predict it in each ${column}.`),
    h("div.row", action(`Train again, by ${column}`, train, ".primary")));
}

function requestOf({ trait, provenance }, leaderboard) {
  const { resistance_cut: _cut, season_days: _days, ...given } = trait; // a training finds those two
  const kept = [
    "aliases", "quality_control", "imputation", "validation", "family_column", "design", "known_markers", "seed",
  ];
  return {
    ...Object.fromEntries(kept.map((name) => [name, provenance[name]])),
    genotypes: provenance.genotypes.id,
    phenotypes: provenance.phenotypes.id,
    trait: given,
    methods: leaderboard.filter((row) => !row.baseline).map((row) => ({ name: row.method, ...row.parameters })),
  };
}
