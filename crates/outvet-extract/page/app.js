// The document on show, and what each key does to it.

/** @import { Draft, Progress, Sheet, Shown, Typing } from "./types.js" */

import { byId } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { closeEditor, markRow, openEditor, showFields, showRefusal } from "./fields.js";
import { setUpKeys } from "./keys.js";
import { Refusal, ask } from "./server.js";
import { pointAt, scrollSource, showAttachment, showSource } from "./source.js";

/** @typedef {{ shown: Shown, sheet: Sheet, draft: Draft, row: number }} Work */

/** There is none past the end of the queue. @type {Work | undefined} */
let work;
/** @type {Progress} */
let progress = { total: 0, decided: 0, next: 0 };
let place = 0;
/** The places of this visit's decisions, the latest last. @type {number[]} */
const trail = [];

/**
 * @param {string} id
 * @param {string} text
 * @param {"good" | "warn" | "bad"} [tone]
 */
function say(id, text, tone) {
  byId(id).textContent = text;
  for (const own of ["good", "warn", "bad"]) byId(id).classList.toggle(own, own === tone);
}

/**
 * One thing at a time. A key that comes meanwhile is dropped, since it would decide a document that nobody has seen.
 * @param {() => unknown} act
 */
async function run(act) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    await act();
  } catch (error) {
    say("notice", error instanceof Error ? error.message : String(error), "bad");
  }
  document.body.ariaBusy = "false";
}

/**
 * @param {Work} work
 * @param {Draft} draft
 */
function keep(work, draft) {
  work.draft = draft;
  if (!saveDraft(work.shown.version, draft)) say("notice", "The browser cannot keep this through a reload.", "warn");
}

/**
 * @param {Work} work
 * @param {number} row
 */
function select(work, row) {
  work.row = Math.max(0, Math.min(row, work.sheet.rows.length - 1));
  markRow(work.row);
  pointAt(work.sheet.rows[work.row]);
}

/** @param {Work} work */
function showSheet(work) {
  const { shown, sheet, draft } = work;
  closeEditor();
  showFields(sheet, (row) => work.draft.typing || select(work, row));
  showSource(shown.text, sheet.rows);
  select(work, work.row);
  if (draft.json !== undefined && !sheet.valid) say("verdict", "breaks the contract", "bad");
  else if (draft.json !== undefined) say("verdict", "changed, and not yet accepted", "warn");
  else if (shown.verdict) say("verdict", shown.verdict, shown.verdict === "rejected" ? "bad" : "good");
  else say("verdict", "undecided");
}

/**
 * The next row, going round, that has an error, or else a doubt.
 * @param {Work} work
 * @param {number} after
 */
function nextTrouble({ sheet: { rows }, row: current }, after) {
  const kind = rows.some((row) => row.errors.length > 0) ? "errors" : "doubts";
  const places = rows.flatMap((row, place) => (row[kind].length > 0 ? [place] : []));
  return places.find((place) => place > after) ?? places[0] ?? current;
}

/**
 * @param {Shown} shown
 * @param {string} json
 * @param {object} [edit]
 * @returns {Promise<Sheet>}
 */
function check({ place, version }, json, edit) {
  return ask(`documents/${place}/check`, { version, json, edit });
}

/** @param {Progress} latest */
function showProgress(latest) {
  progress = latest;
  Object.assign(byId("progress"), { max: Math.max(1, latest.total), value: latest.decided });
  say("decided", `${latest.decided} of ${latest.total} decided`);
  if (latest.trouble) say("notice", `Decisions are saved, but the table is not: ${latest.trouble}`, "bad");
}

function showEnd() {
  const left = progress.total - progress.decided;
  const done = progress.total === 0 ? "There is nothing to review." : "Every document in the queue is decided.";
  say("end", left > 0 ? `This is the end of the queue, with ${left} undecided. Press n for the next.` : done);
  say("place", "");
}

/** @param {Shown} shown */
function showDocument({ id, sampled, status, attachment }) {
  say("place", `Document ${place + 1}`);
  say("id", id);
  const purpose = { accepted: "no doubts", review: "doubtful", failed: "failed" }[status];
  say("purpose", sampled ? `random sample, ${purpose}` : purpose);
  showAttachment(attachment);
  byId("source").scrollTop = 0;
}

/** @param {number} wanted */
async function open(wanted) {
  const target = Math.max(0, Math.min(wanted, progress.total));
  /** @type {Work | undefined} */
  let opened;
  if (target < progress.total) {
    /** @type {Shown} */
    const shown = await ask(`documents/${target}`);
    const draft = loadDraft(shown.version);
    opened = { shown, draft, row: 0, sheet: draft.json === undefined ? shown.sheet : await check(shown, draft.json) };
  }
  work = opened;
  place = target;
  history.replaceState(null, "", work ? `#${place + 1}` : location.pathname);
  byId("document").hidden = !work;
  byId("end").hidden = Boolean(work);
  if (!work) return showEnd();
  showDocument(work.shown);
  work.row = work.draft.typing?.row ?? nextTrouble(work, -1);
  showSheet(work);
  if (work.draft.typing) edit(work, work.draft.typing);
}

