// Connects the editors and the form to the gateway.

/** @import { Attempt, Example, Inspection } from "./types.js" */

import { byId, make, setUpTabs } from "./dom.js";
import { createEditor } from "./editor.js";
import { showAttempt } from "./timeline.js";
import { show } from "./views.js";

const TYPING_PAUSE_MS = 150;

const contract = createEditor(byId("contract"), "Contract", changed);
const reply = createEditor(byId("reply"), "Reply", changed);
/** @type {Example | undefined} As it was when it was opened. */
let opened;
/** @type {Map<string, Partial<Example>>} What was edited in each example, by its name. */
const edits = new Map();
/** @type {string | undefined} What the run in the timeline was made from. */
let ranWith;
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
  return {
    contract: contract.text(),
    reply: reply.text(),
    served: opened?.served,
    params: byId("params").value,
    source: byId("source").value,
    provider: byId("provider").value,
    prompt: byId("question").value,
    model: byId("model").value,
  };
}

function runInputs() {
  const { contract, params, source, prompt, model } = fields();
  return JSON.stringify([contract, params, source, prompt, model]);
}

function markOutdatedRun() {
  byId("outdated").hidden = ranWith === undefined || ranWith === runInputs();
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
  markOutdatedRun();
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
function keepEdits() {
  if (!opened) return;
  const [now, edited] = [fields(), edits.get(opened.name) ?? {}];
  for (const field of /** @type {const} */ (["contract", "reply", "params", "source", "prompt"])) {
    if (now[field] !== opened[field]) edited[field] = now[field];
  }
  edits.set(opened.name, edited);
}

function clearRun() {
  running?.abort();
  ranWith = undefined;
  byId("timeline").replaceChildren();
}

/** Opens the chosen example. The list is asked for each time, since the served files may have changed. */
async function open() {
  /** @type {{ model: string, examples: Example[] }} */
  const { model, examples } = await (await call("examples")).json();
  const listed = examples.find(({ name }) => name === byId("example").value) ?? examples[0];
  if (!listed) return;
  byId("example").replaceChildren(...examples.map(({ name }) => new Option(name, name, false, name === listed.name)));
  if (model !== "*") Object.assign(byId("model"), { value: model, placeholder: "", readOnly: true });
  keepEdits();
  clearRun();
  const example = { ...listed, ...edits.get(listed.name) };
  byId("params").value = example.params;
  byId("source").value = example.source;
  byId("question").value = example.prompt;
  contract.set(example.contract);
  reply.set(example.reply);
  // The editors change line endings, which is no edit.
  opened = { ...fields(), name: example.name, served: example.served };
}

async function start() {
  if (opened) changed();
  else await open();
}

/** @param {AbortSignal} signal */
async function run(signal) {
  const waiting = make("li.quiet", "Waiting for the model…");
  byId("timeline").replaceChildren(waiting);
  ranWith = runInputs();
  markOutdatedRun();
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
        if (event.warning) {
          waiting.before(make("li.warn", make("strong", "Warning: "), event.warning));
        } else {
          waiting.before(showAttempt(event, attempts));
          attempts.push(event);
        }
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
byId("example").onchange = () =>
  open().catch((error) => {
    byId("example").value = opened?.name ?? "";
    showFailure(error);
  });
byId("params").oninput = byId("source").oninput = byId("provider").onchange = byId("model").oninput = changed;
byId("question").oninput = markOutdatedRun;
byId("key").onchange = () => start().catch(showFailure);
setUpTabs();
start().catch(showFailure);
