// @ts-check
// The Fit view: one model, with its odds ratios, tests and predictions.
import { awaitJob, startJob } from "./api.js";
import { curlBox } from "./curl.js";
import { badge, brief, button, card, facts, hint, html } from "./dom.js";
import { showError } from "./errors.js";
import { glossary } from "./glossary.js";
import { download, oddsRatios, predictions } from "./model.js";
import { form, howRead, tableCall, tableReady } from "./table.js";

/** @typedef {import("./model.js").Fit} Fit */

/** @type {Record<string, string>} */
const methodNames = { maximum_likelihood: "maximum likelihood", firth: "Firth's estimate", bayes: "Bayes" };

/** The fitted values grow with the table, so they are fetched only when wanted. @param {import("./api.js").Call} call @returns {Promise<void>} */
async function downloadFitted(call) {
  const id = await startJob({ ...call, path: `${call.path}&fitted=true` });
  /** @type {Fit} */
  const { fitted = [], classes } = await awaitJob(id, new AbortController().signal, () => {});
  download("fitted.csv", fitted, classes);
}

/** @type {import("./work.js").Analysis} */
export const fit = {
  name: "fit",
  form,
  prepare: () => tableReady().then(() => tableCall("fit", ["formula", "reference", "a"])),
  present: (/** @type {Fit & {columns?: import("./table.js").Column[]}} */ reply, call) => [
    card(
      html("div", { role: "status" },
        html("div", { class: "headline" }, html("h2", {}, reply.tests.map(({ term }) => term).join(" + ") || "intercept alone"), badge(methodNames[reply.method], true)),
        reply.method === "firth" && hint("The labels are separated, so the plain fit would have infinite weights.")),
      facts({ Rounds: reply.rounds, Parameters: reply.parameters, Loss: brief(reply.loss), "Loss with no terms": brief(reply.null_loss), AIC: reply.aic.toFixed(1), BIC: reply.bic.toFixed(1) }),
      glossary("odds ratio", "interval", "p-value", "loss", "nats", "AIC, BIC", "Firth"), howRead(reply), curlBox(call)),
    oddsRatios(reply),
    predictions(reply.forecasts, reply.classes,
      !!call.body && button("Download fitted probabilities", () => downloadFitted(call).catch((error) => showError(form, error)))),
  ],
};
