// A draft is a contract with all that was typed beside it. Those with edits are kept in the browser's local storage.

/** @import { Draft, Example, Work } from "./types.js" */

/** @type {Work} */
export const BLANK = { contract: "", reply: "", params: "", source: "", prompt: "", provider: "" };
export const FIELDS = /** @type {(keyof Work)[]} */ (Object.keys(BLANK));

const DRAFT = "outvet.draft.";
const SETTING = "outvet.setting.";

/** @type {Map<string, Draft>} Those that the storage did not take. They last as long as the page. */
export const unstored = new Map();

/**
 * A browser's storage may be full, or turned off.
 * @template T
 * @param {() => T} use
 */
function ifPossible(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/**
 * @param {Work} one
 * @param {Work} other
 */
export function isSame(one, other) {
  return FIELDS.every((field) => one[field] === other[field]);
}

/** @param {Draft} draft */
export function isEdited({ work, original }) {
  return !isSame(work, original);
}

export function draftNames() {
  const keys = ifPossible(() => Object.keys(localStorage)) ?? [];
  const stored = keys.filter((key) => key.startsWith(DRAFT)).map((key) => key.slice(DRAFT.length));
  return [...stored, ...unstored.keys()].sort();
}

/**
 * @param {string} name
 * @returns {Draft | undefined}
 */
export function findDraft(name) {
  const draft = unstored.get(name) ?? ifPossible(() => JSON.parse(localStorage.getItem(DRAFT + name) ?? "null"));
  return draft?.work ? draft : undefined;
}

/** @param {string} name */
export function dropDraft(name) {
  unstored.delete(name);
  ifPossible(() => localStorage.removeItem(DRAFT + name));
}

/** @param {Draft} draft */
export function keepDraft(draft) {
  if (!isEdited(draft)) return dropDraft(draft.name);
  unstored.set(draft.name, draft);
  ifPossible(() => {
    localStorage.setItem(DRAFT + draft.name, JSON.stringify(draft));
    unstored.delete(draft.name);
  });
}

/**
 * What the gateway serves now, with the fields that were edited in `draft` laid over it.
 * @param {Example} example
 * @param {Draft | undefined} draft
 * @returns {Draft & { isBehindFile: boolean }}
 */
export function withEdits(example, draft) {
  const original = { ...BLANK };
  const work = { ...BLANK };
  for (const field of FIELDS) {
    // The editors change line endings, which is no edit.
    original[field] = (example[field] ?? "").replace(/\r\n?/g, "\n");
    work[field] = draft && draft.work[field] !== draft.original[field] ? draft.work[field] : original[field];
  }
  const isBehindFile = !!draft && work.contract !== original.contract && draft.original.contract !== original.contract;
  // The text that the edits began from stays, so that the page goes on saying that the file has changed.
  if (isBehindFile) original.contract = draft.original.contract;
  return { name: example.name, served: example.served, original, work, isBehindFile };
}

/** A tab keeps its own settings, and a new tab starts with the latest. */
export function setting(/** @type {"opened" | "model"} */ name) {
  return ifPossible(() => sessionStorage.getItem(SETTING + name) ?? localStorage.getItem(SETTING + name)) ?? "";
}

/**
 * @param {"opened" | "model"} name
 * @param {string} value
 */
export function keepSetting(name, value) {
  ifPossible(() => [sessionStorage, localStorage].forEach((storage) => storage.setItem(SETTING + name, value)));
}
