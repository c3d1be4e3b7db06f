// @ts-check
// The Regret view: a table's regret, and how it grows with the counts.
import { send } from "./api.js";
import { curlBox } from "./curl.js";
import { badge, brief, card, facts, hint, html, measured, show } from "./dom.js";
import { glossary } from "./glossary.js";
import { linePlot } from "./plot.js";
import { form, howRead, tableCall, tableReady } from "./table.js";
import { resultOf } from "./work.js";

/**
 * @typedef {object} Regret
 * @property {number} regret @property {number} error @property {string} method @property {boolean} converged
 * @property {{lower: number, upper: number}} bounds @property {number} [corrected]
 * @property {number} rounds @property {number} cells @property {number} classes @property {number} parameters
 * @property {import("./table.js").Column[]} [columns]
 */
/** @typedef {{truth: Regret, formula: Regret}} Step */

const repeats = [1, 2, 5, 10, 20, 50, 100];

/** @type {Record<string, string>} */
const meanings = {
  exact: "The sum over every labelling. The error bounds its rounding.",
  sampled: "A Monte Carlo estimate. The error is half of a 95% interval.",
  asymptotic: "The large-sample formula. The error is its integral's, and says nothing of the distance to the true regret.",
  bounds: "Time ran out before there was an estimate. All that is known is the proven range.",
};

/** @param {Regret} reply @returns {boolean} */
const estimated = ({ method }) => method !== "bounds";

/** @param {Regret} reply @param {import("./api.js").Call} call @returns {HTMLElement} */
function summary(reply, call) {
  const [value, error] = measured(reply.regret, reply.error), range = `${brief(reply.bounds.lower)} to ${brief(reply.bounds.upper)}`;
  return card(
    html("div", { role: "status" },
      html("p", { class: "headline" }, html("strong", {}, estimated(reply) ? value : range), estimated(reply) ? `${error} nats` : "nats",
        badge(reply.method, estimated(reply)), !reply.converged && badge("did not reach the tolerance", false)),
      hint(meanings[reply.method])),
    facts({
      Parameters: reply.parameters, Classes: reply.classes, Rounds: reply.rounds, "Distinct rows": reply.cells,
      "Proven range": range,
    }),
    glossary("regret", "nats", "parameters", "proven range", "formula"), howRead(reply), curlBox(call));
}

/** @param {Step[]} steps @returns {(HTMLElement | false)[]} */
function growth(steps) {
  /** @type {(shown: Step[], base: (step: Step) => number) => import("./plot.js").Series[]} */
  const against = (shown, base) => {
    /** @type {(of: keyof Step, value: (reply: Regret) => number | undefined) => import("./plot.js").Point[]} */
    const points = (of, value) => shown.filter((step) => estimated(step[of]))
      .map((step) => ({ x: step.truth.rounds, y: (value(step[of]) ?? NaN) - base(step), error: step[of].error })).filter(({ y }) => !isNaN(y));
    /** @type {import("./plot.js").Point[]} */
    const ranges = shown.filter(({ truth }) => !estimated(truth)).map(({ truth }) => ({ x: truth.rounds, y: truth.regret, range: [truth.bounds.lower, truth.bounds.upper] }));
    return [
      { name: "true regret", colour: "blue", dots: true, points: points("truth", (reply) => reply.regret) },
      { name: "proven range, with no estimate", colour: "grey", unjoined: true, points: ranges },
      { name: "formula", colour: "orange", dots: true, points: points("formula", (reply) => reply.regret) },
      { name: "corrected", colour: "green", dashed: true, points: points("formula", (reply) => reply.corrected) },
    ];
  };
  const known = steps.filter(({ truth }) => estimated(truth));
  return [
    linePlot({ title: "As every count grows", x: "rounds", y: "regret, nats", logX: true, series: against(steps, () => 0) }),
    known.length > 0 && linePlot({ title: "Distance from the true regret", x: "rounds", y: "nats", logX: true, series: against(known, ({ truth }) => truth.regret) }),
  ];
}

/** The same call for a quick look at a larger sample. @param {import("./api.js").Call} call @param {number} repeat @param {string} method @returns {import("./api.js").Call} */
function repeated(call, repeat, method) {
  const query = new URLSearchParams(call.path.split("?")[1]);
  for (const [name, value] of Object.entries({ repeat, method, tolerance: 0.05, timeout: 3 })) query.set(name, String(value));
  return { ...call, path: `regret?${query}` };
}

/** @type {import("./work.js").Analysis} */
export const regret = {
  name: "regret",
  form,
  prepare: () => tableReady().then(() => tableCall("regret", ["formula", "method", "tolerance", "a"])),
  present: (reply, call) => [summary(reply, call)],
  async extend(_, call, signal, report) {
    // A file is gone after a reload.
    if (!call.body) return;
    const plots = resultOf("regret").appendChild(html("div", { class: "side-by-side" }));
    /** @type {Step[]} */
    const steps = [];
    try {
      for (const repeat of repeats) {
        report(steps.length / repeats.length);
        steps.push({ truth: await send(repeated(call, repeat, "auto"), signal), formula: await send(repeated(call, repeat, "asymptotic"), signal) });
        show(plots, ...growth(steps));
      }
    } catch (error) {
      if (!signal.aborted && error instanceof Error) plots.after(hint(`The plot stops here: ${error.message}`));
    }
  },
};
