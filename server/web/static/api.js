// @ts-check
// Calls the public API, asking for the token when it is needed.
import { button, byId, folded, html } from "./dom.js";

/**
 * @typedef {object} Call
 * @property {string} method
 * @property {string} path With its query string.
 * @property {string} [type] The body's content type.
 * @property {string} [body]
 * @property {string} [file] The name of a file that holds the body.
 */

const dialog = byId("token-dialog", HTMLDialogElement);
/** @type {Promise<void> | undefined} */
let asking;

/** @returns {string | null} */
const token = () => sessionStorage.getItem("token");

/** Calls that are refused together share one question. @returns {Promise<void>} */
function askForToken() {
  const input = byId("token", HTMLInputElement);
  return (asking ??= new Promise((resolve, reject) => {
    byId("token-refused", HTMLElement).hidden = token() === null;
    input.value = dialog.returnValue = "";
    dialog.showModal();
    dialog.addEventListener("close", () => {
      asking = undefined;
      if (!dialog.returnValue) return reject(new Error("This needs the service's token.", { cause: "token" }));
      sessionStorage.setItem("token", input.value.trim());
      resolve();
    }, { once: true });
  }));
}

/** @param {string} path @returns {Call} */
export const get = (path) => ({ method: "GET", path });

/**
 * Returns the reply's JSON, or throws the problem's detail.
 * @param {Call} call @param {AbortSignal} [signal] @param {Record<string, string>} [extra] Headers.
 * @returns {Promise<any>}
 */
export async function send(call, signal, extra = {}) {
  const headers = { ...extra };
  if (call.type) headers["Content-Type"] = call.type;
  if (token()) headers.Authorization = `Bearer ${token()}`;
  const reply = await fetch(call.path, { method: call.method, body: call.body, headers, signal }).catch((cause) => {
    throw signal?.aborted ? cause : new Error("The service cannot be reached.");
  });
  if (reply.status === 401) {
    await askForToken();
    return send(call, signal, extra);
  }
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

/** @param {number} milliseconds @returns {Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Runs a call as a job, which the signal cancels.
 * @param {Call} call @param {AbortSignal} signal @param {(done: number) => void} report @returns {Promise<any>}
 */
export async function runJob(call, signal, report) {
  // The submission is not aborted: a job whose id never arrived could not be cancelled.
  let job = await send(call, undefined, { Prefer: "respond-async" });
  const path = `/jobs/${encodeURIComponent(job.id)}`;
  for (let wait = 20; job.state === "queued" || job.state === "running"; wait = Math.min(1.5 * wait, 400)) {
    await pause(wait);
    job = await send({ method: signal.aborted ? "DELETE" : "GET", path });
    report(job.progress);
  }
  signal.throwIfAborted();
  if (job.state !== "done") throw new Error(job.error?.detail ?? "The job was cancelled.");
  return job.result;
}

/** One word for a POSIX shell. @param {string} text @returns {string} */
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** The shell command that makes a call. @param {Call} call @returns {string} */
export function curl(call) {
  // A control character could act on the terminal that the command is pasted into.
  const pasteable = (/** @type {string} */ text) => text.length <= 4000 && !/[^\P{Cc}\n]/u.test(text);
  const words = ["curl"];
  let pipe = "";
  if (call.method === "PUT") words.push("-X PUT");
  if (token()) words.push(`-H "Authorization: Bearer $REGRETD_TOKEN"`);
  if (call.type && call.body !== undefined) {
    words.push(`-H ${quote(`Content-Type: ${call.type}`)}`);
    if (!call.file && pasteable(call.body)) {
      pipe = `printf %s ${quote(call.body)} |\n`;
      words.push("--data-binary @-");
    } else {
      words.push(`--data-binary ${quote(`@./${call.file && pasteable(call.file) ? call.file : "table.csv"}`)}`);
    }
  }
  return `${pipe}${words.join(" ")} ${quote(location.origin + call.path)}`;
}

/** @param {Call} call @returns {HTMLElement} */
export function curlBox(call) {
  const command = html("pre", { tabindex: 0, class: "curl" }, curl(call));
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(command);
    // Browsers offer the clipboard only on loopback or HTTPS. Elsewhere the text is left selected.
    navigator.clipboard?.writeText(command.textContent ?? "").then(() => (copy.textContent = "Copied"));
  });
  return folded("The same with curl", command, copy);
}
