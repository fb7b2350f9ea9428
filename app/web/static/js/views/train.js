// The form that starts a training.

import { all, items, schemas } from "../api.js";
import { h } from "../dom.js";
import { needs, ofKind } from "../ui/choices.js";
import { cohortCards } from "../ui/cohort.js";
import { fields } from "../ui/fields.js";
import { generated, methodPicker } from "../ui/generated.js";
import { jobForm, jobLinks } from "../ui/jobs.js";
import { card, heading, links, more, note } from "../ui/parts.js";
import { togetherCard, withTraits } from "../ui/together.js";
import { decimal, dotted, scopeOf, subjectOf } from "../words.js";

export async function train({ query }) {
  const [datasets, jobs, models, shapes] = await Promise.all([
    all("datasets"), items("trainings"), all("models", { kind: "genomic" }), schemas(),
  ]);
  const head = heading("Train", "Learn from plants that have both markers and scores, and see how well that predicts.");
  if (!["genotypes", "phenotypes"].every((kind) => ofKind(datasets, kind).length) && !jobs.length) {
    return [head, needs("First add your data", "Training needs genotypes and phenotypes.", "data", "Add files")];
  }
  const describe = ({ method, metrics: { predictive_ability: ability }, ...model }) =>
    [subjectOf(model), dotted(method, scopeOf(model), ability != null && `ability ${decimal(ability)}`)];
  const earlier = links("Trainings", jobLinks("train", jobs, models, describe), "Your trainings will be listed here.");
  // With a dataset in hand, its partner is the newest. Otherwise the newest may be seedlings, which have no scores.
  const last = query.genotypes || query.phenotypes ? null : models[0]?.provenance;
  return [head, h("div.split", trainingForm(datasets, shapes, query, last), earlier)];
}

function trainingForm(datasets, shapes, query, last) {
  const request = shapes.TrainingRequest;
  const chosen = (kind) => query[kind] ?? last?.[kind].id;
  return jobForm("Train", "trainings", { prepare: withTraits, destination: (job) => `train/${job.id}` },
    cohortCards(datasets, shapes, chosen, { families: true, further: (table) => togetherCard(shapes, table) }),
    card("4. Methods",
      note("If in doubt, keep auto. Plain GBLUP is always added, for comparison."),
      methodPicker(shapes, request, request.properties.methods.default.map(({ name }) => name)),
      more("Validation", note(shapes.Validation.description),
        fields(generated(shapes, shapes.Validation, {
          prefix: "validation.", except: ["untested_column", "forward"],
        }))),
      more("Markers and seed",
        fields(generated(shapes, request, { only: ["known_markers", "imputation", "seed", "quality_control"] })))));
}
