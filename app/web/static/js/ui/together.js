// The part of a training's form that asks for environments, for further traits, and for what to validate.

import { fill, h } from "../dom.js";
import { columnsOf } from "./choices.js";
import { DIRECTIONS, SCALES } from "./cohort.js";
import { fields, flag, named, number, read, select } from "./fields.js";
import { generated } from "./generated.js";
import { button, card, more, note } from "./parts.js";

const QUESTIONS = [
  ["untested_column", "Tested plants at an untested site"], ["forward", "Next year, from the years before"],
];
const COLUMN_OF = { untested_column: "Column of sites", forward: "Column of years" };

export const togetherCard = (shapes, table) => card("3. Sites, years and other traits",
  fields(select("environment_column", "Environment column", columnsOf(table), {
    blank: "None: one value for each plant", hint: "Sites or years. Each plant is predicted in each, and overall",
  })),
  question(table),
  more("Fit other traits with it",
    note("Traits that are cheap to score can help to predict the one above. Use these or an environment column."),
    otherTraits(shapes, table)));

/** The question that validation answers. Two of them need a column. */
function question(table) {
  const place = fields();
  const choice = select("question", "What will you predict?", QUESTIONS, {
    blank: "New plants, as seedlings are", hint: "The leaderboard measures this use",
  });
  choice.addEventListener("change", ({ target: { value } }) => fill(place, value in COLUMN_OF &&
    select(`validation.${value}`, COLUMN_OF[value], columnsOf(table), { blank: "Choose…", required: true })));
  return [choice, place];
}

function otherTraits(shapes, table) {
  const rows = h("div.stack");
  const placed = ["column", "better", "resistant_at", "type"];
  function add() {
    const row = h("div.panel",
      fields(
        select("column", "Other trait", columnsOf(table), { blank: "Choose…", required: true }),
        select("better", "Its direction", DIRECTIONS, { blank: "Choose…", required: true }),
        select("type", "Its scale", SCALES),
        number("resistant_at", "Its threshold", { hint: "Optional. This score or better counts as resistant" })),
      flag("is_scored", "Candidates will be scored for it", { hint: "To measure how much those scores would help" }),
      more("More about this trait", fields(generated(shapes, shapes.Trait, { except: placed }))),
      h("div.row", button("Remove this trait", () => row.remove(), ".small")));
    rows.append(row);
    row.querySelector("select").focus();
  }
  const element = h("div.stack", { "data-label": "Fit other traits with it" },
    rows, h("div.row", button("+ Add a trait", add, ".small")));
  return named("traits", element, () => [...rows.children].map(read));
}

/** The request that the form's fields mean. */
export function withTraits({ question: _, trait, traits: others = [], ...request }) {
  if (!others.length) return { ...request, trait };
  return {
    ...request,
    traits: [trait, ...others.map(({ is_scored: _scored, ...other }) => other)],
    scored_traits: others.filter((other) => other.is_scored).map(({ column }) => column),
  };
}
