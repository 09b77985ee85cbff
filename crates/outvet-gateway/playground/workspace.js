// Which contract is open: the list of them, and New, Save and Discard. Each edit is kept as it is made.

/** @import { Catalogue, Draft, Example, Work } from "./types.js" */

import { byId } from "./dom.js";
import * as drafts from "./drafts.js";
import { offerProviders, onChange, readWork, showWork } from "./form.js";
import { call } from "./gateway.js";

/** @type {Work} */
const STARTER = {
  ...drafts.BLANK,
  contract: `outvet: 1
instructions: Give the text a short title.

schema:
  type: object
  properties:
    title: {type: string, maxLength: 60}
  required: [title]
  additionalProperties: false
`,
  reply: '{"title": "A first contract"}',
};

/** @type {Example[]} As the gateway last listed them. */
let examples = [];
/** @type {Draft & { isBehindFile?: boolean }} */
let opened = newDraft(drafts.BLANK);
/** The contract to have open. One without edits is not stored, so after a reload it waits for the gateway's list. */
let wanted = drafts.setting("opened");
let onOpen = () => {};

/** The served contract whose vocabulary files the open one may name. */
export function servedName() {
  return opened.served;
}

/** @param {string} name */
function exampleNamed(name) {
  return examples.find((example) => example.name === name);
}

/**
 * @param {Work} work
 * @returns {Draft}
 */
function newDraft(work) {
  for (let number = 1; ; number += 1) {
    const name = `contract-${number}.yaml`;
    if (!drafts.findDraft(name) && !exampleNamed(name)) return { name, original: drafts.BLANK, work };
  }
}

/** @param {string} name */
function find(name) {
  const example = exampleNamed(name);
  const draft = drafts.findDraft(name);
  return example ? drafts.withEdits(example, draft) : draft;
}

function showList() {
  const edited = drafts.draftNames();
  const names = new Set([...examples.map(({ name }) => name), ...edited, opened.name]);
  const label = (/** @type {string} */ name) => (edited.includes(name) ? `${name} (edited)` : name);
  const options = [...names].map((name) => new Option(label(name), name, false, name === opened.name));
  byId("example").replaceChildren(...options);
  byId("discard").disabled = !drafts.isEdited(opened);
  byId("behind").hidden = !opened.isBehindFile;
  byId("unstored").hidden = drafts.unstored.size === 0;
}

/** @param {Draft} draft */
function open(draft) {
  const isOther = draft.name !== opened.name;
  const isShown = !isOther && drafts.isSame(draft.work, opened.work);
  opened = draft;
  if (isOther) onOpen();
  // Showing it again would clear what can be undone.
  if (!isShown) showWork(draft.work);
  showList();
}

/** Opens a draft, and comes back to it after a reload. */
function choose(/** @type {Draft} */ draft) {
  open(draft);
  keep();
}

function keep() {
  wanted = opened.name;
  drafts.keepSetting("opened", wanted);
  drafts.keepDraft(opened);
  showList();
}

function keepEdit() {
  const work = readWork();
  if (drafts.isSame(work, opened.work)) return;
  opened = { ...opened, work };
  keep();
}

/** Asks for the served contracts again, since their files may have changed, and opens the one that is wanted. */
export async function refresh() {
  /** @type {Catalogue} */
  const catalogue = await (await call("examples")).json();
  examples = catalogue.examples;
  offerProviders(catalogue.providers);
  if (catalogue.model !== "*") Object.assign(byId("model"), { value: catalogue.model, readOnly: true });
  choose(find(wanted) ?? firstExample());
}

function firstExample() {
  return find(examples[0]?.name ?? "") ?? newDraft(drafts.BLANK);
}

function discard() {
  const question = exampleNamed(opened.name)
    ? `Discard your edits to ${opened.name}, its reply and its other fields?`
    : `Delete ${opened.name} from this browser?`;
  if (!confirm(question)) return false;
  drafts.dropDraft(opened.name);
  choose(find(opened.name) ?? firstExample());
  return true;
}

export function save() {
  const address = URL.createObjectURL(new Blob([opened.work.contract], { type: "application/yaml" }));
  const download = opened.name.replace(/^Example: (.*)/, "$1.yaml");
  Object.assign(document.createElement("a"), { href: address, download }).click();
  URL.revokeObjectURL(address);
}

/** Takes up what another tab has done to the open draft, so that neither tab writes over the other. */
function catchUp() {
  open(find(opened.name) ?? { ...opened, work: opened.original });
}

/**
 * Shows the work that was left, which needs no answer from the gateway.
 * @param {{ onOpen: () => void, reload: () => void }} page What to do when another contract opens, and how to refresh.
 */
export function setUpWorkspace(page) {
  onOpen = page.onOpen;
  onChange(keepEdit);
  open(drafts.findDraft(wanted) ?? opened);
  byId("example").onchange = () => {
    choose(find(byId("example").value) ?? opened);
    page.reload();
  };
  byId("new").onclick = () => choose(newDraft(STARTER));
  byId("save").onclick = save;
  byId("discard").onclick = () => discard() && page.reload();
  // A page that Back has restored has missed the storage's events.
  window.onstorage = window.onpageshow = catchUp;
  window.onbeforeunload = (event) => {
    if (drafts.unstored.size > 0) event.preventDefault();
  };
}
