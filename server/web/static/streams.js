// @ts-check
// The Streams view: the list, and one stream as its rounds arrive.
import { curl, curlBox, get, pause, send } from "./api.js";
import { badge, brief, button, byId, card, facts, hint, html, measured, show, svg } from "./dom.js";
import { barRows, linePlot } from "./plot.js";

/** @typedef {{name: string, mean: number[], deviation: number[]}} Belief */
/**
 * @typedef {object} Stream
 * @property {string} name @property {{strategy: string, classes: number | string[]}} settings @property {Belief[]} [weights]
 * @property {number} learned @property {number} loss @property {number} pending @property {number} defaulted @property {number} expired
 */
/** @typedef {{rounds: number, regret: number, penalised?: {regret: number, bounds: {tight: number}}}} AuditPoint */
/** @typedef {{curve: AuditPoint[], guaranteed: boolean, parameters: number, calibration: {forecast: number, observed: number, count: number}[]}} Audit */

const list = byId("stream-list", HTMLElement), result = byId("streams-result", HTMLElement);
const refreshMilliseconds = 1500, weightsShown = 30;
/** The name after which the page of streams on show begins. */
let after = "";

/**
 * Fetches a path again and again until the signal, and passes on each reply that
 * differs. Slow work is repeated less often, to leave the service its cores.
 * @param {string} path @param {Element} place Where errors go. @param {AbortSignal} signal @param {(reply: any) => void | Promise<void>} changed
 * @returns {Promise<void>}
 */
