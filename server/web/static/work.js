// @ts-check
// Runs a form's work with a progress bar, and puts errors beside their cause.
import { button, html } from "./dom.js";

/** @typedef {(signal: AbortSignal, report: (done: number) => void) => Promise<void>} Work */

/** @type {Map<HTMLFormElement, AbortController>} */
const running = new Map();

/** @param {HTMLFormElement} form @returns {void} */
export function clearErrors(form) {
  form.querySelectorAll(".error").forEach((error) => error.remove());
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

/**
 * The input that a message is about. The service names a setting before its
 * fault, and anything else is about the table.
 * @param {HTMLFormElement} form @param {string} message @returns {Element | undefined}
 */
function culprit(form, message) {
  const name = message.match(/^(?:field |query parameter )?([a-z_]+)(?::| is | must | names | has | lists | ×)/)?.[1] ?? "";
  const aliases = /** @type {Record<string, string>} */ ({ term: "terms", candidates: "candidate" });
  return [form.elements.namedItem(aliases[name] ?? name), form.elements.namedItem("table")]
    .filter((input) => input instanceof Element).find((input) => !input.closest("[hidden]"));
}

/** @param {HTMLFormElement} form @param {unknown} error @returns {void} */
export function showError(form, error) {
  clearErrors(form);
  const message = error instanceof Error ? error.message : String(error);
  const note = html("p", { class: "error", role: "alert", id: `${form.id}-error` }, message);
  const input = culprit(form, message);
  if (!input) return void form.append(note);
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", note.id);
  input.closest("details")?.setAttribute("open", "");
  input.after(note);
  note.scrollIntoView({ block: "nearest" });
}

/**
 * Runs work in place of any that the form has under way.
 * @param {HTMLFormElement} form @param {Element} result @param {Work} work @returns {Promise<void>}
 */
export async function runWork(form, result, work) {
  running.get(form)?.abort();
  const control = new AbortController();
  running.set(form, control);
  clearErrors(form);
  // A result of other inputs must not stand beside these.
  result.replaceChildren();

  const bar = html("progress", { max: 1, value: 0, "aria-label": "Progress" });
  const status = html("div", { class: "row" }, bar, button("Cancel", () => control.abort()));
  form.append(status);
  const finish = () => {
    if (status.contains(document.activeElement)) /** @type {HTMLElement | null} */ (form.querySelector(".primary"))?.focus();
    status.remove();
  };
  control.signal.addEventListener("abort", finish);
  try {
    await work(control.signal, (done) => bar.setAttribute("value", String(done)));
  } catch (error) {
    if (!control.signal.aborted) showError(form, error);
  }
  finish();
}

/** Brings a result into view where it lies below its form. @param {Element} result @returns {void} */
export function reveal(result) {
  if (result.getBoundingClientRect().top > innerHeight * 0.8) result.scrollIntoView({ block: "start" });
}
