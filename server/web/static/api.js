// @ts-check
// Calls the public API. Paths are relative, so that the page works under any prefix.
import { askForToken, token } from "./token.js";
import { byId } from "./dom.js";

/**
 * @typedef {object} Call
 * @property {string} method
 * @property {string} path With its query string, and no leading slash.
 * @property {string} [type] The body's content type.
 * @property {string | Blob} [body]
 * @property {string} [file] The name of the file that holds the body.
 * @property {number} [timeout] The seconds of computing that it asks for.
 */

/** A call that the service answered with a problem. */
export class Refusal extends Error {
  /** @param {string} detail @param {number} status */
  constructor(detail, status) {
    super(detail);
    this.status = status;
  }
}

const patienceMilliseconds = 3000;

/** @param {number} milliseconds @returns {Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {boolean} silent @returns {void} */
function showSilence(silent) {
  byId("silence", HTMLElement).hidden = !silent;
}

/**
 * Tells a hung service from slow work: while a reply is awaited, it asks whether
 * the service is alive.
 * @param {AbortSignal} answered @returns {Promise<void>}
 */
async function watchForSilence(answered) {
  for (await pause(patienceMilliseconds); !answered.aborted; await pause(patienceMilliseconds)) {
    const alive = await fetch("healthz", { signal: AbortSignal.timeout(patienceMilliseconds) }).then((reply) => reply.ok, () => false);
    if (!answered.aborted) showSilence(!alive);
  }
}

/** @param {string} path @returns {Call} */
export const get = (path) => ({ method: "GET", path });

/** @param {string} method @param {string} path @param {object} settings @returns {Call} */
export const withJSON = (method, path, settings) => ({ method, path, type: "application/json", body: JSON.stringify(settings) });

/**
 * Returns the reply's JSON, or throws a Refusal with the problem's detail.
 * @param {Call} call @param {AbortSignal} [signal] @param {Record<string, string>} [extra] Headers.
 * @returns {Promise<any>}
 */
export async function send(call, signal, extra = {}) {
  const headers = { ...extra }, answered = new AbortController();
  if (call.type) headers["Content-Type"] = call.type;
  if (token()) headers.Authorization = `Bearer ${token()}`;
  watchForSilence(answered.signal);
  const reply = await fetch(call.path, { method: call.method, body: call.body, headers, signal }).catch((cause) => {
    if (signal?.aborted) throw cause;
    showSilence(true);
    throw new Error("The service cannot be reached.");
  }).finally(() => answered.abort());
  // A proxy answers for a service that is down, and not in JSON.
  const fromService = reply.headers.get("Content-Type")?.includes("json");
  showSilence(!fromService && reply.status >= 500);
  if (reply.status === 401) {
    await askForToken();
    return send(call, signal, extra);
  }
  if (!fromService) throw new Refusal(`A proxy answered ${reply.status} ${reply.statusText}.`, reply.status);
  const content = await reply.json();
  if (!reply.ok) throw new Refusal(content.detail, reply.status);
  return content;
}

/**
 * Starts a call as a job and returns its id. It cannot be aborted, since a job
 * whose id never arrived could not be cancelled.
 * @param {Call} call @returns {Promise<string>}
 */
export const startJob = async (call) => (await send(call, undefined, { Prefer: "respond-async" })).id;

/**
 * Waits for a job's result. The signal cancels the job. A job outlives a restart
 * of the service, so an outage is waited out.
 * @param {string} id @param {AbortSignal} signal @param {(done: number) => void} report @returns {Promise<any>}
 */
export async function awaitJob(id, signal, report) {
  const path = `jobs/${encodeURIComponent(id)}`;
  for (let wait = 20; !signal.aborted; wait = Math.min(1.5 * wait, 500)) {
    await pause(wait);
    const job = await send(get(path), signal).catch((error) => {
      if (error instanceof Refusal && error.status < 500) throw error;
    });
    if (job?.state === "done") return job.result;
    if (job?.state === "failed" || job?.state === "cancelled") throw new Error(job.error?.detail ?? "The job was cancelled.");
    if (job) report(job.progress);
  }
  await send({ method: "DELETE", path });
  throw signal.reason;
}
