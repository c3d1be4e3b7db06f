// @ts-check
// The table form that several views share: its columns, their roles, and the
// calls that send it. The service does all the reading.
import { send } from "./api.js";
import { byId, folded, hint, html, show, table } from "./dom.js";
import { clearErrors, showError } from "./errors.js";
import { hasTable, paste, tableBody } from "./source.js";
import { recall, remember } from "./work.js";

/** @typedef {import("./api.js").Call} Call */
/** @typedef {{name: string, role: string, kind?: string, levels?: string[], level_count?: number, missing?: number, note?: string}} Column */
/** @typedef {{label: string, count: string, trials: string, ignore: string[]}} Roles */

export const form = byId("table-form", HTMLFormElement);
const chips = byId("terms", HTMLElement), question = byId("roles-question", HTMLElement);
const choices = { label: byId("label", HTMLSelectElement), count: byId("count", HTMLSelectElement), trials: byId("trials", HTMLSelectElement) };

/** The settings that decide what the columns are. */
const layout = ["delimiter", "decimal", "skip", "na", "sheet"];
const typingMilliseconds = 400;

/** @type {Column[]} */
let columns = [];
/** @type {Set<string>} */
let ignored = new Set();
/** The last reading of the columns, which is undefined when the table has changed since. @type {Promise<void> | undefined} */
let columnsRead;
let reading = new AbortController(), typing = 0;

/** @param {string} name @returns {string} */
export const setting = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)).value.trim();

/** A name as it is written in a list or a formula. @param {string} name @returns {string} */
const quoted = (name) => (/^\p{L}[\p{L}\p{N}_]*$/u.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);

/** @returns {Column[]} */
const freeColumns = () => columns.filter(({ name }) => Object.values(choices).every(({ value }) => value !== name));

/** @returns {string[]} */
export const ignoredColumns = () => freeColumns().map(({ name }) => name).filter((name) => ignored.has(name));

/** @returns {Column | undefined} */
export const labelColumn = () => columns.find(({ name }) => name === choices.label.value);

/** @param {string} route @param {string[]} names The form's settings to send. @param {string[][]} extra @returns {Call} */
export function post(route, names, extra) {
  const pairs = [...[...layout, ...names].filter(setting).map((name) => [name, setting(name)]), ...extra];
  const query = new URLSearchParams(pairs).toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  return { method: "POST", path: query ? `${route}?${query}` : route, ...tableBody() };
}

/**
 * The call that sends the table with its roles. Columns that are not ticked go in
 * `ignore`, since naming the others in `terms` would exempt them from checks.
 * @param {string} route @param {string[]} names @param {string[][]} [extra] @returns {Call}
 */
export function tableCall(route, names, extra = []) {
  const formula = names.includes("formula") ? setting("formula") : "";
  const outcome = setting("trials") ? [["successes", setting("label")], ["trials", setting("trials")]] : [["label", setting("label")], ["count", setting("count")]];
  // A formula's left side names the label.
  const roles = outcome.filter(([role, name]) => name && (role === "count" || !/^[^~]+~/.test(formula)));
  const given = [["formula", formula && !formula.includes("~") ? `~ ${formula}` : formula], ["ignore", ignoredColumns().map(quoted).join()]];
  const call = post(route, ["classes", "categorical", "missing", "fold_case", "timeout", ...names.filter((name) => name !== "formula")],
    [...roles, ...given.filter(([, value]) => value), ...extra]);
  return { ...call, timeout: Number(setting("timeout")) };
}

/** Waits for the table's columns, and throws unless their roles are confirmed. @returns {Promise<void>} */
export async function tableReady() {
  if (!hasTable()) throw new Error("Paste a table, open a file or load an example.");
  await (columnsRead ?? readColumns());
  if (question.hidden) return;
  question.querySelector("button")?.focus();
  throw new Error("roles: check the label and the count, then confirm them.");
}

/** @returns {Roles} */
const roles = () => ({ label: choices.label.value, count: choices.count.value, trials: choices.trials.value, ignore: [...ignored] });

/** @returns {void} */
function showTerms() {
  show(chips, ...freeColumns().map(({ name, note }) => {
    const box = html("input", ignored.has(name) ? { type: "checkbox" } : { type: "checkbox", checked: "" });
    box.addEventListener("input", () => ignored.delete(name) || ignored.add(name));
    return html("label", note ? { title: note } : {}, box, name);
  }), freeColumns().length === 0 && hint("The columns appear here."));
}

/** @param {Column[]} found @param {Partial<Roles>} chosen @returns {void} */
function showColumns(found, chosen) {
  columns = found;
  ignored = new Set(chosen.ignore);
  for (const [role, select] of Object.entries(choices)) {
    show(select, select.options[0], ...columns.map(({ name }) => html("option", { value: name }, name)));
    select.value = chosen[/** @type {keyof typeof choices} */ (role)] ?? "";
  }
  showTerms();
}

/** Suggests roles for a new set of columns. An edit that keeps the columns keeps their roles. @returns {Promise<void>} */
function readColumns() {
  clearTimeout(typing);
  const { signal } = (reading = new AbortController());
  return (columnsRead = send(post("columns", [], []), signal).then((/** @type {{columns: Column[], suggested: Partial<Roles>}} */ reply) => {
    const found = reply.columns.filter(({ role }) => role !== "index");
    const same = found.length === columns.length && found.every(({ name }, i) => name === columns[i].name);
    showColumns(found, same ? roles() : reply.suggested);
    question.hidden &&= same;
    save();
  }));
}

/** @returns {void} */
function save() {
  remember("columns", { columns, roles: roles(), confirmed: question.hidden });
}

/** @returns {void} */
function confirmRoles() {
  question.hidden = true;
  clearErrors(form);
  save();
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

form.addEventListener("input", ({ target }) => {
  const { name } = /** @type {HTMLInputElement} */ (target);
  if (name in choices) showTerms();
  save();
  if (!["table", "charset", ...layout].includes(name)) return;
  reading.abort();
  columnsRead = undefined;
  clearErrors(form);
  clearTimeout(typing);
  typing = setTimeout(() => hasTable() && readColumns().catch((error) => error.name === "AbortError" || showError(form, error)), typingMilliseconds);
});
question.querySelector("button")?.addEventListener("click", confirmRoles);
for (const example of /** @type {NodeListOf<HTMLElement>} */ (form.querySelectorAll("[data-example]"))) {
  example.addEventListener("click", async () => {
    const text = await (await fetch(`static/examples/${example.dataset.example}.csv`)).text();
    form.reset();
    columns = [];
    paste(text);
    await readColumns().then(confirmRoles);
    form.requestSubmit();
  });
}

const saved = recall("columns");
if (saved) {
  showColumns(saved.columns, saved.roles);
  question.hidden = saved.confirmed;
}
