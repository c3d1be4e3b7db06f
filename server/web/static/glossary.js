// @ts-check
// The meaning of each word that a result uses.
import { folded, html } from "./dom.js";

const meanings = {
  nats: "The unit of loss. A forecast of p for what then happens loses −ln p nats.",
  loss: "The log loss of the model's best weights on these rows: half the deviance.",
  regret: "What a forecaster that must learn the weights loses beyond the best weights in hindsight. It is the price of a model's complexity.",
  parameters: "The free weights: independent columns × (classes − 1).",
  "proven range": "Bounds that the true regret cannot leave, whatever the estimate says.",
  formula: "The large-sample approximation of the regret. Corrected, it allows for labels that can be separated.",
  "search cost": "The nats that name this model among all those searched. It stops a wide search from finding patterns in noise.",
  "code length": "Loss + regret + search cost: the nats that describe the labels. A lead of 3 is odds of about 20 to 1.",
  inclusion: "The probability that a term belongs in the model, summed over the models searched.",
  "odds ratio": "The factor by which the odds change for one more unit, or for a level against its reference. 1 is no effect.",
  interval: "The range that holds the true value with 95% confidence.",
  "p-value": "The chance of an effect at least this large if there were really none.",
  "AIC, BIC": "Twice the loss, plus 2 or ln rounds for each parameter. Lower is better.",
  Firth: "When some labels can be told apart perfectly, the best weights are infinite. Firth's penalty gives finite ones.",
  "base rate": "The forecast that ignores the features: each class's share so far. A useful stream loses less.",
  calibration: "Whether outcomes come as often as they were forecast. Each bar is a 95% binomial interval.",
};

/** @param {(keyof typeof meanings)[]} words @returns {HTMLElement} */
export const glossary = (...words) =>
  folded("What the words mean", html("dl", { class: "glossary" }, ...words.flatMap((word) => [html("dt", {}, word), html("dd", {}, meanings[word])])));
