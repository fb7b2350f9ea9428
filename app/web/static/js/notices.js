// The service's warnings and refusals in the page's words: with its labels in place of a request's fields.

import { plain, titled } from "./words.js";

/** The label of the field that holds a setting. A field that is made from its name has no other. */
function labelOf(setting) {
  const field = document.querySelector(`[data-field="${CSS.escape(setting)}"]`);
  return field?.dataset.label ?? titled(setting.split(".").pop());
}

/** A setting of one of a training's traits. The form has the first in a card of its own, and the others in rows. */
function ofFittedTrait(number, name, value) {
  if (number === 0) return inLabels({ setting: `trait.${name}`, value });
  return `${inLabels({ setting: name, value })} of other trait ${number}`;
}

function inLabels({ setting, value }) {
  const [, number, name] = setting.match(/^traits\[(\d+)\]\.(\w+)$/) ?? [];
  if (name && document.querySelector('[data-field="trait.better"]')) return ofFittedTrait(Number(number), name, value);
  if (setting.includes("[")) return `\`${setting}\``; // only its path tells which method or trait is meant
  if (value == null) return `“${labelOf(setting)}”`;
  if (typeof value === "object") return `tick the trial's Design, and fill in ${plain(value)}`;
  return `“${labelOf(setting)}” = ${value}`;
}

/** The text of a notice's `wording`. */
export const worded = (wording) => wording.map((part) => (typeof part === "string" ? part : inLabels(part))).join("");

/** The texts of a result's warnings. */
export const warningsOf = ({ notices }) => notices.map(({ wording }) => worded(wording));
