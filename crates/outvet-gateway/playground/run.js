// Asks the gateway's model, and keeps the timeline at the run's latest step.

/** @import { Attempt, RunEvent, Work } from "./types.js" */

import { byId, counted, make } from "./dom.js";
import { call, jsonLines, reason } from "./gateway.js";
import { showAttempt } from "./timeline.js";

/** @typedef {Work & { model: string }} Fields */

/** A reader who has scrolled further up than this is left there. */
const NEAR_END_PX = 40;

/** @type {string | undefined} What the run in the timeline was made from. */
let ranWith;
/** @type {AbortController | undefined} */
let running;

/** @param {Fields} fields */
function inputsOf({ contract, params, source, prompt, model }) {
  return JSON.stringify([contract, params, source, prompt, model]);
}

/** @param {Fields} fields */
export function markOutdatedRun(fields) {
  byId("outdated").hidden = ranWith === undefined || ranWith === inputsOf(fields);
}

export function clearRun() {
  running?.abort();
  ranWith = undefined;
  byId("timeline").replaceChildren();
}

/** @param {() => void} add */
function addAndFollow(add) {
  const timeline = byId("timeline");
  const wasAtEnd = timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < NEAR_END_PX;
  add();
  if (wasAtEnd) timeline.scrollTop = timeline.scrollHeight;
}

/** The timeline's last line. It counts down a wait that the provider asked for, and then counts the model's time. */
function createStatus() {
  const line = Object.assign(make("li.quiet"), { ariaLive: "off" });
  let asksAt = Date.now();
  const update = () => {
    const seconds = Math.floor((Date.now() - asksAt) / 1000);
    line.textContent = seconds < 0 ? `Asking again in ${-seconds} s…` : `Waiting for the model… ${seconds} s`;
  };
  const timer = setInterval(update, 250);
  update();
  return {
    line,
    /** @param {number} seconds */
    asksIn(seconds) {
      asksAt = Date.now() + seconds * 1000;
      update();
    },
    stop: () => clearInterval(timer),
  };
}

/**
 * Shows each step above `status`, and returns the line that ends the run.
 * @param {AsyncIterable<RunEvent>} events
 * @param {ReturnType<typeof createStatus>} status
 */
async function showSteps(events, status) {
  /** @type {Attempt[]} */
  const attempts = [];
  for await (const event of events) {
    if ("done" in event) {
      if (event.error) throw new Error(event.error);
      return make("li.good", make("strong", `Accepted after ${counted(attempts.length, "attempt")}.`));
    }
    if ("warning" in event) {
      addAndFollow(() => status.line.before(make("li.warn", make("strong", "Warning: "), event.warning)));
      status.asksIn(event.wait ?? 0);
    } else {
      addAndFollow(() => status.line.before(showAttempt(event, attempts)));
      attempts.push(event);
      status.asksIn(0);
    }
  }
  throw new Error("The connection to the gateway was lost. Is `outvet serve` still running?");
}

/**
 * @param {Fields} fields
 * @param {AbortSignal} signal
 */
async function run(fields, signal) {
  const status = createStatus();
  byId("timeline").replaceChildren(status.line);
  byId("timeline").scrollIntoView({ block: "nearest" });
  const end = await call("run", { fields, signal })
    .then((response) => showSteps(jsonLines(response), status))
    .catch((error) => make("li.bad", make("strong", signal.aborted ? "Stopped." : reason(error))));
  status.stop();
  addAndFollow(() => status.line.replaceWith(end));
}

/** @param {Fields} fields */
export async function runOrStop(fields) {
  if (running) return running.abort();
  running = new AbortController();
  ranWith = inputsOf(fields);
  markOutdatedRun(fields);
  byId("run").textContent = "Stop";
  await run(fields, running.signal);
  running = undefined;
  byId("run").textContent = "Run";
}
