// The right pane: a row for each field, and the box in which a correction is typed.

/** @import { Row, Sheet, Typing } from "./types.js" */

import { byId, fill, make } from "./dom.js";

/** @type {HTMLElement[]} */
let items = [];

/** @param {Row} row */
function itemOf({ path, kind, text, was, score, span, doubts, errors }) {
  const isMissing = doubts.length > 0 && !span && text !== "" && ["string", "number"].includes(kind);
  const item = make(
    "li",
    make("bdi.path", path.replace(/^\$\./, "")),
    make(`bdi.value.${kind}`, text),
    make("span.score", score?.toFixed(2) ?? ""),
    ...(was === undefined ? [] : [make("p.quiet", `The model had ${was}`)]),
    ...errors.map((error) => make("p.bad", error)),
    ...(isMissing ? [make("p.warn", "It was not found in the document's text.")] : []),
    ...doubts.map((doubt) => make("p.warn", doubt)),
  );
  item.classList.toggle("doubtful", doubts.length > 0);
  item.classList.toggle("invalid", errors.length > 0);
  return item;
}

/**
 * @param {Sheet} sheet
 * @param {(row: number) => void} choose
 */
export function showFields({ rows, errors, doubts }, choose) {
  items = rows.map((row, place) => Object.assign(itemOf(row), { onclick: () => choose(place) }));
  fill(byId("fields"), items);
  const remarks = [...errors.map((error) => make("p.bad", error)), ...doubts.map((doubt) => make("p.warn", doubt))];
  fill(byId("remarks"), remarks);
}

/** @param {number} row */
export function markRow(row) {
  byId("fields").querySelector("[aria-current]")?.removeAttribute("aria-current");
  items[row]?.setAttribute("aria-current", "true");
  items[row]?.scrollIntoView({ block: "nearest" });
}

/**
 * Says why what was typed cannot be taken, beside the box.
 * @param {number | undefined} row
 * @param {string} reason
 */
export function showRefusal(row, reason) {
  document.querySelector(".refusal")?.remove();
  const parent = row === undefined ? byId("remarks") : items[row];
  parent?.append(Object.assign(make("p.bad.refusal", reason), { role: "alert" }));
}

/**
 * @param {Typing} typing
 * @param {{ typed: (text: string) => void, finish: () => void, cancel: () => void }} on
 */
export function openEditor({ row, text }, on) {
  const isWhole = row === undefined;
  const box = /** @type {HTMLTextAreaElement} */ (make("textarea"));
  Object.assign(box, { id: "editor", value: text, rows: 1, spellcheck: false, ariaLabel: "Correction" });
  box.oninput = () => on.typed(box.value);
  box.onkeydown = (event) => {
    // These keys belong to the input method. Safari sends the Enter that ends a composition after it, as code 229.
    if (event.isComposing || event.keyCode === 229) return;
    const finishes = event.key === "Enter" && (isWhole ? event.ctrlKey || event.metaKey : !event.shiftKey);
    if (!finishes && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (finishes) on.finish();
    else on.cancel();
  };
  if (isWhole) byId("fields").after(box);
  else items[row]?.querySelector(".value")?.after(box);
  byId("finish-key").textContent = isWhole ? "Ctrl+Enter" : "Enter";
  byId("line-key").textContent = isWhole ? "Enter" : "Shift+Enter";
  byId("keys").hidden = true;
  byId("editing-keys").hidden = false;
  box.setSelectionRange(0, isWhole ? 0 : text.length);
  box.focus();
}

export function closeEditor() {
  document.querySelectorAll("#editor, .refusal").forEach((element) => element.remove());
  byId("keys").hidden = false;
  byId("editing-keys").hidden = true;
}
