// Asking for a scan, and reading one: its peaks, its charts and every marker's tests.

import { all, get, items, post, schemas } from "../api.js";
import { h } from "../dom.js";
import { warningsOf } from "../notices.js";
import { go } from "../route.js";
import { needs, ofKind } from "../ui/choices.js";
import { cohortCards } from "../ui/cohort.js";
import { fields } from "../ui/fields.js";
import { charts } from "../ui/findings.js";
import { generated } from "../ui/generated.js";
import { jobForm } from "../ui/jobs.js";
import { action, badge, card, deletion, figures, heading, link, links, more, note, warnings } from "../ui/parts.js";
import { sheet } from "../ui/sheet.js";
import { filled, legend, numeric, table } from "../ui/table.js";
import { counted, decimal, dotted, finePercent, measure, NONE, percent, subjectOf, when, whole } from "../words.js";

const SETTINGS = ["threshold", "significance", "max_peaks", "dominance", "leave_chromosome_out"];
const MARKER_SETTINGS = ["known_markers", "imputation", "quality_control"];
const TESTS = { additive: "Additive", counted_dominant: "Counted dominant", other_dominant: "Other dominant" };
const ABOUT_PEAKS = "Each is a separate signal, most often of one gene. Confirm one in other plants before you select on it alone.";
const NO_PEAK = "No marker stands out as one large gene. A model can still predict the trait from many small ones.";
const ABOUT_REGIONS = "These chromosomes affect the trait, but the data cannot tell one gene from many small ones.";

const pValue = (p) => (p == null ? NONE : p < 0.001 ? p.toExponential(1) : p.toPrecision(2));
const meaning = (column, text) => ({ ...column, meaning: text });
const PLACE = [{ key: "chromosome" }, numeric("position", "Position", whole)];

const PEAKS = [
  meaning({ key: "favourable", label: "Favourable allele", show: (which, peak) => peak.favourable_allele ?? which },
    "The one that makes a plant better. Where the file names no alleles, “counted” is the one whose copies it counts."),
  meaning(numeric("favourable_frequency", "Its frequency", percent), "Among the scanned plants."),
  meaning({ key: "action", label: "Acts as" },
    "Additive: each copy helps. Dominant: one copy is enough. Recessive: all copies are needed."),
  meaning(numeric("effect", "Improves by", (effect, { se }) =>
    [measure(Math.abs(effect)), h("small", ` ± ${measure(se)}`)]),
  "In the trait's units, and for each copy if it is additive. A peak that only just passes tends to be overstated."),
  meaning(numeric("variance_explained", "Explains", finePercent),
    "Its share of the differences between plants. The shares of correlated peaks do not add up."),
  meaning(numeric("p_value", "p", pValue), "How often chance alone would give so strong a link. Smaller is surer."),
];
const MARKERS = [
  meaning(numeric("frequency", "Frequency", percent), "Of the counted allele."),
  meaning(numeric("effect", "Additive effect", (effect, { se }) =>
    [measure(effect), se != null && h("small", ` ± ${measure(se)}`)]),
  "What one more copy of the counted allele adds to the score, ± a standard error."),
  numeric("p_value", "Additive p", pValue),
  meaning({ key: "best_test", show: (test) => TESTS[test] ?? NONE },
    "The strongest of the additive test and those that take either allele as dominant. The exports have all three."),
  meaning(numeric("best_p_value", "Best p", pValue),
    "That test's p-value, allowing for skewed scores and family differences. The threshold applies to it."),
  { key: "significant", show: (passes) => passes && badge("✓ Yes", "good") },
];

export async function scanForm({ query }) {
  const [datasets, scans, shapes] = await Promise.all([all("datasets"), items("scans"), schemas()]);
  const head = heading("Find genes", "Scan the markers for those that lie near a gene with a large effect on a trait.");
  if (!["genotypes", "phenotypes"].every((kind) => ofKind(datasets, kind).length)) {
    return [head, needs("First add your data", "A scan needs genotypes and phenotypes.", "data", "Add files")];
  }
  const last = query.genotypes || query.phenotypes ? null : scans[0];
  const settings = (only) => fields(generated(shapes, shapes.ScanRequest, { only }));
  const form = jobForm("Scan", "scans", { destination: (job) => `scans/${job.result.scan_id}` },
    cohortCards(datasets, shapes, (kind) => query[kind] ?? last?.[`${kind}_id`]),
    card("3. Tests",
      note("The usual settings allow for the plants' relations, and for the number of markers that are tested."),
      more("Thresholds and tests", settings(SETTINGS)),
      more("Markers", settings(MARKER_SETTINGS))));
  const earlier = scans.map((scan) =>
    [`scans/${scan.id}`, subjectOf(scan), dotted(counted(scan.peaks.length, "peak"), when(scan.created_at))]);
  return [head, h("div.split", form, links("Scans", earlier, "Your scans will be listed here."))];
}

export async function scanView({ id, query }) {
  const scan = await get(`scans/${id}`);
  const { peaks, regions, thresholds, settings } = scan;
  const train = async () => go(`train/${(await post("trainings", scan.training)).id}`);
  const byRate = settings.threshold === "fdr" && thresholds.fdr != null;
  const largest = Math.max(...peaks.map((peak) => peak.variance_explained));
  return [
    heading(`Genes for ${subjectOf(scan)}`,
      dotted(`${scan.trait.better} is better`, counted(scan.plants, "plant"), counted(scan.markers, "marker"),
        when(scan.created_at)),
      deletion(`scans/${id}`, "this scan", "scans"),
      peaks.length
        ? action("Train with these peaks", train, ".primary")
        : link("train", "Train a model", ".primary", { genotypes: scan.genotypes_id, phenotypes: scan.phenotypes_id })),
    figures([
      ["Peaks", whole(peaks.length), peaks.length > 0 && `the largest explains ${percent(largest)}`],
      ["Significant markers", whole(scan.significant_markers), "linked to one gene or many small ones"],
      ["Threshold of p", pValue(byRate ? thresholds.fdr : thresholds.bonferroni),
        `${percent(settings.significance)} ${byRate ? "of finds may be false" : "chance of any false find"}`],
      ["Inflation", decimal(scan.inflation), scan.chromosomes_left_out
        ? `${decimal(scan.inflation_with_whole_kinship)} with the whole kinship; 1 is chance` : "1 is chance"],
    ]),
    warnings(warningsOf(scan)),
    card("Peaks", peaks.length ? peakTable("Peaks", peaks, ABOUT_PEAKS) : note(NO_PEAK)),
    regions.length > 0 && card("Linked regions", peakTable("Linked regions", regions, ABOUT_REGIONS)),
    charts({ id: scan.job_id }),
    sheet({
      title: "Markers",
      path: `scans/${id}/markers`,
      query: { sort: "best_p_value", ...query },
      searchHint: "A marker's name",
      columns: (rows) => [{ key: "marker" }, ...filled([...PLACE, { key: "counted_allele" }], rows), ...MARKERS],
    }),
  ];
}

const peakTable = (title, rows, text) =>
  [note(text), table(title, [{ key: "marker" }, ...filled(PLACE, rows), ...PEAKS], rows), legend(PEAKS)];
