// @ts-check
// Builds the page's elements. Strings always become text, never markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children @returns {E}
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  show(element, ...children);
  return element;
}

/** Replaces an element's children. @param {Element} parent @param {Child[]} children @returns {void} */
export function show(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {HTMLElement} */
export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {SVGElement} */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} E
 * @param {string} id @param {new () => E} kind @returns {E}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return element;
}

/** @param {string} label @param {() => void} action @returns {HTMLElement} */
export function button(label, action) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {Child[]} children @returns {HTMLElement} */
export const card = (...children) => html("div", { class: "card" }, ...children);

/** @param {string} text @returns {HTMLElement} */
export const hint = (text) => html("p", { class: "hint" }, text);

/** @param {string} summary @param {Child[]} children @returns {HTMLElement} */
export const folded = (summary, ...children) => html("details", {}, html("summary", {}, summary), ...children);

/** @param {string} text @param {boolean} good @returns {HTMLElement} */
export const badge = (text, good) => html("span", { class: good ? "badge" : "badge warning" }, text);

/** @param {Record<string, string | number | undefined>} values @returns {HTMLElement} */
export const facts = (values) =>
  html("dl", {}, ...Object.entries(values).map(([name, value]) =>
    value !== undefined && html("div", {}, html("dt", {}, name), html("dd", {}, value.toLocaleString("en")))));

/** @param {string[]} heads @param {string[][]} rows @returns {HTMLElement} */
export const table = (heads, rows) =>
  html("div", { class: "scroll", tabindex: 0 }, html("table", {},
    html("tr", {}, ...heads.map((head) => html("th", { scope: "col" }, head))),
    ...rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))))));

/** A number to a few significant digits. @param {number} value @param {number} [digits] @returns {string} */
export function brief(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return value.toExponential(1);
  return value.toLocaleString("en", size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

/** @param {number | string[]} classes @param {number} index @returns {string} */
export const className = (classes, index) => (typeof classes === "number" ? `class ${index}` : String(classes[index]));

/**
 * A value with the digits that its error supports, and the error rounded up.
 * @param {number} value @param {number} error @returns {[string, string]}
 */
export function measured(value, error) {
  const decimals = Math.min(Math.max(-Math.floor(Math.log10(error / 3)), 0), 9);
  const roundedUp = Math.ceil(error * 10 ** decimals) / 10 ** decimals;
  return [value.toFixed(decimals), `± ${decimals > 5 ? roundedUp.toExponential(1).replace(".0e", "e") : roundedUp.toFixed(decimals)}`];
}
