// @ts-check
// Keeps the service's token for this tab, and asks for it.
import { byId } from "./dom.js";

const dialog = byId("token-dialog", HTMLDialogElement), input = byId("token", HTMLInputElement);
const reminder = byId("token-needed", HTMLElement);

/** @type {(() => void)[]} The calls that wait for the token. */
const waiting = [];

/** @returns {string | null} */
export const token = () => sessionStorage.getItem("token");

/** @returns {void} */
function openDialog() {
  byId("token-refused", HTMLElement).hidden = token() === null;
  input.value = dialog.returnValue = "";
  dialog.showModal();
}

/** Waits until a token is entered. If the dialog is cancelled, a banner offers it again. @returns {Promise<void>} */
export function askForToken() {
  if (waiting.length === 0) openDialog();
  return new Promise((resolve) => waiting.push(resolve));
}

dialog.addEventListener("close", () => {
  reminder.hidden = dialog.returnValue !== "";
  if (!dialog.returnValue) return;
  sessionStorage.setItem("token", input.value.trim());
  for (const resume of waiting.splice(0)) resume();
});
reminder.querySelector("button")?.addEventListener("click", openDialog);
