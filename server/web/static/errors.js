// @ts-check
// Puts an error beside the input that caused it.
import { html } from "./dom.js";

/** @param {HTMLFormElement} form @returns {void} */
export function clearErrors(form) {
  form.querySelectorAll(".error").forEach((error) => error.remove());
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

/** @type {Record<string, string>} The input that carries a setting of another name. */
const inputs = { term: "formula", terms: "formula", candidates: "candidate" };

/**
 * The input that a message is about. The service names a setting before its
 * fault, or in the remedy as in "set skip=1". Anything else is about the table.
 * @param {HTMLFormElement} form @param {string} message @returns {Element | undefined}
 */
function culprit(form, message) {
  const faulty = message.match(/^(?:field |query parameter )?([a-z_]+)(?::| is | must | names | has | lists | ×)/)?.[1] ?? "";
  const remedy = message.match(/\b([a-z_]+)=/)?.[1] ?? "";
  return [inputs[faulty] ?? faulty, remedy, "table"].map((name) => form.elements.namedItem(name))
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
