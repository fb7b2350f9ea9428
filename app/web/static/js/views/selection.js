// A selection: what it gains, and every candidate's place.

import { get, glossary } from "../api.js";
import { warningsOf } from "../notices.js";
import { goalOf } from "../ui/aims.js";
import { select } from "../ui/fields.js";
import { badge, deletion, figures, heading, link, warnings } from "../ui/parts.js";
import { sheet } from "../ui/sheet.js";
import { explained, filled, numeric, perTrait } from "../ui/table.js";
import { decimal, dotted, measure, percent, when, whole } from "../words.js";

const DECISIONS = {
  selected: ["✓ Selected", "good"],
  reserve: ["Reserve"],
  family_full: ["Family full", "caution"],
  culled: ["✕ Culled", "bad"],
  unscored: ["? Not scored", "caution"],
  check: ["◆ Check", "info"],
};
const FIGURES = {
  value: measure, breeding_value: measure, reliability: decimal, probability_resistant: percent, stability_sd: measure,
};

export async function selectionView({ id, query }) {
  const [selection, words] = await Promise.all([get(`selections/${id}`), glossary()]);
  const { counts, gains, purpose } = selection;
  const { name } = await get(`datasets/${selection.genotypes_id}`);
  const decisions = Object.keys(DECISIONS).filter((decision) => counts[decision])
    .map((decision) => [decision, `${DECISIONS[decision][0]} (${whole(counts[decision])})`]);
  const total = Object.values(counts).reduce((sum, count) => sum + count) - (counts.check ?? 0);
  return [
    heading(`Selection from ${name}`,
      dotted(...gains.map(goalOf), `as ${purpose}`,
        when(selection.created_at)),
      deletion(`selections/${id}`, "this selection", "seedlings"),
      counts.selected > 1 && link("crosses", "Plan crosses", ".primary", { selection: id })),
    figures([
      ["Selected", whole(counts.selected ?? 0), dotted(`of ${whole(total)} candidates`,
        selection.families_selected && `${selection.families_selected} families`)],
      ...gains.map(gain),
      ["Mean reliability", gains.map((each) => decimal(each.mean_reliability)).join(" / "), "of the selected, 0 to 1"],
      ["Relationship of the selected", decimal(selection.relationship_of_selected),
        `${decimal(selection.relationship_of_candidates)} among all candidates`],
    ]),
    warnings(warningsOf(selection)),
    sheet({
      title: "Candidates",
      path: `selections/${id}/ranking`,
      query,
      searchHint: "ID or family",
      filters: select("decision", "Show", decisions, { blank: "All", chosen: query.decision }),
      columns: (rows) => explained(columns(gains, rows, words), words),
    }),
  ];
}

const gain = ({ trait, expected_gain: expected, selected, candidates, checks }) => [
  `Expected gain in ${trait}`,
  measure(expected),
  `selected ${measure(selected)}, all ${measure(candidates)}${checks == null ? "" : `, checks ${measure(checks)}`}`,
];

function columns(gains, rows, words) {
  const shown = Object.entries(FIGURES).map(([key, show]) => [key, words[key].label, show, words[key].meaning]);
  const places = new Set(gains.flatMap(({ environments }) => Object.keys(environments ?? {})));
  shown.push(...[...places].map((name) => [`value in ${name}`, `In ${name}`, measure]));
  return [
    numeric("rank", "Rank", whole),
    { key: "id", label: "ID" },
    ...filled([{ key: "family" }], rows),
    { key: "decision", show: (decision) => badge(...DECISIONS[decision]) },
    { key: "far_from_training", label: "Caution", show: (far) => far && badge("⚠ Far from training", "caution") },
    numeric("index"),
    ...perTrait(gains, shown, rows),
    ...filled([{ key: "reason", style: "prose", show: (reason) => reason }], rows),
  ];
}
