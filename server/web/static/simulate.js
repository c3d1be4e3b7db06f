// @ts-check
// The Simulate view: the adversary's curve between its bounds.
import { withJSON } from "./api.js";
import { curlBox } from "./curl.js";
import { badge, brief, byId, card, facts, hint, html, measured } from "./dom.js";
import { glossary } from "./glossary.js";
import { linePlot } from "./plot.js";

/** @typedef {{rounds: number, regret: number, error: number, optimal: number, optimal_error: number, leading_term: number, bounds: {tight: number}}} Horizon */

const form = byId("simulate-form", HTMLFormElement);

/** An empty or unreadable box is an error, never a default. @param {HTMLInputElement} input @returns {number} */
function numberIn({ name, value, inputMode }) {
  const number = value.trim() ? Number(value) : NaN;
  if (inputMode === "numeric" && !Number.isSafeInteger(number)) throw new Error(`${name}: give a whole number of at most 15 digits.`);
  if (!Number.isFinite(number)) throw new Error(`${name}: give a number, such as 0.5.`);
  return number;
}

/** @returns {Promise<import("./api.js").Call>} */
async function prepare() {
  const numbers = Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, numberIn(input)]));
  return { ...withJSON("POST", "simulate", { strategy: byId("strategy", HTMLSelectElement).value, ...numbers }), timeout: numbers.timeout };
}

/**
 * @param {{curve: Horizon[], strategy: string, trials: number, converged: boolean}} reply
 * @param {import("./api.js").Call} call @returns {HTMLElement[]}
 */
function present({ curve, strategy, trials, converged }, call) {
  const last = curve[curve.length - 1], [value, error] = measured(last.regret, last.error);
  return [
    card(
      html("div", { role: "status" },
        html("p", { class: "headline" }, html("strong", {}, value), `${error} nats`, !converged && badge("time ran out", false)),
        hint(`The mean regret of ${strategy} after ${brief(last.rounds)} rounds, against the best weights that pay a‖θ‖². The error is half of a 95% interval.`)),
      facts({ "Lower bound": measured(last.optimal, last.optimal_error).join(" "), "Upper bound for bayes": brief(last.bounds.tight), Trials: trials }),
      glossary("regret", "nats", "parameters"), curlBox(call)),
    linePlot({
      title: "Regret as the rounds grow", x: "rounds", y: "regret, nats", logX: true,
      series: [
        { name: strategy, colour: "blue", dots: true, points: curve.map((h) => ({ x: h.rounds, y: h.regret, error: h.error })) },
        { name: "lower bound: the best player", colour: "green", points: curve.map((h) => ({ x: h.rounds, y: h.optimal, error: h.optimal_error })) },
        { name: "upper bound for bayes", colour: "orange", points: curve.map((h) => ({ x: h.rounds, y: h.bounds.tight })) },
        { name: "½ · parameters · ln rounds", colour: "grey", dashed: true, points: curve.map((h) => ({ x: h.rounds, y: h.leading_term })) },
      ],
    }),
  ];
}

/** @type {import("./work.js").Analysis} */
export const simulate = { name: "simulate", form, prepare, present };
