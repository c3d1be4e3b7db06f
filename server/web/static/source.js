// @ts-check
// The table's bytes: pasted text, or a file, which the service reads as it is.
import { brief, byId, button, html, show } from "./dom.js";

const area = byId("table", HTMLTextAreaElement), picker = byId("file", HTMLInputElement);
const charset = byId("charset", HTMLSelectElement), opened = byId("opened", HTMLElement);
const invitation = area.placeholder;
const workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const previewBytes = 2000;

/** @type {File | undefined} */
let file;

/** @returns {boolean} */
export const hasTable = () => file !== undefined || area.value.trim() !== "";

/** @param {File} candidate @returns {boolean} */
const isWorkbook = ({ name }) => /\.xls[xm]$/i.test(name);

/** @returns {{type: string, body: string | Blob, file?: string}} */
export function tableBody() {
  if (!file) return { type: "text/csv", body: area.value };
  const type = isWorkbook(file) ? workbookType : `text/csv${charset.value && `; charset=${charset.value}`}`;
  return { type, body: file, file: file.name };
}

/** @returns {void} */
function closeFile() {
  file = undefined;
  area.placeholder = invitation;
  show(opened);
}

/** Replaces the table, as if it had been typed. @param {string} text @returns {void} */
export function paste(text) {
  area.value = text;
  area.dispatchEvent(new Event("input", { bubbles: true }));
}

/** A file of any size leaves the box free: typing there replaces it. @param {File | undefined} chosen @returns {Promise<void>} */
async function openFile(chosen) {
  if (!chosen) return;
  const preview = isWorkbook(chosen) ? "A workbook. Paste here to use another table." : await chosen.slice(0, previewBytes).text();
  paste("");
  file = chosen;
  area.placeholder = preview;
  show(opened, html("span", {}, `${chosen.name}, ${brief(Math.ceil(chosen.size / 1000))} kB`), button("Close", () => paste("")));
}

area.addEventListener("input", closeFile);
for (const type of ["dragover", "dragleave", "drop"]) {
  area.form?.addEventListener(type, (event) => {
    if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    area.classList.toggle("dropping", type === "dragover");
    if (type === "drop") openFile(event.dataTransfer.files[0]);
  });
}
byId("open", HTMLElement).addEventListener("click", () => picker.click());
picker.addEventListener("change", () => openFile(picker.files?.[0]).then(() => (picker.value = "")));
