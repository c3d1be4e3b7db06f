// @ts-check
// The Select view: models ranked by code length, and the winner's fit.
import { curlBox } from "./curl.js";
import { badge, brief, card, folded, hint, html, measured, svg, table } from "./dom.js";
import { glossary } from "./glossary.js";
import { oddsRatios, predictions } from "./model.js";
import { bar, barRows, legend } from "./plot.js";
import { form, howRead, setting, tableCall, tableReady } from "./table.js";

/**
 * @typedef {object} Entry
 * @property {string[]} terms @property {number} parameters @property {number} loss @property {number} regret
 * @property {number} error @property {string} method @property {number} search_cost @property {number} code_length
 * @property {number} delta @property {number} aic @property {number} bic
 */
/** @typedef {{term: string, probability: number}} Inclusion */
/**
 * @typedef {object} Selection
 * @property {Entry[]} ranking @property {boolean} resolved @property {{terms: string[], reason: string}[]} skipped
 * @property {{description: string}} [search] @property {import("./model.js").Fit} [model] @property {Inclusion[]} [inclusion]
 * @property {number[][]} [forecasts] @property {import("./model.js").Classes} classes @property {import("./table.js").Column[]} [columns]
 */

const modelsDrawn = 8, termsDrawn = 15;
// A lead of this many nats is odds of about 20 to 1.
const clearLead = 3;

/** @param {{terms: string[]}} candidate @returns {string} */
const nameOf = ({ terms }) => terms.join(" + ") || "intercept alone";

/** A line with + or * outside backticks is a formula, which the service knows by its ~. @param {string} line @returns {string} */
const asCandidate = (line) => (/^[^~]*[+*]/.test(line.replace(/`[^`]*`/g, "")) ? `~ ${line}` : line);

/** @param {Entry} entry @returns {string} */
const lengthOf = ({ code_length, error }) => (error < 1e-6 ? `${code_length.toFixed(3)} exact` : measured(code_length, error).join(" "));

/** @param {Entry[]} ranking @returns {HTMLElement} */
function codeLengths(ranking) {
  const drawn = ranking.slice(0, modelsDrawn);
  // Most of the loss is common to all, and would hide their differences.
  const common = Math.min(...drawn.map(({ loss }) => loss));
  const longest = Math.max(...drawn.map(({ code_length, error }) => code_length + error));
  return card(
    html("div", {}, html("h3", {}, "Code length: shorter is better"),
      legend([{ name: `loss beyond the ${brief(common)} nats that all pay`, colour: "blue" }, { name: "regret", colour: "orange" }, { name: "search cost", colour: "grey" }])),
    barRows(drawn, common, longest, (e, place) => [nameOf(e), [
      bar(place, common, e.loss, "blue"), bar(place, e.loss, e.loss + e.regret, "orange"), bar(place, e.loss + e.regret, e.code_length, "grey"),
      svg("line", { x1: `${place(e.code_length - e.error)}%`, x2: `${place(e.code_length + e.error)}%`, y1: "50%", y2: "50%" }),
    ], lengthOf(e)]),
    folded(`All ${ranking.length} models, with AIC and BIC`, table(
      ["terms", "parameters", "loss", "regret", "method", "search cost", "behind", "AIC", "BIC"],
      ranking.map((e) => [nameOf(e), String(e.parameters), e.loss.toFixed(2), measured(e.regret, e.error).join(" "), e.method,
        e.search_cost.toFixed(2), e.delta.toFixed(2), e.aic.toFixed(1), e.bic.toFixed(1)]))));
}

/** @param {Inclusion[]} inclusion @returns {HTMLElement} */
function inclusionBars(inclusion) {
  const sorted = inclusion.toSorted((a, b) => b.probability - a.probability);
  return card(
    html("h3", {}, "Inclusion probabilities"),
    barRows(sorted.slice(0, termsDrawn), 0, 1, ({ term, probability }, place) => [term, [bar(place, 0, probability, "green")], probability.toFixed(2)]),
    sorted.length > termsDrawn && folded(`All ${sorted.length} terms`, table(["term", "probability"], sorted.map((e) => [e.term, e.probability.toFixed(3)]))));
}

/** @type {import("./work.js").Analysis} */
export const select = {
  name: "select",
  form,
  async prepare() {
    await tableReady();
    if (!setting("label")) throw new Error("label: choose the column to describe.");
    const candidates = setting("candidate").split("\n").map((line) => line.trim()).filter(Boolean).map((line) => ["candidate", asCandidate(line)]);
    return tableCall("select", ["tolerance", "code", "keep", "main_effects", "reference"], candidates);
  },
  present(/** @type {Selection} */ reply, call) {
    const [best, second] = reply.ranking, clear = reply.resolved && !(second?.delta < clearLead);
    return [
      card(
        best && html("div", { role: "status" },
          html("div", { class: "headline" }, html("h2", {}, nameOf(best)), badge(clear ? "clear winner" : reply.resolved ? "narrow winner" : "too close to call", clear)),
          hint(`${best.parameters} parameters and a code length of ${best.code_length.toFixed(2)} nats${second ? `, ${second.delta.toFixed(2)} ahead of ${nameOf(second)}` : ""}.`)),
        reply.search && hint(reply.search.description),
        ...reply.skipped.map((skipped) => hint(`Skipped ${nameOf(skipped)}: ${skipped.reason}`)),
        glossary("code length", "loss", "regret", "search cost", "nats", "inclusion", "odds ratio", "interval", "p-value", "AIC, BIC"),
        howRead(reply), curlBox(call)),
      reply.model && oddsRatios(reply.model, "They ignore the search, so they are somewhat too narrow."),
      !!reply.inclusion?.length && inclusionBars(reply.inclusion),
      best && codeLengths(reply.ranking),
      best && predictions(reply.forecasts ?? [], reply.classes),
    ];
  },
};
