// Who is signed in, and which view the address names.

import { get, send } from "./api.js";
import { fill, h } from "./dom.js";
import { address, here, refresh } from "./route.js";
import { action, button, empty, failure, link, loading } from "./ui/parts.js";
import { adjustment, adjustmentForm } from "./views/adjustment.js";
import { classification } from "./views/classification.js";
import { crossPlan } from "./views/cross-plan.js";
import { crosses } from "./views/crosses.js";
import { data } from "./views/data.js";
import { dataset } from "./views/dataset.js";
import { environments } from "./views/environments.js";
import { home } from "./views/home.js";
import { imputation, imputationForm } from "./views/imputation.js";
import { merge, merged } from "./views/merge.js";
import { model } from "./views/model.js";
import { panelForm, panelView } from "./views/panel.js";
import { plants } from "./views/plants.js";
import { qualityForm, qualityReport } from "./views/quality.js";
import { scanForm, scanView } from "./views/scans.js";
import { seedlings } from "./views/seedlings.js";
import { selectionView } from "./views/selection.js";
import { signIn } from "./views/sign-in.js";
import { train } from "./views/train.js";
import { training } from "./views/training.js";

const TABS = {
  data: "Data", train: "Train", scans: "Genes", seedlings: "Seedlings", crosses: "Crosses",
  environments: "Environments",
};
// A section's own view, that of one of its items, and its tab if that has another name.
const SECTIONS = new Map([
  ["", [home]],
  ["data", [data, dataset]],
  ["quality", [qualityForm, qualityReport, "data"]],
  ["merge", [merge, merged, "data"]],
  ["impute", [imputationForm, imputation, "data"]],
  ["adjust", [adjustmentForm, adjustment, "data"]],
  ["train", [train, training]],
  ["scans", [scanForm, scanView]],
  ["models", [train, model, "train"]],
  ["plants", [train, plants, "train"]],
  ["classifiers", [environments, model, "environments"]],
  ["panels", [panelForm, panelView, "seedlings"]],
  ["seedlings", [seedlings, selectionView]],
  ["crosses", [crosses, crossPlan]],
  ["environments", [environments, classification]],
]);

const [main, nav, account] = ["main", ".top nav", ".account"].map((selector) => document.querySelector(selector));
const lost = () => empty("There is no such page", "The address may be incomplete.", link("", "Go to the start"));
let caller;
let reason;
let turn = 0;

function enter(who, why) {
  caller = who;
  reason = why;
  const signOut = () => send("DELETE", "session").then(() => enter(null));
  const name = caller && h("small", caller.name, caller.scope === "read" && " (read only)");
  fill(account, caller && [name, action("Sign out", signOut, ".small")]);
  return show();
}

async function show() {
  const { section, id, query } = here();
  const [overview, detail, tab = section] = SECTIONS.get(section) ?? [];
  const view = caller ? ((id ? detail : overview) ?? lost) : () => signIn(enter, reason);
  const mine = ++turn;
  fill(nav, caller && Object.entries(TABS).map(([name, label]) =>
    h("a", { href: address(name), "aria-current": name === tab && "page" }, label)));
  fill(main, loading());
  const content = await Promise.resolve({ id, query }).then(view).catch(trouble);
  if (mine !== turn) return;
  fill(main, content);
  document.title = [main.querySelector("h1")?.textContent, "Roya"].filter(Boolean).join(" – ");
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function trouble(error, retry = refresh) {
  return [failure(error, "This page cannot be shown"), h("div.row", button("Try again", retry), link("", "Start"))];
}

addEventListener("hashchange", show);
addEventListener("signedout", ({ detail }) => caller && enter(null, detail));
// A file that misses its place would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
get("session").then(enter, (error) => fill(main, trouble(error, () => location.reload())));
