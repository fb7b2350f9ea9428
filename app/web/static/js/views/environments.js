// The form that starts a classification.

import { all, items, schemas } from "../api.js";
import { h } from "../dom.js";
import { columnsOf, datasetSelect, depending, needs } from "../ui/choices.js";
import { fields, select, someOf } from "../ui/fields.js";
import { generated, methodPicker } from "../ui/generated.js";
import { jobForm, jobLinks } from "../ui/jobs.js";
import { card, heading, link, links, more } from "../ui/parts.js";
import { dotted, percent } from "../words.js";

export async function environments({ query }) {
  const [tables, jobs, models, shapes] = await Promise.all([
    all("datasets", { kind: "phenotypes" }), items("classifications"), all("models", { kind: "classifier" }), schemas(),
  ]);
  const head = heading("Environments", "Do samples' traits reveal where they grew, or how they were processed?",
    link("train", "To predict plants by site, train a model"));
  if (!tables.length) {
    const text = "Add it as phenotypes: a row for each sample, with its environment and its traits.";
    return [head, needs("First add a table of samples", text, "data", "Add files")];
  }
  const source = datasetSelect("phenotypes", "Table", tables, { chosen: query.phenotypes });
  const request = shapes.ClassificationRequest;
  const form = jobForm("Classify", "classifications", { destination: (job) => `environments/${job.id}` },
    card("1. Samples", source, depending(source, tables, (table) => columnFields(columnsOf(table)))),
    card("2. Methods",
      methodPicker(shapes, request),
      more("Validation", fields(generated(shapes, shapes.Validation, {
        prefix: "validation.", except: ["group_column", "untested_column", "forward"],
        usual: request.properties.validation.default,
      }))),
      more("More settings", fields(generated(shapes, request, {
        except: ["phenotypes", "label", "traits", "methods", "validation"],
      })))));
  const describe = ({ label, method, metrics: { error_rate: error } }) =>
    [label, dotted(method, error != null && `${percent(error)} wrong`)];
  const earlier = links("Classifications", jobLinks("environments", jobs, models, describe), "None yet.");
  return [head, h("div.split", form, earlier)];
}

const columnFields = (columns) => fields(
  select("label", "Environment column", columns, { blank: "Choose…", required: true, hint: "Or any other class" }),
  select("validation.group_column", "Keep together", columns, {
    blank: "Nothing", hint: "The genotype or farm, if new samples will come from new ones",
  }),
  someOf("traits", "Traits", columns, { hint: "Tick none to use every column of measurements." }));
