// The editors and fields that hold the work.

/** @import { Work } from "./types.js" */

import { byId } from "./dom.js";
import { createEditor } from "./editor.js";

const INPUTS = /** @type {const} */ ({ params: "params", source: "source", prompt: "question", provider: "provider" });

/** @type {(() => void)[]} */
const listeners = [];
const announce = () => listeners.forEach((listener) => listener());

export const contractEditor = createEditor(byId("contract"), "Contract", announce);
export const replyEditor = createEditor(byId("reply"), "Reply", announce);
for (const id of [...Object.values(INPUTS), "model"]) byId(id).oninput = announce;

/** Calls `listener` after each edit, and after other work is shown. */
export function onChange(/** @type {() => void} */ listener) {
  listeners.push(listener);
}

/** @returns {Work} */
export function readWork() {
  return {
    contract: contractEditor.text(),
    reply: replyEditor.text(),
    params: byId(INPUTS.params).value,
    source: byId(INPUTS.source).value,
    prompt: byId(INPUTS.prompt).value,
    provider: byId(INPUTS.provider).value,
  };
}

/** @param {Work} work */
export function showWork(work) {
  contractEditor.set(work.contract);
  replyEditor.set(work.reply);
  byId(INPUTS.params).value = work.params;
  byId(INPUTS.source).value = work.source;
  byId(INPUTS.prompt).value = work.prompt;
  offerProviders([work.provider]);
  byId(INPUTS.provider).value = work.provider;
  announce();
}

/** @param {string[]} names */
export function offerProviders(names) {
  const offered = [...byId(INPUTS.provider).querySelectorAll("option")].map((option) => option.value);
  byId(INPUTS.provider).append(...names.filter((name) => !offered.includes(name)).map((name) => new Option(name)));
}
