// @ts-check
// The Regret view: a table's regret, and how it grows with the counts.
import { curlBox, runJob, send } from "./api.js";
import { badge, brief, byId, card, facts, hint, html, measured, show } from "./dom.js";
import { linePlot } from "./plot.js";
import { chosenColumns, form, howRead, setting, splitList, tableCall, tableReady } from "./table.js";
import { reveal, runWork } from "./work.js";

/**
 * @typedef {object} Regret
 * @property {number} regret @property {number} error @property {string} method @property {boolean} converged
 * @property {{lower: number, upper: number}} bounds @property {number} [corrected]
 * @property {number} rounds @property {number} cells @property {number} classes @property {number} parameters
 * @property {import("./table.js").Column[]} [columns]
 */
/** @typedef {{truth: Regret, formula: Regret}} Step */

const result = byId("regret-result", HTMLElement);
const repeats = [1, 2, 5, 10, 20, 50, 100];

/** @type {Record<string, string>} */
const meanings = {
  exact: "The sum over every labelling. The error bounds its rounding.",
  sampled: "A Monte Carlo estimate. The error is half of a 95% interval.",
  asymptotic: "The large-sample formula. The error is its integral's, and says nothing of the distance to the true regret.",
};

/** @param {Regret} reply @param {import("./api.js").Call} call @returns {HTMLElement} */
function summary(reply, call) {
  const [value, error] = measured(reply.regret, reply.error);
  return card(
    html("div", { role: "status" },
      html("p", { class: "headline" }, html("strong", {}, value), `${error} nats`, badge(reply.method, true), !reply.converged && badge("did not reach the tolerance", false)),
      hint(meanings[reply.method])),
    facts({
      Parameters: reply.parameters, Classes: reply.classes, Rounds: reply.rounds, "Distinct rows": reply.cells,
      "Proven range": `${brief(reply.bounds.lower)} to ${brief(reply.bounds.upper)}`,
    }),
    howRead(reply), curlBox(call));
}

/** @param {Step[]} steps @returns {HTMLElement[]} */
function growth(steps) {
  /** @type {(base: (step: Step) => number) => import("./plot.js").Series[]} */
  const against = (base) => {
    /** @type {(value: (step: Step) => number | undefined, error: (step: Step) => number) => import("./plot.js").Point[]} */
    const points = (value, error) => steps.map((step) => ({ x: step.truth.rounds, y: (value(step) ?? NaN) - base(step), error: error(step) })).filter(({ y }) => !isNaN(y));
    return [
      { name: "true regret", colour: "blue", dots: true, points: points(({ truth }) => truth.regret, ({ truth }) => truth.error) },
      { name: "formula", colour: "orange", dots: true, points: points(({ formula }) => formula.regret, ({ formula }) => formula.error) },
      { name: "corrected", colour: "green", dashed: true, points: points(({ formula }) => formula.corrected, () => 0) },
    ];
  };
  return [
    linePlot({ title: "As every count grows", x: "rounds", y: "regret, nats", logX: true, series: against(() => 0) }),
    linePlot({ title: "Distance from the true regret", x: "rounds", y: "nats", logX: true, series: against(({ truth }) => truth.regret) }),
  ];
}

/** @returns {Promise<void>} */
export const findRegret = () => runWork(form, result, async (signal, report) => {
  await tableReady();
  const { used, unused } = chosenColumns(), interactions = splitList(setting("terms"));
  const terms = unused.length + interactions.length > 0 ? [["terms", [...used, ...interactions].join()]] : [];
  const call = tableCall("/regret", ["method", "tolerance", "timeout"], terms);
  // The form may change while the work runs, so every call is fixed now.
  const later = repeats.map((repeat) => ["auto", "asymptotic"].map((method) =>
    tableCall("/regret", [], [...terms, ["repeat", String(repeat)], ["method", method], ["tolerance", "0.01"], ["timeout", "3"]])));

  /** @type {Regret} */
  const reply = await runJob(call, signal, (done) => report(done / 2));
  const plots = html("div", { class: "side-by-side" });
  show(result, summary(reply, call), plots);
  reveal(result);

  /** @type {Step[]} */
  const steps = [];
  try {
    for (const [truth, formula] of later) {
      steps.push({ truth: await send(truth, signal), formula: await send(formula, signal) });
      show(plots, ...growth(steps));
      report(0.5 + steps.length / later.length / 2);
    }
  } catch (error) {
    if (!signal.aborted && error instanceof Error) result.append(hint(`The plot stops here: ${error.message}`));
  }
});
