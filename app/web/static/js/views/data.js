// Adding files, and the list of those that were added.

import { all, items, schemas } from "../api.js";
import { h } from "../dom.js";
import { address, go } from "../route.js";
import { badge, card, heading, link, links, note } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { uploader } from "../ui/upload.js";
import { counted, sizeOf, titled, when } from "../words.js";

const ZONES = [
  {
    kind: "genotypes",
    title: "Genotypes",
    hint: "VCF, HapMap, PLINK, a lab's report, a cross or a table. Drop a set's files, or a table and its map, together.",
  },
  { kind: "phenotypes", title: "Phenotypes", hint: "Scores or other traits: a table or workbook with plants' IDs." },
  { kind: "aliases", title: "Aliases", hint: "Only if the lab and the field name plants differently: a row a plant." },
];
const COLUMNS = [
  { key: "name", show: (name, { id }) => h("a", { href: address(`data/${id}`) }, name) },
  { key: "kind", show: titled },
  { key: "samples", label: "Size", show: (_, dataset) => sizeOf(dataset) },
  { key: "created_at", label: "Added", show: when },
  {
    key: "understood",
    label: "Notes",
    show: ({ warnings }) => warnings?.length > 0 && badge(`⚠ ${counted(warnings.length, "warning")}`, "caution"),
  },
];

export async function data() {
  const [datasets, reports, shapes] = await Promise.all([
    all("datasets"), items("jobs", { kind: "quality", status: "succeeded", limit: 10 }), schemas(),
  ]);
  const some = datasets.length > 0;
  const report = ({ id, result, created_at }) =>
    [`quality/${id}`, counted(result.findings.length, "finding"), when(created_at)];
  return [
    heading("Data", "Add files as they came. Roya works out the format, and shows you what it understood.",
      some && link("quality", "Check quality"), some && link("adjust", "Adjust a trial"),
      some && link("impute", "Fill missing calls"), datasets.length > 1 && link("merge", "Merge batches")),
    card(null, uploader(shapes, ZONES, (id) => go(`data/${id}`))),
    card("Your datasets", some
      ? table("Datasets", COLUMNS, datasets)
      : note("Nothing yet. Start with the genotypes of plants that have been scored, then add their scores.")),
    reports.length > 0 && links("Quality reports", reports.map(report)),
  ];
}
