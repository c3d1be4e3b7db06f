// @ts-check
// The Simulate view: the adversary's curve between its bounds.
import { curlBox, runJob } from "./api.js";
import { badge, brief, byId, card, facts, hint, html, measured, show } from "./dom.js";
import { linePlot } from "./plot.js";
import { reveal, runWork } from "./work.js";

/** @typedef {{rounds: number, regret: number, error: number, optimal: number, optimal_error: number, leading_term: number, bounds: {tight: number}}} Horizon */

export const form = byId("simulate-form", HTMLFormElement);
const result = byId("simulate-result", HTMLElement);

/** @returns {Promise<void>} */
export const simulate = () => runWork(form, result, async (signal, report) => {
  const settings = [...new FormData(form)].filter(([, value]) => value !== "").map(([name, value]) => [name, name === "strategy" ? value : Number(value)]);
  const call = { method: "POST", path: "/simulate", type: "application/json", body: JSON.stringify(Object.fromEntries(settings)) };
  /** @type {{curve: Horizon[], strategy: string, trials: number, converged: boolean}} */
  const { curve, strategy, trials, converged } = await runJob(call, signal, report);
  const last = curve[curve.length - 1], [value, error] = measured(last.regret, last.error);
  show(result,
    card(
      html("div", { role: "status" },
        html("p", { class: "headline" }, html("strong", {}, value), `${error} nats`, !converged && badge("time ran out", false)),
        hint(`The mean regret of ${strategy} after ${brief(last.rounds)} rounds, against the best weights that pay a‖θ‖². The error is half of a 95% interval.`)),
      facts({ "Lower bound": measured(last.optimal, last.optimal_error).join(" "), "Upper bound for bayes": brief(last.bounds.tight), Trials: trials }),
      curlBox(call)),
    linePlot({
      title: "Regret as the rounds grow", x: "rounds", y: "regret, nats", logX: true,
      series: [
        { name: strategy, colour: "blue", dots: true, points: curve.map((h) => ({ x: h.rounds, y: h.regret, error: h.error })) },
        { name: "lower bound: the best player", colour: "green", points: curve.map((h) => ({ x: h.rounds, y: h.optimal, error: h.optimal_error })) },
        { name: "upper bound for bayes", colour: "orange", points: curve.map((h) => ({ x: h.rounds, y: h.bounds.tight })) },
        { name: "½ · parameters · ln rounds", colour: "grey", dashed: true, points: curve.map((h) => ({ x: h.rounds, y: h.leading_term })) },
      ],
    }));
  reveal(result);
});
