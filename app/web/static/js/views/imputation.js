// Filling a dataset's missing calls, and how far to trust them.

import { all, items, schemas } from "../api.js";
import { warningsOf } from "../notices.js";
import { datasetSelect, needs, ofKind } from "../ui/choices.js";
import { fields, input } from "../ui/fields.js";
import { generated } from "../ui/generated.js";
import { jobForm, jobView } from "../ui/jobs.js";
import { card, figures, heading, link, links, more, note, terms, warnings } from "../ui/parts.js";
import { numeric, table } from "../ui/table.js";
import { counted, decimal, dotted, finePercent, when, whole } from "../words.js";

const MOST_NAMES = 50;
const TRIALS = {
  accuracy: "In the same places as the real gaps",
  rare_allele_accuracy: "The same, at markers with a rare allele",
  own_calls_accuracy: "A tenth of these plants' own calls",
  reference_calls_accuracy: "A tenth of the reference plants' calls at those markers",
};
const COLUMNS = [
  { key: "title", label: "Calls that were hidden" },
  numeric("hidden_calls", "Number", whole),
  numeric("r_squared", "Accuracy", (value, row) => `${decimal(value)} ± ${decimal(row.standard_error)}`),
  numeric("concordance", "Right when rounded", finePercent),
];
const NAMED = {
  unfilled_samples: "Samples left unfilled",
  unfilled_markers: "Markers left unfilled",
  uncertain_markers: "Markers filled with little but their average",
};

export async function imputationForm({ query }) {
  const [datasets, jobs, shapes] = await Promise.all([
    all("datasets"), items("jobs", { kind: "imputation", status: "succeeded", limit: 10 }), schemas(),
  ]);
  const genotypes = ofKind(datasets, "genotypes");
  if (!genotypes.length) return needs("No genotypes yet", "Add the genotypes that have gaps.", "data", "Add files");
  const earlier = ({ id, result, created_at }) => [
    `impute/${id}`,
    genotypes.find((dataset) => dataset.id === result.dataset_id)?.name ?? "Dataset deleted",
    dotted(`${counted(result.filled_calls, "gap")} filled`, when(created_at)),
  ];
  return [
    heading("Fill missing calls",
      "Make a filled copy to export, or bring a small panel up to a dense one. Training and selection fill gaps by themselves."),
    jobForm("Fill missing calls", "imputations", { destination: (job) => `impute/${job.id}` }, card(null,
      fields(
        datasetSelect("genotypes", "Genotypes", genotypes, { chosen: query.genotypes }),
        datasetSelect("reference", "Reference", genotypes, {
          blank: "None: learn from the same plants", hint: "Relatives with more markers, which the copy gains",
        }),
        input("name", "Name of the new dataset"),
      ),
      more("More settings",
        fields(generated(shapes, shapes.ImputationRequest, { except: ["genotypes", "reference", "name"] }))),
    )),
    jobs.length > 0 && links("Filled before", jobs.map(earlier)),
  ];
}

export const imputation = ({ id }) => jobView(id, "Fill missing calls", "impute", async ({ result, created_at }) => {
  const dataset = (await all("datasets")).find((each) => each.id === result.dataset_id);
  const trials = Object.entries(TRIALS).filter(([key]) => result[key]).map(([key, title]) => ({ title, ...result[key] }));
  const named = Object.entries(NAMED).filter(([key]) => result[key].length).map(([key, label]) => [
    `${label} (${whole(result[key].length)})`,
    result[key].slice(0, MOST_NAMES).join(", ") + (result[key].length > MOST_NAMES ? "…" : ""),
  ]);
  return [
    heading("Missing calls filled", dotted(dataset?.name ?? "Dataset deleted", when(created_at)),
      dataset && link(`data/${dataset.id}`, "Open the dataset", ".primary")),
    figures([
      ["Gaps filled", whole(result.filled_calls)],
      ["Still missing", whole(result.missing_calls)],
      result.accuracy && ["Accuracy", decimal(result.accuracy.r_squared), "1 is perfect; a marker's average scores 0"],
      result.markers && ["Markers gained", whole(result.markers.absent), `from ${whole(result.markers.matched)} shared`],
    ]),
    warnings(warningsOf(result)),
    trials.length > 0 && card("How well known calls were recovered", table("Accuracy", COLUMNS, trials),
      note("A filled dosage is never a whole number, so you can always tell it from a call.")),
    named.length > 0 && card("Too little information", terms(named)),
  ];
});
