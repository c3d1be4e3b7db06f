// @ts-check
// Shows a fitted model: odds ratios as a forest plot and a table, tests, and predictions.
import { brief, button, card, className, folded, hint, html, table } from "./dom.js";
import { barRows, interval } from "./plot.js";

/** @typedef {number | string[]} Classes */
/**
 * @typedef {object} Coefficient
 * @property {string} name @property {number[]} value @property {number[]} standard_error @property {number[]} lower
 * @property {number[]} upper @property {number[]} [p_value] @property {boolean} [reference] @property {boolean} [aliased]
 */
/**
 * @typedef {object} Fit
 * @property {string} method @property {string} intervals @property {Classes} classes @property {number} rounds @property {number} parameters
 * @property {number} loss @property {number} null_loss @property {number} aic @property {number} bic @property {Coefficient[]} weights
 * @property {{term: string, parameters: number, p_value: number}[]} tests @property {number[][]} forecasts @property {number[][]} [fitted]
 */

const rowsDrawn = 40;
/** @type {Record<string, string>} */
const intervalNames = { profile: "profile-likelihood", wald: "Wald", posterior: "posterior" };

/** @param {number | undefined} p @returns {string} */
const pValue = (p) => (p === undefined ? "" : p < 1e-16 ? "< 1e-16" : p.toPrecision(2));

/** @param {number} weight @returns {string} */
const odds = (weight) => brief(Math.exp(weight), 3);

/** @param {Fit} fit @param {string} [caveat] @returns {HTMLElement} */
export function oddsRatios({ weights, classes, intervals, tests }, caveat = "") {
  const rows = weights.filter((w) => !w.reference && !w.aliased).flatMap((w) => w.value.map((value, k) => ({
    name: w.value.length > 1 ? `${w.name} → ${className(classes, k + 1)}` : w.name,
    value, lower: w.lower[k], upper: w.upper[k], error: w.standard_error[k], p: w.p_value?.[k],
  })));
  const effects = rows.filter(({ name }) => !name.startsWith("(intercept)")), drawn = effects.slice(0, rowsDrawn);
  const low = Math.min(0, ...drawn.map(({ lower }) => lower)), high = Math.max(0, ...drawn.map(({ upper }) => upper));
  /** @type {(keep: (w: Coefficient) => boolean | undefined, title: string) => HTMLElement | false} */
  const listed = (keep, title) => weights.some(keep) && hint(`${title}: ${weights.filter(keep).map(({ name }) => name).join(", ")}.`);
  const numbers = folded("Table of weights", table(["feature", "odds ratio", "95% interval", "weight", "standard error", "p-value"],
    rows.map((r) => [r.name, odds(r.value), `${odds(r.lower)}\u00a0to\u00a0${odds(r.upper)}`, brief(r.value), brief(r.error), pValue(r.p)])));
  numbers.toggleAttribute("open", rows.length <= rowsDrawn);
  return card(
    html("div", {}, html("h3", {}, "Odds ratios"),
      hint(`Of ${rows.length > 0 && weights[0].value.length === 1 ? className(classes, 1) : "each class"} against ${className(classes, 0)}, with 95% ${intervalNames[intervals]} intervals. ` +
        `The scale is logarithmic, and the line marks 1. ${caveat}`)),
    drawn.length > 0 && barRows(drawn, low, high, (r, place) =>
      [r.name, interval(place, r.lower, r.value, r.upper), `${odds(r.value)} (${odds(r.lower)} to ${odds(r.upper)})`]),
    effects.length > drawn.length && hint(`The plot shows the first ${drawn.length} of ${effects.length}.`),
    listed((w) => w.reference && !/=.*:.*=/.test(w.name), "Reference levels"), listed((w) => w.aliased, "Determined by other features"),
    numbers,
    tests.length > 0 && folded("Test of each term", table(["term", "parameters", "p-value"], tests.map((t) => [t.term, String(t.parameters), pValue(t.p_value)]))));
}

/** Saves probabilities as a CSV, a line a row. @param {string} name @param {number[][]} forecasts @param {Classes} classes @returns {void} */
export function download(name, forecasts, classes) {
  // The prefix keeps a class's name from being read as a spreadsheet formula.
  const header = forecasts[0].map((_, k) => `"p_${className(classes, k).replaceAll('"', '""')}"`);
  const url = URL.createObjectURL(new Blob([[header, ...forecasts].join("\r\n"), "\r\n"], { type: "text/csv" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** @param {number[][]} forecasts @param {Classes} classes @param {import("./dom.js").Child} [more] Another button. @returns {HTMLElement} */
export function predictions(forecasts, classes, more) {
  const first = forecasts.slice(0, 5);
  return card(
    html("div", {}, html("h3", {}, "Predictions"),
      hint(forecasts.length > 0 ? `For the ${brief(forecasts.length)} rows without a label, in order.` : "Add rows with an empty label to have them predicted.")),
    first.length > 0 && table(["row", ...first[0].map((_, k) => className(classes, k))], first.map((row, i) => [String(i + 1), ...row.map((p) => brief(p, 3))])),
    (first.length > 0 || !!more) && html("div", { class: "row" }, first.length > 0 && button("Download predictions", () => download("predictions.csv", forecasts, classes)), more));
}
