// @ts-check
// Shows the view that the address names, and joins each form to its work.
import { findRegret } from "./regret.js";
import { rank } from "./select.js";
import { form as simulateForm, simulate } from "./simulate.js";
import { watchStreams } from "./streams.js";
import { form as tableForm } from "./table.js";

const views = ["regret", "select", "streams", "simulate"];
let view = views[0], leaving = new AbortController();

/** @returns {void} */
function route() {
  const [named, stream = ""] = location.hash.slice(1).split("/");
  view = views.includes(named) ? named : views[0];
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-view]"))) {
    part.hidden = !part.dataset.view?.split(" ").includes(view);
  }
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#${view}` ? "page" : null;
  leaving.abort();
  leaving = new AbortController();
  if (view === "streams") watchStreams(decodeURIComponent(stream), leaving.signal);
}

/** @param {HTMLFormElement} form @param {() => void} work @returns {void} */
function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    work();
  });
}

onSubmit(tableForm, () => (view === "select" ? rank() : findRegret()));
onSubmit(simulateForm, simulate);
addEventListener("hashchange", route);
route();
