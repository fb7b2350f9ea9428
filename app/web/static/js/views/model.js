// One model: its name, its use on new samples, and how it did in hindsight.

import { all, get, glossary, post, schemas, send } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { refresh } from "../route.js";
import { aliasSelect, datasetSelect, depending, ofKind } from "../ui/choices.js";
import { fields, flag, input } from "../ui/fields.js";
import { charts, summary } from "../ui/findings.js";
import { generated } from "../ui/generated.js";
import { environmentsCard } from "../ui/joint.js";
import { follow, form } from "../ui/jobs.js";
import { action, card, deletion, figures, heading, link, more, note, notice, terms, warnings } from "../ui/parts.js";
import { keptPredictions } from "../ui/predictions.js";
import { scoreColumns } from "../ui/scores.js";
import { explained, numeric, table } from "../ui/table.js";
import { counted, decimal, dotted, percent, plain, subjectOf, titled, when, whole } from "../words.js";
import { assignment, rules } from "./assignment.js";

export async function model({ id }) {
  const [found, aliases, datasets, shapes, words] = await Promise.all([
    get(`models/${id}`), all("model-aliases"), all("datasets"), schemas(), glossary(),
  ]);
  const genomic = found.kind === "genomic";
  const section = genomic ? "train" : "environments";
  const job = await get(`jobs/${found.provenance.job_id}`).catch(() => null); // an imported model has none
  const figure = (key, show) => found.metrics[key] != null && [words[key].label, show(found.metrics[key])];
  const sentences = found.provenance.traits && job && await summary(job, id);
  const parameters = Object.entries(found.parameters).filter(([name, value]) => name !== "name" && value != null)
    .map(([name, value]) => [titled(name), plain(value)]);
  return [
    heading(`${found.method} for ${subjectOf(found)}`, dotted(found.id, when(found.created_at)),
      job && link(`${section}/${job.id}`, "Leaderboard"), deletion(`models/${id}`, "this model", section),
      genomic && link(`plants/${id}`, "Its plants"),
      genomic && link("panels", "Choose a marker panel", "", { model: id }),
      genomic && link("seedlings", "Select seedlings", ".primary", { model: id })),
    figures([
      figure("predictive_ability", decimal), figure("within_family_ability", decimal), figure("error_rate", percent),
      ["Trained on", genomic ? counted(found.plants, "plant") : counted(found.samples, "sample")],
    ]),
    sentences,
    warnings([found, found.metrics].flatMap(warningsOf)),
    environmentsCard(found, found.metrics.environment_abilities, words),
    naming(id, aliases),
    genomic ? judging(found, datasets, shapes, words) : [assignment(id, shapes), rules(found)],
    await keptPredictions(id),
    parameters.length > 0 && card("Parameters", terms(parameters)),
    job && charts(job, id),
  ];
}

function naming(id, aliases) {
  const own = aliases.filter((alias) => alias.model_id === id);
  const names = own.map((alias) => alias.id);
  const rollBack = ({ id: name }) => action(`Give ${name} back to its earlier model`, () =>
    send("POST", `model-aliases/${name}/rollback`, { query: { from_model: id } }).then(refresh), ".small");
  const undoable = own.filter(({ earlier }) => earlier.length);
  const submit = ({ name, ...rest }) =>
    send("PUT", `model-aliases/${encodeURIComponent(name)}`, { body: { model: id, ...rest } }).then(refresh);
  return card("Put it into use",
    note("Other systems can call a model by an alias. Promoting a newer model to that alias switches them all."),
    names.length > 0 && notice("good", "✓ In use", `This model answers to ${names.join(", ")}.`),
    undoable.length > 0 && h("div.row", undoable.map(rollBack)),
    form("Promote", submit, fields(
      input("name", "Alias", {
        required: true, pattern: "[a-z0-9][a-z0-9.\\-]*", placeholder: "leaf-rust",
        hint: "Small letters, digits, dots and dashes",
      }),
      aliases.length > 0 && flag("allow_other_trait", "Even if the alias has meant another trait"))));
}

function judging({ id }, datasets, shapes, words) {
  const settings = { blank: "Choose…", required: true };
  const scores = datasetSelect("phenotypes", "Later scores", ofKind(datasets, "phenotypes"), settings);
  async function submit({ genotypes, ...request }, place) {
    const run = async (path, body) => (await follow(await post(path, { model: id, ...body }), place)).result;
    const kept = genotypes && (await all("predictions")).some((p) => p.model_id === id && p.genotypes_id === genotypes);
    if (genotypes && !kept) await run("predictions", { genotypes });
    return verdict(await run("judgements", request), words);
  }
  return card("Judge it by later scores",
    note("Once seedlings have been scored in the field, see whether the model ranked them as well as it promised."),
    form("Judge", submit,
      fields(scores, datasetSelect("genotypes", "Genotypes of those plants", ofKind(datasets, "genotypes"), {
        blank: "Choose…", hint: "Not needed if their predictions were kept",
      }), aliasSelect(datasets)),
      depending(scores, datasets, (later) =>
        more("Other columns of scores than in training", scoreColumns("column", later, { optional: true }))),
      more("Dates, weights and outliers", fields(generated(shapes, shapes.JudgementRequest, {
        except: ["model", "phenotypes", "predictions", "column", "design", "aliases"],
      }))),
      generated(shapes, shapes.JudgementRequest, { only: ["design"] })));
}

const BY_ENVIRONMENT = [
  { key: "name", label: "Environment" }, numeric("plants", "Plants", whole), numeric("predictive_ability"),
];

const verdict = (result, words) => h("div.stack",
  figures([
    [words.predictive_ability.label, decimal(result.predictive_ability),
      `95% from ${decimal(result.predictive_ability_low)} to ${decimal(result.predictive_ability_high)}`],
    ["Promised by validation", decimal(result.expected_ability)],
    [words.top_recovery.label, percent(result.top_recovery), `${percent(result.top_recovery_by_chance)} by chance`],
    result.error_rate != null && [words.error_rate.label, percent(result.error_rate)],
    ["Plants judged", whole(result.plants), `${whole(result.training_plants)} training plants left out`],
  ]),
  result.environments && table("In each environment", explained(BY_ENVIRONMENT, words),
    Object.entries(result.environments).map(([name, each]) => ({ name, ...each }))),
  warnings(warningsOf(result)));
