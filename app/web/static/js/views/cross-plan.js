// A plan of crosses, and the other pairs that were considered.

import { get, glossary } from "../api.js";
import { warningsOf } from "../notices.js";
import { goalOf } from "../ui/aims.js";
import { select } from "../ui/fields.js";
import { badge, deletion, figures, heading, warnings } from "../ui/parts.js";
import { sheet } from "../ui/sheet.js";
import { explained, numeric, perTrait } from "../ui/table.js";
import { counted, decimal, dotted, measure, percent, when, whole } from "../words.js";

const DECISIONS = { planned: ["✓ Planned", "good"], reserve: ["Reserve"], too_related: ["✕ Too related", "caution"] };
const PROGENY = { f1: "F1 seedlings", lines: "doubled haploids" };
const FIGURES = [
  ["value", "Progeny mean", measure, "The average score expected of the progeny, on the trait's scale."],
  ["sd", "Spread", measure, "The progeny's standard deviation. A wide spread leaves more to select from."],
  ["share_resistant", "Resistant progeny", percent, "The share of the progeny expected to score as resistant."],
];

export async function crossPlan({ id, query }) {
  const [plan, words] = await Promise.all([get(`cross-plans/${id}`), glossary()]);
  const { gains } = plan;
  const decisions = Object.entries(DECISIONS).map(([decision, [label]]) => [decision, label]);
  const columns = (rows) => explained([
    numeric("rank", "Rank", whole),
    { key: "parent_1" },
    { key: "parent_2" },
    { key: "decision", meaning: "", show: (decision) => badge(...DECISIONS[decision]) },
    numeric("usefulness"),
    ...perTrait(gains, FIGURES, rows),
    numeric("inbreeding"),
  ], words);
  return [
    heading(`A plan of ${counted(plan.crosses.length, "cross", "crosses")}`,
      dotted(...gains.map(goalOf), PROGENY[plan.progeny],
        plan.approximate && "spreads are approximate", when(plan.created_at)),
      deletion(`cross-plans/${id}`, "this plan", "crosses")),
    figures([
      ["Parents used", whole(Object.keys(plan.uses).length), `of ${plan.parents}, in ${counted(plan.pairs, "pair")}`],
      ...gains.flatMap(gain),
      ["Mean inbreeding", decimal(plan.mean_inbreeding), "0 for random pairs of training plants, less if wider"],
    ]),
    warnings(warningsOf(plan)),
    sheet({
      title: "Crosses",
      path: `cross-plans/${id}/crosses`,
      query,
      searchHint: "A parent's ID",
      filters: select("decision", "Show", decisions, { blank: "All pairs", chosen: query.decision }),
      columns,
    }),
  ];
}

const gain = ({ trait, expected_gain: expected, progeny, candidates, share_resistant: resistant }) => [
  [`Expected gain in ${trait}`, measure(expected), `progeny ${measure(progeny)}, candidates ${measure(candidates)}`],
  resistant != null && ["Resistant progeny", percent(resistant), trait],
];
