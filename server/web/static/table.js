// @ts-check
// The table that the Regret and Select views share. The service does all the reading.
import { send } from "./api.js";
import { byId, folded, hint, html, show, table } from "./dom.js";
import { clearErrors, showError } from "./work.js";

/** @typedef {{name: string, role: string, kind?: string, levels?: string[], level_count?: number, missing?: number, note?: string}} Column */

export const form = byId("table-form", HTMLFormElement);
const area = byId("table", HTMLTextAreaElement), picker = byId("file", HTMLInputElement);
const label = byId("label", HTMLSelectElement), count = byId("count", HTMLSelectElement);
const charset = byId("charset", HTMLSelectElement), chips = byId("terms", HTMLElement);

// A text area is too slow for more than this, and shows only the start.
const shownCharacters = 200_000;

/** @type {{file?: File, text: string}} */
let source = { text: "" };
/** @type {string[]} */
let columns = [];
/** @type {Set<string>} */
const leftOut = new Set();
let reading = new AbortController(), columnsRead = Promise.resolve(), typing = 0;

/** @param {string} name @returns {string} */
export const setting = (name) => String(new FormData(form).get(name) ?? "").trim();

/** @returns {string[]} */
const freeColumns = () => columns.filter((name) => name !== label.value && name !== count.value);

/** @returns {{used: string[], unused: string[]}} */
export const chosenColumns = () => ({ used: freeColumns().filter((name) => !leftOut.has(name)), unused: freeColumns().filter((name) => leftOut.has(name)) });

/** @param {string} text @returns {string[]} */
export const splitList = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

/** @param {string} route @param {string[]} names The settings to send. @param {string[][]} extra @returns {import("./api.js").Call} */
function post(route, names, extra) {
  const pairs = [...names.filter((name) => setting(name)).map((name) => [name, setting(name)]), ...extra];
  const query = new URLSearchParams(pairs).toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  // The page holds the text as UTF-8, so a command can name the file only if that is too.
  const file = charset.value === "utf-8" ? source.file?.name : undefined;
  return { method: "POST", path: query ? `${route}?${query}` : route, type: "text/csv", body: source.text, file };
}

/** @param {string} route @param {string[]} names @param {string[][]} extra @returns {import("./api.js").Call} */
export const tableCall = (route, names, extra) =>
  post(route, ["label", "count", "classes", "categorical", "missing", "fold_case", "delimiter", "decimal", ...names], extra);

/** Waits until the columns on show are those of the table. @returns {Promise<void>} */
export async function tableReady() {
  if (typing) readColumns();
  await columnsRead;
  if (!source.text.trim()) throw new Error("Paste a table, open a file or load an example.");
}

/** @returns {void} */
function showTerms() {
  show(chips, ...freeColumns().map((name) => {
    const box = html("input", leftOut.has(name) ? { type: "checkbox" } : { type: "checkbox", checked: "" });
    box.addEventListener("change", () => leftOut.delete(name) || leftOut.add(name));
    return html("label", {}, box, name);
  }), freeColumns().length === 0 && hint("The columns appear here."));
}

/** @param {HTMLSelectElement} select @param {string} wanted @returns {void} */
function offerColumns(select, wanted) {
  show(select, select.options[0], ...columns.map((name) => html("option", { value: name }, name)));
  select.value = columns.includes(wanted) ? wanted : "";
}

/** Asks for the model with no terms, whose reply names every column. @param {DOMStringMap} [roles] @returns {void} */
function readColumns(roles = {}) {
  clearTimeout(typing);
  typing = 0;
  reading.abort();
  const { signal } = (reading = new AbortController());
  clearErrors(form);
  if (!source.text.trim()) return;
  columnsRead = send(post("/regret", ["delimiter", "decimal"], [["terms", ""]]), signal).then((/** @type {{columns: Column[]}} */ reply) => {
    columns = reply.columns.filter(({ role }) => role !== "index").map(({ name }) => name);
    offerColumns(label, roles.label ?? label.value);
    offerColumns(count, roles.count ?? count.value);
    showTerms();
  }).catch((error) => void (signal.aborted || showError(form, error)));
}

/** @param {string} text @param {File} [file] @param {DOMStringMap} [roles] @returns {void} */
function load(text, file, roles) {
  source = { text, file };
  area.readOnly = text.length > shownCharacters;
  area.value = area.readOnly ? `${text.slice(0, shownCharacters / 10)}…` : text;
  leftOut.clear();
  readColumns(roles);
}

/** @param {File | undefined} file @returns {Promise<void>} */
async function open(file) {
  if (!file) return;
  try {
    load(new TextDecoder(charset.value, { fatal: true }).decode(await file.arrayBuffer()), file);
  } catch {
    load("", file);
    showError(form, `charset: ${file.name} is not ${charset.value} text. Choose its charset, or save it as CSV UTF-8.`);
  }
}

/** How the service read the table. @param {{columns?: Column[], notes?: string[], dropped?: number, snapped?: string[]}} reply @returns {HTMLElement} */
export function howRead({ columns = [], notes = [], dropped, snapped = [] }) {
  const remarks = [...notes, ...snapped, ...(dropped ? [`${dropped} rows with missing values were dropped.`] : [])];
  const rows = columns.map(({ name, role, kind = "", levels = [], level_count = 0, missing, note }) =>
    [name, role, kind, [levels.join(", ") + (level_count > levels.length ? ", …" : ""), missing && `${missing} missing`, note].filter(Boolean).join("; ")]);
  const details = folded("How the table was read", table(["column", "role", "kind", "values"], rows), ...remarks.map(hint));
  details.toggleAttribute("open", remarks.length > 0 || columns.some(({ note }) => note));
  return details;
}

area.addEventListener("input", () => {
  source = { text: area.value };
  clearTimeout(typing);
  typing = setTimeout(readColumns, 400);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  form.addEventListener(type, (event) => {
    if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    area.classList.toggle("dropping", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}
byId("open", HTMLElement).addEventListener("click", () => picker.click());
picker.addEventListener("change", () => open(picker.files?.[0]).then(() => (picker.value = "")));
charset.addEventListener("change", () => open(source.file));
for (const select of [label, count]) select.addEventListener("change", showTerms);
for (const id of ["delimiter", "decimal"]) byId(id, HTMLElement).addEventListener("change", () => readColumns());
for (const example of /** @type {NodeListOf<HTMLElement>} */ (form.querySelectorAll("[data-example]"))) {
  example.addEventListener("click", async () => {
    const text = await (await fetch(`/static/examples/${example.dataset.example}.csv`)).text();
    form.reset();
    load(text, undefined, example.dataset);
    form.requestSubmit();
  });
}
