// The environments that a selection or a plan of crosses is for.

import { fill, h } from "../dom.js";
import { percent } from "../words.js";
import { fields, named, number, read, someOf } from "./fields.js";

const MOST_NAMED = 5;
const aimedAt = (shares) => Object.entries(shares ?? {}).filter(([, share]) => share > 0);
const areAlike = (aim) => new Set(aim.map(([, share]) => share)).size === 1;

/** It reads as a weight for each ticked environment. `shares` are those to start with. */
export function aimField({ environments }, shares) {
  const aim = aimedAt(shares);
  const weights = new Map(aim.length === environments.length && areAlike(aim) ? [] : aim);
  const hint = "Tick those that you breed for. With none, all count alike.";
  const ticks = someOf("ticked", "Environments", environments.map(({ name }) => name), { hint });
  for (const box of ticks.querySelectorAll("input")) box.checked = weights.has(box.value);
  const weighing = fields();
  const element = h("div.stack", ticks, weighing);
  const ticked = () => read(element).ticked ?? [];
  const weight = (name) => number("weight", `Weight of ${name}`, {
    min: 0, placeholder: 1, value: weights.get(name),
    oninput: ({ target }) => weights.set(name, target.value ? Number(target.value) : undefined),
  });
  const update = () => fill(weighing, ticked().length > 1 && ticked().map(weight));
  ticks.addEventListener("change", update);
  update();
  return named("environments", element, () =>
    (ticked().length ? Object.fromEntries(ticked().map((name) => [name, weights.get(name) ?? 1])) : undefined));
}

/** A trait's part in an index: its direction, its weight or desired gain, and its environments. */
export function goalOf({ trait, better, weight, desired_gain: desired, environments }, _, gains) {
  const importance = desired == null ? weight != null && `weight ${weight}` : `desired gain ${desired}`;
  return [`${trait}: ${better} is better`, gains.length > 1 && importance, placesOf(environments)]
    .filter(Boolean).join(", ");
}

function placesOf(shares) {
  const aim = aimedAt(shares);
  if (!aim.length) return null;
  if (aim.length > MOST_NAMED) return `in ${aim.length} environments`;
  const names = aim.map(([name, share]) => (areAlike(aim) ? name : `${name} (${percent(share)})`));
  return `in ${new Intl.ListFormat("en").format(names)}`;
}
