// @ts-check
// The Streams view: the list, and one stream as its rounds arrive.
import { get, pause, send } from "./api.js";
import { curlBox } from "./curl.js";
import { badge, button, byId, facts, hint, html, show } from "./dom.js";
import { glossary } from "./glossary.js";
import { calibrationPlot, recentLoss, regretPlot, weightRows } from "./streamplots.js";
import { resultOf, reveal } from "./work.js";

/** @typedef {import("./streamplots.js").Stream} Stream */

const list = byId("stream-list", HTMLElement), search = byId("stream-search", HTMLInputElement), result = resultOf("streams");
const refreshMilliseconds = 1500;
// Auditing only the latest rounds keeps the plots quick on a stream of any size.
const roundsAudited = 10_000;
let listing = new AbortController();

/**
 * Fetches a path again and again until the signal, and passes on each reply that
 * differs. Slow work is repeated less often, to leave the service its cores.
 * @param {string} path @param {Element} place Where errors go. @param {AbortSignal} signal @param {(reply: any) => void} changed
 * @param {() => boolean} [due] Whether there may be news.
 * @returns {Promise<void>}
 */
async function follow(path, place, signal, changed, due = () => true) {
  const problem = html("p", { class: "error", role: "alert" });
  for (let seen = ""; !signal.aborted; ) {
    const began = performance.now();
    try {
      if ((!document.hidden || !seen) && (due() || problem.isConnected)) {
        const reply = await send(get(path), signal), text = JSON.stringify(reply);
        if (text !== seen) changed(reply);
        seen = text;
        problem.remove();
      }
    } catch (error) {
      if (signal.aborted || !(error instanceof Error)) return;
      problem.textContent = seen ? `This is out of date. ${error.message}` : error.message;
      place.prepend(problem);
    }
    await pause(Math.max(seen ? refreshMilliseconds : refreshMilliseconds / 5, 3 * Math.min(performance.now() - began, 10_000)));
  }
}

/**
 * Replaces an element's children, keeping what the reader had opened and focused.
 * @param {Element} parent @param {import("./dom.js").Child[]} children @returns {void}
 */
function refresh(parent, ...children) {
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button, summary, [tabindex]"))];
  const focused = controls().findIndex((control) => control === document.activeElement);
  const opened = [...parent.querySelectorAll("details")].map((details) => details.open);
  show(parent, ...children);
  parent.querySelectorAll("details").forEach((details, i) => (details.open = opened[i] ?? false));
  controls()[focused]?.focus({ preventScroll: true });
}

/** @param {string} chosen @param {AbortSignal} leaving @param {string} [after] The name after which the page begins. @returns {void} */
function followList(chosen, leaving, after = "") {
  listing.abort();
  listing = new AbortController();
  const query = new URLSearchParams(Object.entries({ contains: search.value, after }).filter(([, value]) => value));
  /** @type {(text: string, start: string) => HTMLElement} */
  const pageButton = (text, start) => button(text, () => followList(chosen, leaving, start));
  follow(`streams?${query}`, list, AbortSignal.any([leaving, listing.signal]), (/** @type {{streams: Stream[], next?: string}} */ { streams, next }) => refresh(list,
    streams.length === 0 && hint(search.value ? "No stream has that in its name." : "There are none yet."),
    html("ul", { class: "streams" }, ...streams.map(({ name, settings, learned }) => html("li", {},
      html("a", { href: `#streams/${encodeURIComponent(name)}`, ...(name === chosen && { "aria-current": "true" }) },
        html("strong", {}, name), html("span", { class: "hint" }, `${settings.strategy}, ${learned.toLocaleString("en")} rounds`))))),
    !!(after || next) && html("div", { class: "row" }, !!after && pageButton("First page", ""), !!next && pageButton("Next page", next))));
}

/** @param {string} name @param {AbortSignal} signal @returns {void} */
function followStream(name, signal) {
  const path = `streams/${encodeURIComponent(name)}`, auditPath = `${path}/regret?last=${roundsAudited}&timeout=1`;
  const summary = html("div", { class: "card" }), plots = html("div", { class: "side-by-side" }), weights = html("div", {});
  show(result, summary, plots, weights);
  let learned = 0, audited = 0, revealed = false;
  follow(path, summary, signal, (/** @type {Stream} */ stream) => {
    ({ learned } = stream);
    refresh(summary,
      html("div", { class: "headline" }, html("h2", {}, stream.name), badge(stream.settings.strategy, true)),
      recentLoss(stream),
      facts({ Rounds: learned, "Waiting for a label": stream.pending, Defaulted: stream.defaulted, Expired: stream.expired }),
      html("div", { class: "row" }, button("Teach it a table", () => {
        byId("stream", HTMLInputElement).value = name;
        location.hash = "teach";
      })),
      glossary("loss", "nats", "base rate", "regret", "calibration"), curlBox(get(auditPath)));
    refresh(weights, weightRows(stream));
    if (learned === 0) show(plots, html("p", { class: "empty" }, "The plots appear once it has learned a round."));
    if (!revealed) reveal(result);
    revealed = true;
  });
  follow(auditPath, plots, signal, (/** @type {import("./streamplots.js").Audit} */ audit) =>
    refresh(plots, regretPlot(audit, learned), calibrationPlot(audit), ...(audit.omitted ?? []).map(hint)),
  () => audited !== (audited = learned));
}

/** Keeps the view current until the signal. @param {string} chosen A name, or empty. @param {AbortSignal} signal @returns {void} */
export function watchStreams(chosen, signal) {
  search.addEventListener("input", () => followList(chosen, signal), { signal });
  followList(chosen, signal);
  if (chosen) followStream(chosen, signal);
  else show(result, html("p", { class: "empty" }, "Choose a stream, or make one from a table."));
}
