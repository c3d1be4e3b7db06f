// @ts-check
// Shows the view that the address names, and joins each form to its work.
import { fit } from "./fit.js";
import { regret } from "./regret.js";
import { select } from "./select.js";
import { simulate } from "./simulate.js";
import { watchStreams } from "./streams.js";
import { teach } from "./teach.js";
import { analyse, recall, remember, resume } from "./work.js";

const analyses = [fit, select, regret, simulate];
/** @type {Record<string, () => void>} What each view's form does. */
const actions = { ...Object.fromEntries(analyses.map((analysis) => [analysis.name, () => analyse(analysis)])), teach };
let view = "", leaving = new AbortController();

/** @returns {void} */
function route() {
  const [named, stream = ""] = location.hash.slice(1).split("/");
  view = Object.hasOwn(actions, named) || named === "streams" ? named : "fit";
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-view]"))) {
    part.hidden = !part.dataset.view?.split(" ").includes(view);
  }
  const tab = view === "teach" ? "#streams" : `#${view}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === tab ? "page" : null;
  leaving.abort();
  leaving = new AbortController();
  if (view === "streams") watchStreams(decodeURIComponent(stream), leaving.signal);
}

/** Keeps what was typed across a reload. @param {HTMLFormElement} form @returns {void} */
function keepValues(form) {
  for (const [name, value] of recall(form.id) ?? []) {
    const input = form.elements.namedItem(name);
    if (input && "value" in input) input.value = value;
  }
  addEventListener("pagehide", () => remember(form.id, [...new FormData(form)]));
}

for (const form of new Set(analyses.map((analysis) => analysis.form))) {
  keepValues(form);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    actions[view]();
  });
}
addEventListener("hashchange", route);
route();
analyses.forEach(resume);