async function follow(path, place, signal, changed) {
  const problem = html("p", { class: "error", role: "alert" });
  for (let seen = ""; !signal.aborted; ) {
    const began = performance.now();
    try {
      if (!document.hidden || !seen) {
        const reply = await send(get(path), signal), text = JSON.stringify(reply);
        if (text !== seen) await changed(reply);
        seen = text;
        problem.remove();
      }
    } catch (error) {
      if (signal.aborted || !(error instanceof Error)) return;
      problem.textContent = error.message;
      place.prepend(problem);
      if (error.cause === "token") return;
    }
    await pause(Math.max(refreshMilliseconds, 3 * Math.min(performance.now() - began, 10_000)));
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

/** @param {{streams: Stream[], next?: string}} page @param {string} chosen @returns {void} */
function showList({ streams, next }, chosen) {
  /** @type {(text: string, start: string) => HTMLElement} */
  const turn = (text, start) => button(text, () => {
    after = start;
    dispatchEvent(new HashChangeEvent("hashchange"));
  });
  const make = { method: "PUT", path: "/streams/clicks", type: "application/json", body: '{"classes": 2}' };
  refresh(list,
    html("h3", {}, "Streams"),
    streams.length === 0 && html("div", { class: "stack" }, hint("There are none yet. This makes one:"), html("pre", { tabindex: 0 }, curl(make))),
    html("ul", { class: "streams" }, ...streams.map(({ name, settings, learned }) => html("li", {},
      html("a", { href: `#streams/${encodeURIComponent(name)}`, ...(name === chosen && { "aria-current": "true" }) },
        html("strong", {}, name), html("span", { class: "hint" }, `${settings.strategy}, ${learned.toLocaleString("en")} rounds`))))),
    !!(after || next) && html("div", { class: "row" }, !!after && turn("First page", ""), !!next && turn("Next page", next)));
}

/** @param {Audit} audit @returns {HTMLElement} */
function regretPlot({ curve, guaranteed, parameters }) {
  /** @type {(y: (point: AuditPoint) => number) => import("./plot.js").Point[]} */
  const points = (y) => curve.map((point) => ({ x: point.rounds, y: y(point) }));
  const series = curve[0].penalised ? [
    { name: "penalised regret", colour: "blue", dots: true, points: points((p) => p.penalised?.regret ?? 0) },
    { name: guaranteed ? "guaranteed bound" : "bound, void since labels came late", colour: "orange", dashed: !guaranteed, points: points((p) => p.penalised?.bounds.tight ?? 0) },
  ] : [
    { name: "regret", colour: "blue", dots: true, points: points((p) => p.regret) },
    { name: "½ · parameters · ln rounds (no bound is promised)", colour: "grey", dashed: true, points: points((p) => (parameters / 2) * Math.log(p.rounds)) },
  ];
  return linePlot({ title: "Regret over time", x: "rounds", y: "nats", logX: true, series });
}

/** @param {Audit} audit @returns {HTMLElement} */
function calibrationPlot({ calibration }) {
  // The spread that chance alone gives a calibrated forecaster, kept inside the plot.
  const points = calibration.map(({ forecast, observed, count }) =>
    ({ x: forecast, y: observed, error: Math.min(2 * Math.sqrt((forecast * (1 - forecast)) / count), observed, 1 - observed) }));
  return linePlot({
    title: "Calibration", x: "forecast", y: "observed frequency",
    series: [{ name: "observed", colour: "blue", dots: true, points }, { name: "perfect", colour: "grey", dashed: true, points: [{ x: 0, y: 0 }, { x: 1, y: 1 }] }],
  });
}

/** @param {Stream} stream @returns {HTMLElement | false} */
function weightRows({ weights = [], settings: { classes } }) {
  const className = (/** @type {number} */ i) => (typeof classes === "number" ? `class ${i}` : classes[i]);
  const all = weights.flatMap(({ name, mean, deviation }) => mean.map((value, i) =>
    ({ name: mean.length > 1 ? `${name} → ${className(i + 1)}` : name, value, error: 2 * deviation[i] })));
  const strength = (/** @type {{value: number, error: number}} */ w) => Math.abs(w.value) / (w.error || 1);
  const rows = all.sort((a, b) => strength(b) - strength(a)).slice(0, weightsShown);
  const reach = Math.max(...rows.map(({ value, error }) => Math.abs(value) + error));
  return rows.length > 0 && card(
    html("div", {}, html("h3", {}, "Weights"),
      hint(`Effects on the logit against ${className(0)}, in each feature's own units, ± 2 standard deviations${all.length > rows.length ? `. The clearest ${rows.length} of ${all.length}` : ""}.`)),
    barRows(rows, -reach, reach, ({ name, value, error }, place) => [name, [
      svg("line", { class: "grey", x1: "50%", x2: "50%", y1: 0, y2: "100%" }),
      svg("line", { class: "blue", x1: `${place(value - error)}%`, x2: `${place(value + error)}%`, y1: "50%", y2: "50%" }),
      svg("circle", { class: "blue", cx: `${place(value)}%`, cy: "50%", r: 4 }),
    ], measured(value, error).join(" ")]));
}

/** @param {string} name @param {AbortSignal} signal @returns {void} */
function followStream(name, signal) {
  const path = `/streams/${encodeURIComponent(name)}`;
  const summary = html("div", { class: "card" }), plots = html("div", { class: "side-by-side" }), weights = html("div", {});
  show(result, summary, plots, weights);
  follow(path, summary, signal, async (/** @type {Stream} */ stream) => {
    refresh(summary,
      html("div", { class: "headline" }, html("h2", {}, stream.name), badge(stream.settings.strategy, true)),
      facts({
        Rounds: stream.learned, "Loss per round": stream.learned ? brief(stream.loss / stream.learned) : undefined,
        "Waiting for a label": stream.pending, Defaulted: stream.defaulted, Expired: stream.expired,
      }),
      curlBox(get(`${path}/regret`)));
    show(weights, weightRows(stream));
    if (stream.learned === 0) return show(plots, html("p", { class: "empty" }, "The plots appear once it has learned a round."));
    /** @type {Audit} */
    const audit = await send(get(`${path}/regret?timeout=0.05`), signal);
    refresh(plots, regretPlot(audit), calibrationPlot(audit));
  });
}

/** Keeps the view current until the signal. @param {string} chosen A name, or empty. @param {AbortSignal} signal @returns {void} */
export function watchStreams(chosen, signal) {
  follow(after ? `/streams?after=${encodeURIComponent(after)}` : "/streams", list, signal, (page) => showList(page, chosen));
  if (chosen) followStream(chosen, signal);
  else show(result, html("p", { class: "empty" }, "Choose a stream."));
}