/**
 * Checks a change, and shows the value with it. It may break the contract, since a second change may be needed.
 * @param {Work} work
 * @param {string} json
 * @param {object} [edit]
 */
async function change(work, json, edit) {
  try {
    work.sheet = await check(work.shown, json, edit);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return showRefusal(work.draft.typing?.row, error.message);
  }
  say("notice", "");
  keep(work, work.sheet.json === work.shown.sheet.json ? {} : { json: work.sheet.json });
  showSheet(work);
}

/**
 * @param {Work} work
 * @param {Typing} typing
 */
function edit(work, { row, text }) {
  const cancel = () => {
    keep(work, { json: work.draft.json });
    closeEditor();
  };
  const finish = () => {
    const typed = work.draft.typing?.text ?? text;
    return row === undefined ? change(work, typed) : change(work, work.sheet.json, { row, text: typed });
  };
  keep(work, { ...work.draft, typing: { row, text } });
  openEditor(
    { row, text },
    {
      typed: (text) => keep(work, { ...work.draft, typing: { row, text } }),
      finish: () => run(finish),
      cancel: () => run(cancel),
    },
  );
}

/** @param {Work} work */
function editRow(work) {
  const row = work.sheet.rows[work.row];
  edit(work, row ? { row: work.row, text: row.text } : { text: work.sheet.json });
}

/**
 * @param {Work} work
 * @param {boolean} accepts
 */
async function decide(work, accepts) {
  const { shown, sheet, draft } = work;
  if (accepts && shown.status === "failed" && draft.json === undefined && !sheet.valid) {
    return say("notice", "This document has no value yet. Fill in its fields, or reject it.", "bad");
  }
  const body = { version: shown.version, json: accepts ? sheet.json : undefined };
  /** @type {Progress} */
  const latest = await ask(`documents/${place}/decision`, body).catch((error) => {
    if (error instanceof Refusal) select(work, nextTrouble(work, work.row - 1));
    throw error;
  });
  keep(work, {});
  trail.push(place);
  say("notice", `${accepts ? (sheet.changed ? "Corrected" : "Accepted") : "Rejected"} ${shown.id}`, "good");
  showProgress(latest);
  await open(latest.next);
}

/** @param {Work} work */
function discard(work) {
  keep(work, {});
  work.sheet = work.shown.sheet;
  say("notice", "");
  showSheet(work);
}

async function openUndecided() {
  showProgress(await ask(`progress/${place + 1}`));
  await open(progress.next);
}

/** @param {(work: Work) => unknown} act */
const onWork = (act) => () => work && act(work);

setUpKeys(
  [
    { keys: ["a"], label: "Accept", act: onWork((work) => decide(work, true)) },
    { keys: ["r"], label: "Reject", act: onWork((work) => decide(work, false)) },
    { keys: ["j", "ArrowDown"], label: "Down", repeats: true, act: onWork((work) => select(work, work.row + 1)) },
    { keys: ["k", "ArrowUp"], label: "Up", repeats: true, act: onWork((work) => select(work, work.row - 1)) },
    { keys: ["d"], label: "Next doubt", act: onWork((work) => select(work, nextTrouble(work, work.row))) },
    { keys: ["e", "Enter"], label: "Correct", act: onWork(editRow) },
    { keys: ["x"], label: "Set to null", act: onWork((work) => change(work, work.sheet.json, { row: work.row })) },
    { keys: ["w"], label: "Whole JSON", act: onWork((work) => edit(work, { text: work.sheet.json })) },
    { keys: ["u"], label: "Undo changes", act: onWork(discard) },
    { keys: ["b"], label: "Back to the last decision", act: () => open(trail.pop() ?? place - 1) },
    { keys: ["ArrowLeft"], label: "Previous", repeats: true, act: () => open(place - 1) },
    { keys: ["ArrowRight"], label: "Next", repeats: true, act: () => open(place + 1) },
    { keys: ["n"], label: "Next undecided", act: openUndecided },
    { keys: ["PageDown"], label: "Source down", repeats: true, act: () => scrollSource(1) },
    { keys: ["PageUp"], label: "Source up", repeats: true, act: () => scrollSource(-1) },
  ],
  run,
);

async function start() {
  showProgress(await ask("progress/0"));
  const number = Number(location.hash.slice(1));
  await open(Number.isInteger(number) && number > 0 ? number - 1 : progress.next);
}

window.onhashchange = () => run(start);
run(start);
