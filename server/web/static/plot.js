// @ts-check
// Draws line plots and rows of bars as SVG, at the size they are shown.
import { brief, folded, html, show, svg, table } from "./dom.js";

/** @typedef {{x: number, y: number, error?: number, range?: [number, number]}} Point Its whisker is y ± error, or the range. */
/** @typedef {{name: string, colour: string, points: Point[], dashed?: boolean, dots?: boolean, unjoined?: boolean}} Series */
/** @typedef {{title: string, x: string, y: string, logX?: boolean, series: Series[]}} Plot */
/** @typedef {{ticks: number[], place: (value: number) => number}} Axis */

/**
 * An axis from pixel `from` to pixel `to` that covers some values.
 * @param {number[]} values @param {number} from @param {number} to @param {boolean} [logarithmic] @returns {Axis}
 */
function axis(values, from, to, logarithmic = false) {
  const warp = logarithmic ? Math.log10 : (/** @type {number} */ value) => value;
  let low = warp(Math.min(...values)), high = warp(Math.max(...values));
  if (high - low < (logarithmic ? 1 : 1e-9)) high = low + 1;
  const rough = (high - low) / Math.max(Math.abs(to - from) / 44, 2), power = 10 ** Math.floor(Math.log10(rough));
  const step = logarithmic ? Math.ceil(rough) : power * ([1, 2, 5].find((size) => size * power >= rough) ?? 10);
  if (!logarithmic) [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  const ticks = [];
  for (let i = Math.ceil(low / step - 1e-9); i * step <= high + 1e-9 * step; i++) ticks.push(logarithmic ? 10 ** (i * step) : i * step + 0);
  return { ticks, place: (value) => from + ((warp(value) - low) / (high - low)) * (to - from) };
}

/** @param {number} value @returns {string} */
const tickText = (value) => (Math.abs(value) >= 1e4 ? value.toLocaleString("en", { notation: "compact" }) : brief(value));

/** @param {Point} point @returns {[number, number]} */
const rangeOf = ({ y, error = 0, range }) => range ?? [y - error, y + error];

/** @param {Series} series @param {Axis} x @param {Axis} y @returns {SVGElement} */
function drawSeries({ name, colour, points, dashed, dots, unjoined }, x, y) {
  return svg("g", { class: dashed ? `${colour} dashed` : colour },
    !unjoined && svg("polyline", { class: "curve", points: points.map((p) => `${x.place(p.x)},${y.place(p.y)}`).join(" ") }),
    ...points.map((p) => svg("line", { class: "whisker", x1: x.place(p.x), x2: x.place(p.x), y1: y.place(rangeOf(p)[0]), y2: y.place(rangeOf(p)[1]) })),
    ...points.map((p) => dots && svg("circle", { cx: x.place(p.x), cy: y.place(p.y), r: 3.2 }, svg("title", {}, `${name}: ${brief(p.y)} at ${brief(p.x)}`))));
}

/** @param {Plot} plot @param {number} width @param {number} height @returns {SVGElement} */
function draw(plot, width, height) {
  const [left, right, top, bottom] = [52, width - 20, 8, height - 40];
  const points = plot.series.flatMap((series) => series.points);
  const x = axis(points.map((p) => p.x), left, right, plot.logX);
  const y = axis(points.flatMap(rangeOf), bottom, top);
  /** @type {(attributes: import("./dom.js").Attributes, text: string) => SVGElement} */
  const centred = (attributes, text) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  return svg("svg", { width, height, role: "img", "aria-label": `${plot.title}. Its numbers are in the table below.` },
    ...y.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y.place(tick), y2: y.place(tick) }),
      svg("text", { x: left - 7, y: y.place(tick) + 4, "text-anchor": "end" }, tickText(tick))]),
    ...x.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: x.place(tick), x2: x.place(tick), y1: top, y2: bottom }),
      centred({ x: x.place(tick), y: bottom + 17 }, tickText(tick))]),
    centred({ x: (left + right) / 2, y: height - 4 }, plot.x),
    centred({ transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }, plot.y),
    ...plot.series.toSorted((a, b) => Number(!!a.dashed) - Number(!!b.dashed)).map((series) => drawSeries(series, x, y)));
}

/** @param {{name: string, colour: string, dashed?: boolean}[]} entries @returns {HTMLElement} */
export const legend = (entries) =>
  html("div", { class: "legend" }, ...entries.map(({ name, colour, dashed }) => html("span", { class: dashed ? `${colour} dashed` : colour }, name)));

/** @param {Plot} plot @returns {HTMLElement} */
function numbers({ x, series }) {
  const places = [...new Set(series.flatMap(({ points }) => points.map((p) => p.x)))].sort((a, b) => a - b);
  /** @type {(p?: Point) => string} */
  const cell = (p) => (p ? brief(p.y) + (p.range ? ` (${p.range.map((end) => brief(end)).join(" to ")})` : p.error ? ` ± ${p.error.toPrecision(2)}` : "") : "");
  return table([x, ...series.map(({ name }) => name)], places.map((at) => [brief(at), ...series.map(({ points }) => cell(points.find((p) => p.x === at)))]));
}

/** @param {Plot} whole @returns {HTMLElement} */
export function linePlot(whole) {
  const plot = { ...whole, series: whole.series.filter((series) => series.points.length > 0) };
  const area = html("div", { class: "plot" });
  new ResizeObserver(() => area.clientWidth > 0 && show(area, draw(plot, area.clientWidth, area.clientHeight))).observe(area);
  return html("figure", { class: "card" }, html("figcaption", {}, html("h3", {}, plot.title), legend(plot.series)), area, folded("Numbers", numbers(plot)));
}

/**
 * Rows of a name, a drawing and a value. The drawings share one scale.
 * @template T
 * @param {T[]} rows @param {number} low @param {number} high
 * @param {(row: T, place: (value: number) => number) => [string, SVGElement[], string]} describe
 *   `place` gives a percentage of the width.
 * @returns {HTMLElement}
 */
export function barRows(rows, low, high, describe) {
  return html("div", { class: "bars" }, ...rows.flatMap((row) => {
    const [name, shapes, value] = describe(row, (at) => 1 + (98 * (at - low)) / (high - low || 1));
    return [html("span", { title: name }, name), svg("svg", { "aria-hidden": "true" }, ...shapes), html("span", {}, value)];
  }));
}

/** A bar for barRows. @param {(value: number) => number} place @param {number} from @param {number} to @param {string} colour @returns {SVGElement} */
export const bar = (place, from, to, colour) =>
  svg("rect", { class: colour, x: `${place(from)}%`, width: `${Math.max(place(to) - place(from), 0)}%`, height: "100%" });

/**
 * An estimate and its interval for barRows, with a line at 0.
 * @param {(value: number) => number} place @param {number} lower @param {number} value @param {number} upper @returns {SVGElement[]}
 */
export const interval = (place, lower, value, upper) => [
  svg("line", { class: "grey", x1: `${place(0)}%`, x2: `${place(0)}%`, y1: "-25%", y2: "125%" }),
  svg("line", { class: "blue", x1: `${place(lower)}%`, x2: `${place(upper)}%`, y1: "50%", y2: "50%" }),
  svg("circle", { class: "blue", cx: `${place(value)}%`, cy: "50%", r: 4 }),
];
