// Connects the parts of the page, and has the gateway check the work after each edit.

/** @import { Inspection } from "./types.js" */

import { byId, setUpTabs } from "./dom.js";
import { keepSetting, setting } from "./drafts.js";
import { onChange, readWork } from "./form.js";
import { call, reason } from "./gateway.js";
import { clearRun, markOutdatedRun, runOrStop } from "./run.js";
import { show, showUnchecked } from "./views.js";
import { refresh, save, servedName, setUpWorkspace } from "./workspace.js";

const TYPING_PAUSE_MS = 150;

let inspecting = new AbortController();

function fields() {
  return { ...readWork(), served: servedName(), model: byId("model").value };
}

/** @param {unknown} error */
function showFailure(error) {
  showUnchecked();
  byId("failure-reason").textContent = reason(error);
  byId("failure").hidden = false;
}

/** @param {AbortSignal} signal */
async function inspect(signal) {
  /** @type {Inspection} */
  const inspection = await (await call("inspect", { fields: fields(), signal })).json();
  signal.throwIfAborted();
  byId("failure").hidden = true;
  show(inspection);
}

function inspectAfterPause() {
  inspecting.abort();
  inspecting = new AbortController();
  const { signal } = inspecting;
  setTimeout(() => inspect(signal).catch((error) => signal.aborted || showFailure(error)), TYPING_PAUSE_MS);
}

function reload() {
  refresh().then(inspectAfterPause, showFailure);
}

/** @param {KeyboardEvent} event */
function followShortcut(event) {
  const isCommand = event.ctrlKey || event.metaKey;
  const action = isCommand && { Enter: () => runOrStop(fields()), s: save }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

byId("model").value = setting("model");
byId("model").onchange = () => keepSetting("model", byId("model").value);
byId("run").onclick = () => runOrStop(fields());
byId("key").onchange = byId("retry").onclick = reload;
document.onkeydown = followShortcut;
onChange(inspectAfterPause);
onChange(() => markOutdatedRun(fields()));
setUpTabs();
setUpWorkspace({ onOpen: clearRun, reload });
reload();
