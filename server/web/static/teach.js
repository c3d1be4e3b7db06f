// @ts-check
// The Teach view: makes a stream for the table, if need be, and plays its rows.
import { Refusal, get, send, withJSON } from "./api.js";
import { form, ignoredColumns, labelColumn, post, setting, tableReady } from "./table.js";
import { runWork } from "./work.js";

/** The settings of a new stream that can learn the table. @returns {object} */
function streamSettings() {
  const label = labelColumn();
  if (!label) throw new Error("label: choose the column to forecast.");
  if (!label.levels || label.levels.length !== label.level_count) throw new Error(`label: ${label.name} has too many values to be the classes.`);
  const categorical = setting("categorical").match(/`[^`]*`|[^,\s][^,]*/g) ?? [];
  return { classes: label.levels, ignore: ignoredColumns(), categorical, fold_case: JSON.parse(setting("fold_case") || "null") ?? undefined };
}

/** @returns {Promise<void>} */
export const teach = () => runWork("teach", form, async (signal) => {
  await tableReady();
  const name = setting("stream"), path = `streams/${encodeURIComponent(name)}`;
  if (!name) throw new Error("stream: give it a name.");
  const call = post("predict", ["label", "count"], [["stream", name]]);
  const isNew = await send(get(path), signal).then(() => false, (error) => {
    if (error instanceof Refusal && error.status === 404) return true;
    throw error;
  });
  if (isNew) {
    const settings = streamSettings();
    // A stream takes rows in any order, so a throwaway forecaster first checks that they are not sorted by label.
    await send(post("predict", ["label", "count"], [["terms", ""]]), signal);
    await send(withJSON("PUT", path, settings), signal);
  }
  await send(call, signal);
  location.hash = path;
});
