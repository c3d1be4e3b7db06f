// @ts-check
// Writes a call as a shell command that runs as copied.
import { button, folded, hint, html } from "./dom.js";
import { token } from "./token.js";

/** @typedef {import("./api.js").Call} Call */

// Work that may take longer than this must be asked for as a job.
const longestWaitSeconds = 60;

/** One word for a POSIX shell. @param {string} text @returns {string} */
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A control character, even a tab, could act on the terminal that it is pasted into. @param {string} text @returns {boolean} */
const pasteable = (text) => !/[^\P{Cc}\n]/u.test(text);

/** The start of a pipeline that prints a text. @param {string} text @returns {string} */
function printing(text) {
  if (pasteable(text)) return `printf %s ${quote(text)} |\n`;
  const bytes = Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
  return `printf %s '${btoa(bytes).replace(/.{76}/g, "$&\n")}' | base64 -d |\n`;
}

/** @param {string} path @returns {string} */
const address = (path) => quote(new URL(path, document.baseURI).href);

/** @param {Call} call @returns {string} */
function command(call) {
  const curl = token() ? `curl -sS -H "Authorization: Bearer $REGRETD_TOKEN"` : "curl -sS";
  const words = [typeof call.body === "string" ? printing(call.body) + curl : curl];
  if (call.type) {
    const source = call.file ? `@./${call.file.replace(/\p{Cc}/gu, "")}` : "@-";
    words.push(`-H ${quote(`Content-Type: ${call.type}`)} --data-binary ${quote(source)}`);
  }
  words.push(address(call.path));
  if ((call.timeout ?? 0) <= longestWaitSeconds) return words.join(" ");
  return [
    `job=$(${words.join(" ")} -H 'Prefer: respond-async' |\nsed 's/.*"id":"\\([^"]*\\)".*/\\1/')`,
    `while reply=$(${curl} ${address("jobs/")}"$job") &&`,
    `  printf %s "$reply" | grep -Eq '"state":"(queued|running)"'; do sleep 1; done`,
    `printf '%s\\n' "$reply"`,
  ].join("\n");
}

/** @param {Call} call @returns {HTMLElement} */
export function curlBox(call) {
  const text = html("pre", { tabindex: 0, class: "curl" });
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(text);
    // Browsers offer the clipboard only on loopback or HTTPS. Elsewhere the text is left selected.
    navigator.clipboard?.writeText(text.textContent ?? "").then(() => (copy.textContent = "Copied"));
  });
  const box = folded("The same with curl", text, html("div", { class: "row" }, copy,
    !!call.file && hint(`Run it in the folder that holds ${call.file}.`), !!token() && hint("It reads the token from REGRETD_TOKEN.")));
  // A pasted table may be long, so the command is written only when it is wanted.
  box.addEventListener("toggle", () => (text.textContent = command(call)), { once: true });
  return box;
}
