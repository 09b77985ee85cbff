// Connects the editors and the form to the gateway.

/** @import { Attempt, Example, Inspection } from "./types.js" */

import { byId, make, setUpTabs } from "./dom.js";
import { createEditor } from "./editor.js";
import { showAttempt } from "./timeline.js";
import { show } from "./views.js";

const TYPING_PAUSE_MS = 150;

const contract = createEditor(byId("contract"), "Contract", changed);
const reply = createEditor(byId("reply"), "Reply", changed);
/** @type {Example[]} */
let examples = [];
/** @type {Example | undefined} */
let opened;
let inspecting = new AbortController();
/** @type {AbortController | undefined} */
let running;

/**
 * @param {string} route
 * @param {AbortSignal} [signal] Given for the routes that are sent the page's fields.
 */
async function call(route, signal) {
  const key = byId("key").value;
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const post = signal && { signal, method: "POST", body: JSON.stringify(fields()) };
  const response = await fetch(`playground/${route}`, { headers, ...post });
  if (response.ok) return response;
  if (response.status !== 401) throw new Error((await response.json()).error.message);
  byId("key-field").hidden = false;
  throw new Error("Enter the gateway's key above.");
}

function fields() {
  const [params, provider, prompt, model] = ["params", "provider", "question", "model"].map((id) => byId(id).value);
  return { contract: contract.text(), reply: reply.text(), served: opened?.served, params, provider, prompt, model };
}

/** @param {unknown} error */
function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
function showFailure(error) {
  show({ problems: [], warnings: [] }, contract, reply);
  Object.assign(byId("contract-state"), { textContent: "not checked", className: "state quiet" });
  byId("report").replaceChildren(make("div.bad", reason(error)));
}

function changed() {
  inspecting.abort();
  const { signal } = (inspecting = new AbortController());
  setTimeout(() => void inspect(signal).catch((error) => signal.aborted || showFailure(error)), TYPING_PAUSE_MS);
}

/** @param {AbortSignal} signal */
async function inspect(signal) {
  /** @type {Inspection} */
  const inspection = await (await call("inspect", signal)).json();
  signal.throwIfAborted();
  show(inspection, contract, reply);
  if (byId("provider").children.length === 1) {
    byId("provider").append(...(inspection.enforcement?.providers ?? []).map((name) => make("option", name)));
  }
}

/** Edits stay with the example that they were made in. */
function open() {
  if (opened) Object.assign(opened, fields());
  opened = examples[Number(byId("example").value)];
  if (!opened) return;
  [byId("params").value, byId("question").value] = [opened.params, opened.prompt];
  contract.set(opened.contract);
  reply.set(opened.reply);
}

async function start() {
  if (opened) return changed();
  /** @type {{ model: string, examples: Example[] }} */
  const listed = await (await call("examples")).json();
  examples = listed.examples;
  byId("example").replaceChildren(...examples.map(({ name }, place) => new Option(name, String(place))));
  if (listed.model !== "*") Object.assign(byId("model"), { value: listed.model, placeholder: "", readOnly: true });
  open();
}

/** @param {AbortSignal} signal */
async function run(signal) {
  const waiting = make("li.quiet", "Waiting for the model…");
  byId("timeline").replaceChildren(waiting);
  /** @type {(shape: string, text: string) => void} */
  const end = (shape, text) => waiting.replaceWith(make(shape, make("strong", text)));
  try {
    const reader = (await call("run", signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
    /** @type {Attempt[]} */
    const attempts = [];
    for (let rest = "", piece; (piece = (await reader?.read())?.value) !== undefined; ) {
      const lines = (rest + piece).split("\n");
      rest = lines.pop() ?? "";
      for (const event of lines.map((line) => JSON.parse(line))) {
        if (event.done) return event.error ? end("li.bad", event.error) : waiting.remove();
        waiting.before(showAttempt(event, attempts));
        attempts.push(event);
      }
    }
    end("li.bad", "The connection was lost.");
  } catch (error) {
    end("li.bad", signal.aborted ? "Stopped." : reason(error));
  }
}

byId("ask").onsubmit = async (event) => {
  event.preventDefault();
  if (running) return running.abort();
  [running, byId("run").textContent] = [new AbortController(), "Stop"];
  await run(running.signal);
  [running, byId("run").textContent] = [undefined, "Run"];
};
document.onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) byId("run").click();
};
byId("example").onchange = open;
byId("params").oninput = byId("provider").onchange = changed;
byId("key").onchange = () => start().catch(showFailure);
setUpTabs();
start().catch(showFailure);
