// A training's result: in words, as a leaderboard, and in charts.

import { get, glossary } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { address } from "../route.js";
import { charts, metric, reportButton, summary } from "../ui/findings.js";
import { jobView } from "../ui/jobs.js";
import { environmentsCard, offerOfEnvironments, traitsCard } from "../ui/joint.js";
import { badge, card, heading, link, more, note, terms, warnings } from "../ui/parts.js";
import { explained, filled, legend, table } from "../ui/table.js";
import { counted, dotted, finePercent, plain, subjectOf, when, whole } from "../words.js";

const VERDICTS = { better: ["▲ Better", "good"], worse: ["▼ Worse", "bad"], noise: ["≈ No clear difference"] };
const MAIN = [
  metric("predictive_ability"),
  { key: "verdict", show: (verdict) => verdict && badge(...VERDICTS[verdict]) },
  metric("within_family_ability"),
  metric("top_recovery", finePercent),
  metric("error_rate", finePercent),
  metric("auc"),
];
const REST = [
  ...["difference", "accuracy", "slope", "family_mean_ability"].map((key) => metric(key)),
  ...["top_recovery_by_chance", "majority_error_rate"].map((key) => metric(key, finePercent)),
  metric("fit_seconds"),
];

export const training = ({ id }) => jobView(id, "Training", "train", async (job) => {
  const { result } = job;
  const { model_id: best, leaderboard, data, validation } = result;
  const chosen = result.model_ids ? Object.values(result.model_ids) : [best];
  const traits = result.model_ids && new Intl.ListFormat("en").format(Object.keys(result.model_ids));
  const [model, words, sentences] = await Promise.all([
    get(`models/${best}`).catch(() => null), glossary(), summary(job).catch(() => null),
  ]);
  const method = {
    key: "method",
    show: (name, row) => [
      h("a", { href: address(`models/${row.model_id}`) }, name), " ",
      row.baseline && badge(row.pooled ? "pooled" : "baseline"),
      chosen.includes(row.model_id) && badge("★ chosen", "good"),
    ],
  };
  const names = [...filled([{ key: "trait" }], leaderboard), method];
  const owner = (row) => `${row.method}${row.pooled ? " (pooled)" : ""}${row.trait ? ` for ${row.trait}` : ""}`;
  const [main, rest] = [MAIN, REST].map((columns) => explained(filled(columns, leaderboard), words));
  const ofMethods = leaderboard.flatMap((row) => warningsOf(row).map((warning) => `${owner(row)}: ${warning}`));
  return [
    heading(model ? `Predicting ${traits ?? subjectOf(model)}` : "Training",
      dotted(model && !traits && `${model.trait.better} is better`, counted(data.plants, "plant"),
        counted(data.markers, "marker"), result.environments && counted(result.environments.length, "environment"),
        when(job.created_at)),
      reportButton(job), model && link(`plants/${best}`, "Its plants"),
      model && link("seedlings", "Select seedlings", ".primary", { model: chosen })),
    sentences,
    warnings([...warningsOf(job.result), ...ofMethods].filter((line) => !sentences?.textContent.includes(line))),
    offerOfEnvironments(result, model),
    traitsCard(result, words),
    card("Leaderboard",
      note(validation?.description, " Figures are ± a standard error. Open a method to name or judge it."),
      table("Leaderboard", [...names, ...main], leaderboard),
      more("More figures", table("More figures", [...names, ...rest], leaderboard)),
      legend([...main, ...rest]),
      more("What was left out", leftOut(data))),
    environmentsCard(result, leaderboard[0].environment_abilities, words),
    charts(job),
  ];
});

const leftOut = (data) => terms([
  ["Genotyped, but not scored", whole(data.without_scores.count)],
  ["Scored, but not genotyped", whole(data.without_genotypes.count)],
  ["Plants with too few calls", whole(data.too_few_calls.count)],
  ["Markers", plain(data.dropped_markers) || "0"],
]);
