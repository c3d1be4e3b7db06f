// @ts-check
// The Select view: candidates ranked by code length.
import { curlBox, runJob } from "./api.js";
import { badge, brief, byId, card, folded, hint, html, measured, show, svg, table } from "./dom.js";
import { barRows, legend } from "./plot.js";
import { chosenColumns, form, howRead, setting, splitList, tableCall, tableReady } from "./table.js";
import { reveal, runWork } from "./work.js";

/**
 * @typedef {object} Entry
 * @property {string[]} terms @property {number} parameters @property {number} loss @property {number} regret
 * @property {number} error @property {string} method @property {number} code_length @property {number} delta
 * @property {number} aic @property {number} bic
 */
/** @typedef {{ranking: Entry[], resolved: boolean, skipped: {terms: string[], reason: string}[], search?: {description: string}, columns?: import("./table.js").Column[]}} Selection */

const result = byId("select-result", HTMLElement);
const barsShown = 12;

/** @param {{terms: string[]}} candidate @returns {string} */
const nameOf = ({ terms }) => terms.join(" + ") || "intercept alone";

/** @param {Entry[]} ranking @returns {HTMLElement} */
function bars(ranking) {
  // Most of the loss is common to all, and would hide their differences.
  const common = Math.min(...ranking.map(({ loss }) => loss));
  const longest = Math.max(...ranking.map(({ code_length, error }) => code_length + error));
  return card(
    html("div", {}, html("h3", {}, "Code length: shorter is better"),
      legend([{ name: `loss beyond the ${brief(common)} nats that all pay`, colour: "blue" }, { name: "regret, with its error", colour: "orange" }])),
    barRows(ranking, common, longest, (entry, place) => {
      /** @type {(from: number, to: number, colour: string) => SVGElement} */
      const bar = (from, to, colour) => svg("rect", { class: colour, x: `${place(from)}%`, width: `${place(to) - place(from)}%`, height: "100%" });
      const whisker = svg("line", { x1: `${place(entry.code_length - entry.error)}%`, x2: `${place(entry.code_length + entry.error)}%`, y1: "50%", y2: "50%" });
      return [nameOf(entry), [bar(common, entry.loss, "blue"), bar(entry.loss, entry.code_length, "orange"), whisker], lengthOf(entry)];
    }));
}

/** @param {Entry} entry @returns {string} */
const lengthOf = ({ code_length, error }) => (error < 1e-6 ? `${code_length.toFixed(3)} exact` : measured(code_length, error).join(" "));

/** @returns {Promise<void>} */
export const rank = () => runWork(form, result, async (signal, report) => {
  await tableReady();
  if (!setting("label")) throw new Error("label: choose the column to describe.");
  const candidates = setting("candidate").split("\n").filter((line) => line.trim()).map((line) => ["candidate", splitList(line).join()]);
  const { unused } = chosenColumns();
  const call = tableCall("/select", ["tolerance", "timeout"], candidates.length > 0 || unused.length === 0 ? candidates : [["ignore", unused.join()]]);
  /** @type {Selection} */
  const reply = await runJob(call, signal, report);
  const [best, second] = reply.ranking;
  show(result,
    card(
      best && html("div", { role: "status" },
        html("div", { class: "headline" }, html("h2", {}, nameOf(best)), badge(reply.resolved ? "resolved" : "too close to call", reply.resolved)),
        hint(`${best.parameters} parameters and a code length of ${best.code_length.toFixed(2)} nats${second ? `, ${second.delta.toFixed(2)} ahead of ${nameOf(second)}` : ""}.`)),
      reply.search && hint(reply.search.description),
      ...reply.skipped.map((skipped) => hint(`Skipped ${nameOf(skipped)}: ${skipped.reason}`)),
      folded(`All ${reply.ranking.length} candidates, with AIC and BIC`, table(
        ["terms", "parameters", "loss", "regret", "method", "behind", "AIC", "BIC"],
        reply.ranking.map((e) => [nameOf(e), String(e.parameters), e.loss.toFixed(2), measured(e.regret, e.error).join(" "), e.method, e.delta.toFixed(2), e.aic.toFixed(1), e.bic.toFixed(1)]))),
      howRead(reply), curlBox(call)),
    best && bars(reply.ranking.slice(0, barsShown)));
  reveal(result);
});
