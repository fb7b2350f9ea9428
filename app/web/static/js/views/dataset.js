// One dataset, as it was understood.

import { get, items, url } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { card, deletion, download, figures, heading, link, note, terms, warnings } from "../ui/parts.js";
import { keptPredictions } from "../ui/predictions.js";
import { table } from "../ui/table.js";
import { dotted, percent, plain, spaced, titled, when, whole } from "../words.js";

const SEPARATORS = { ",": "comma", ";": "semicolon", "\t": "tab", " ": "space" };
const WORDING = { separator: (mark) => SEPARATORS[mark], orientation: spaced };

export async function dataset({ id }) {
  const found = await get(`datasets/${id}`);
  const { name, kind, preview, understood: { warnings: _, notices, ...understood } } = found;
  const file = (format, label) => download(url(`datasets/${id}/export`, { format }), label);
  const files = kind === "genotypes"
    ? [file("vcf", "Export VCF"), file("csv", "Export CSV"), file("map", "Export its map")]
    : file("csv", "Export CSV");
  const settings = Object.entries({ files: found.files.map((each) => each.name), ...understood })
    .filter(([, value]) => value != null && plain(value))
    .map(([key, value]) => [titled(key), WORDING[key]?.(value) ?? plain(value)]);
  return [
    heading(name, dotted(titled(kind), `added ${when(found.created_at)}`),
      files, deletion(`datasets/${id}`, name, "data")),
    counts(found),
    warnings(warningsOf({ notices })),
    kind === "genotypes" && note("A VCF holds all of this dataset. A CSV has no phase, and needs its map: add both at once."),
    card("What was understood", preview && firstRows(preview), terms(settings)),
    card("What next", h("div.row", await nextSteps(found))),
    await keptPredictions(id),
  ];
}

function counts({ samples, markers, ploidy, records, columns, missing_calls: missing, heterozygous_calls: mixed }) {
  return figures([
    ["Samples", whole(samples)],
    records != null && ["Records", whole(records)],
    columns && ["Columns", whole(columns.length)],
    markers && ["Markers", whole(markers)],
    markers && ["Missing calls", percent(missing / (samples * markers))],
    mixed != null && ["Heterozygous calls", percent(mixed / (samples * markers - missing || 1))],
    ploidy && ["Ploidy", ploidy],
  ]);
}

function firstRows({ columns, rows, counted_alleles: alleles }) {
  const label = (name, place) => (alleles?.[place - 1] ? `${name} (copies of ${alleles[place - 1]})` : name);
  return [
    note("The first rows and columns. If they look wrong, add the file again with other reading settings."),
    table("Preview", columns.map((name, key) => ({ key, label: label(name, key) })), rows),
  ];
}

async function nextSteps({ id, kind, records, samples }) {
  if (kind === "aliases") return link("train", "Train a model", ".primary");
  const other = kind === "genotypes" ? "phenotypes" : "genotypes";
  const chosen = { [kind]: id };
  const [[partner], [model]] = await Promise.all([
    items("datasets", { kind: other, limit: 1 }), items("models", { kind: "genomic", limit: 1 }),
  ]);
  const scorable = model && kind === "genotypes";
  return [
    scorable && link("seedlings", "Select among these plants", ".primary", chosen),
    partner && link("train", "Train a model", scorable ? "" : ".primary", chosen),
    link("data", partner ? "Add more files" : `Add the ${other}`, partner ? "" : ".primary"),
    records > samples && link("adjust", "Adjust these plots", "", chosen),
    kind === "genotypes" && link("impute", "Fill missing calls", "", chosen),
    link("quality", "Check quality", "", chosen),
    kind === "phenotypes" && link("environments", "Classify environments", "", chosen),
  ];
}
