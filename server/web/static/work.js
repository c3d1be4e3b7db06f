// @ts-check
// Runs each view's work: its progress, its job across a reload, and whether its
// result still belongs to the form.
import { awaitJob, startJob } from "./api.js";
import { button, byId, html, show } from "./dom.js";
import { clearErrors, showError } from "./errors.js";

/** @typedef {import("./api.js").Call} Call */
/** @typedef {(done: number) => void} Report */
/** @typedef {(signal: AbortSignal, report: Report) => Promise<void>} Work */
/**
 * A view whose result is the reply to one call.
 * @typedef {object} Analysis
 * @property {string} name The view, whose result goes in #NAME-result.
 * @property {HTMLFormElement} form
 * @property {() => Promise<Call>} prepare Reads the form.
 * @property {(reply: any, call: Call) => import("./dom.js").Child[]} present
 * @property {(reply: any, call: Call, signal: AbortSignal, report: Report) => Promise<void>} [extend] Adds to the result.
 */

/** @type {Map<string, AbortController>} The work under way, by view. */
const running = new Map();

/** @param {string} view @returns {HTMLElement} */
export const resultOf = (view) => byId(`${view}-result`, HTMLElement);

/** Brings a result into view where it lies below its form. @param {Element} result @returns {void} */
export function reveal(result) {
  if (result.getBoundingClientRect().top > innerHeight * 0.8) result.scrollIntoView({ block: "start" });
}

/**
 * Runs work in place of any that the view has under way.
 * @param {string} view @param {HTMLFormElement} form @param {Work} work @returns {Promise<void>}
 */
export async function runWork(view, form, work) {
  running.get(view)?.abort();
  const control = new AbortController(), result = resultOf(view);
  running.set(view, control);
  clearErrors(form);
  const bar = html("progress", { max: 1, value: 0, "aria-label": "Progress" });
  const status = html("div", { class: "row" }, bar, button("Cancel", () => control.abort()));
  result.classList.remove("outdated");
  show(result, status);
  reveal(result);
  const finish = () => {
    if (status.contains(document.activeElement)) /** @type {HTMLElement | null} */ (form.querySelector(".primary"))?.focus();
    status.remove();
    if (!result.hasChildNodes()) result.append(html("p", { class: "empty" }, "There is no result yet."));
  };
  control.signal.addEventListener("abort", finish);
  try {
    await work(control.signal, (done) => bar.setAttribute("value", String(done)));
  } catch (error) {
    if (!control.signal.aborted) showError(form, error);
  }
  finish();
}

/**
 * Stores a value for after a reload. One past the browser's quota is not kept.
 * @param {string} key @param {unknown} value @returns {boolean} Whether it was kept.
 */
export function remember(key, value) {
  sessionStorage.removeItem(key);
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** @param {string} key @returns {any} */
export const recall = (key) => JSON.parse(sessionStorage.getItem(key) ?? "null");

/** @typedef {{id: string, call: Call, outdated?: boolean}} Run */

/** @param {Analysis} analysis @param {Run} run @param {AbortSignal} signal @param {Report} report @returns {Promise<void>} */
async function finishRun({ name, present, extend }, { id, call }, signal, report) {
  const reply = await awaitJob(id, signal, report).catch((error) => {
    if (recall(`run ${name}`)?.id === id) remember(`run ${name}`, null);
    throw error;
  });
  signal.throwIfAborted();
  resultOf(name).append(...present(reply, call).filter((part) => part !== false && part !== undefined));
  await extend?.(reply, call, signal, report);
}

/** @param {Analysis} analysis @returns {Promise<void>} */
export const analyse = (analysis) => runWork(analysis.name, analysis.form, async (signal, report) => {
  const call = await analysis.prepare();
  const run = { id: await startJob(call), call }, result = resultOf(analysis.name);
  const outdated = result.classList.contains("outdated"), key = `run ${analysis.name}`;
  // A file, or a table too long to store, is left out. The job has its own copy.
  if (call.file || !remember(key, { ...run, outdated })) {
    remember(key, { id: run.id, call: { ...call, body: undefined, file: call.file ?? "table.csv" }, outdated });
  }
  await finishRun(analysis, run, signal, report);
});

/** Finds the job that a view had before a reload, and follows its form from then on. @param {Analysis} analysis @returns {void} */
export function resume(analysis) {
  const { name, form } = analysis, result = resultOf(name);
  /** @type {Run | null} */
  const run = recall(`run ${name}`);
  if (run) runWork(name, form, (signal, report) => finishRun(analysis, run, signal, report));
  result.classList.toggle("outdated", run?.outdated === true);
  form.addEventListener("input", ({ target }) => {
    const views = target instanceof Element && target.closest("[data-view]")?.getAttribute("data-view");
    if (!views || !views.split(" ").includes(name) || !running.has(name) || result.matches(".outdated, :has(> .empty)")) return;
    result.classList.add("outdated");
    const last = recall(`run ${name}`);
    remember(`run ${name}`, last && { ...last, outdated: true });
  });
}
