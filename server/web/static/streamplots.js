// @ts-check
// The plots of one stream.
import { brief, card, className, hint, html, measured } from "./dom.js";
import { bar, barRows, interval, linePlot } from "./plot.js";

/** @typedef {{name: string, mean: number[], deviation: number[]}} Belief */
/**
 * @typedef {object} Stream
 * @property {string} name @property {{strategy: string, classes: number | string[]}} settings
 * @property {number} learned @property {number} pending @property {number} defaulted @property {number} expired
 * @property {{rounds: number, loss: number, base_loss: number}} [recent] @property {Belief[]} [weights] @property {number} [weight_count]
 */
/** @typedef {{rounds: number, regret: number, penalised?: {regret: number, bounds: {tight: number}}}} AuditPoint */
/**
 * @typedef {object} Audit
 * @property {number} rounds @property {number} parameters @property {AuditPoint[]} [curve] @property {boolean} guaranteed
 * @property {{forecast: number, observed: number, count: number}[]} [calibration] @property {string[]} [omitted]
 */

const weightsDrawn = 15;

/** @param {Stream} stream @returns {HTMLElement | false} */
export function recentLoss({ recent }) {
  if (!recent?.rounds) return false;
  const { rounds, loss, base_loss } = recent, gain = 100 * (1 - loss / base_loss);
  const rows = [{ name: "this stream", value: loss, colour: gain >= 0 ? "blue" : "orange" }, { name: "base rate", value: base_loss, colour: "grey" }];
  return html("div", { class: "stack recent" },
    html("p", {}, html("strong", {}, `${Math.abs(gain).toFixed(1)}% ${gain >= 0 ? "less" : "more"} loss than the base rate`), ` over the last ${brief(rounds)} rounds`),
    barRows(rows, 0, Math.max(loss, base_loss), ({ name, value, colour }, place) => [name, [bar(place, 0, value, colour)], `${brief(value)} nats a round`]));
}

/** @param {Audit} audit @param {number} learned @returns {HTMLElement | false} */
export function regretPlot({ curve = [], guaranteed, parameters, rounds }, learned) {
  /** @type {(y: (point: AuditPoint) => number) => import("./plot.js").Point[]} */
  const points = (y) => curve.map((point) => ({ x: point.rounds, y: y(point) }));
  const series = curve.every(({ penalised }) => penalised) ? [
    { name: "penalised regret", colour: "blue", dots: true, points: points((p) => p.penalised?.regret ?? 0) },
    { name: guaranteed ? "guaranteed bound" : "bound, not promised on these rounds", colour: "orange", dashed: !guaranteed, points: points((p) => p.penalised?.bounds.tight ?? 0) },
  ] : [
    { name: "regret", colour: "blue", dots: true, points: points((p) => p.regret) },
    { name: "½ · parameters · ln rounds, for scale", colour: "grey", dashed: true, points: points((p) => (parameters / 2) * Math.log(p.rounds)) },
  ];
  const title = rounds < learned ? `Regret over the last ${brief(rounds)} rounds` : "Regret over time";
  return curve.length > 0 && linePlot({ title, x: "rounds", y: "nats", logX: true, series });
}

/**
 * Wilson's 95% interval for a binomial proportion. It keeps a width when none or
 * all of the trials succeed.
 * @param {number} share @param {number} trials @returns {[number, number]}
 */
export function wilson(share, trials) {
  const z = 1.959963984540054, pull = (z * z) / trials;
  const centre = share + pull / 2, half = z * Math.sqrt((share * (1 - share) + pull / 4) / trials);
  return [Math.max((centre - half) / (1 + pull), 0), Math.min((centre + half) / (1 + pull), 1)];
}

/** @param {Audit} audit @returns {HTMLElement | false} */
export function calibrationPlot({ calibration = [] }) {
  const points = calibration.map(({ forecast, observed, count }) => ({ x: forecast, y: observed, range: wilson(observed, count) }));
  // Forecasts of rare events would be lost in the corner of a plot from 0 to 1.
  const reach = Math.max(...points.map(({ x }) => x));
  return points.length > 0 && linePlot({
    title: "Calibration", x: "forecast", y: "observed frequency",
    series: [{ name: "observed", colour: "blue", dots: true, points }, { name: "perfect", colour: "grey", dashed: true, points: [{ x: 0, y: 0 }, { x: reach, y: reach }] }],
  });
}

/** Weights come in their features' own units, so each is drawn in its own standard deviations. @param {Stream} stream @returns {HTMLElement | false} */
export function weightRows({ weights = [], weight_count = weights.length, settings: { classes } }) {
  const rows = weights.flatMap(({ name, mean, deviation }) => mean.map((value, k) =>
    ({ name: mean.length > 1 ? `${name} → ${className(classes, k + 1)}` : name, value, error: 2 * deviation[k], z: value / deviation[k] || 0 })))
    .sort((a, b) => Math.abs(b.z) - Math.abs(a.z)).slice(0, weightsDrawn);
  // A few overwhelming effects must not flatten the rest.
  const reach = Math.asinh(Math.abs(rows[0]?.z) + 2);
  return rows.length > 0 && card(
    html("div", {}, html("h3", {}, "Clearest effects"),
      hint(`Among ${brief(weight_count)} features. The numbers are effects on the logit against ${className(classes, 0)}, in each feature's own units, ` +
        "± 2 standard deviations. The further a mark is from the line, the surer the effect.")),
    barRows(rows, -reach, reach, ({ name, value, error, z }, place) =>
      [name, interval(place, Math.asinh(z - 2), Math.asinh(z), Math.asinh(z + 2)), measured(value, error).join(" ")]));
}
