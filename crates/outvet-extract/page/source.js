// The left pane: the document, with each value marked.

/** @import { Attachment, Row } from "./types.js" */

import { byId, fill, make } from "./dom.js";

/** A long text is cut into blocks of about this length, and the browser lays out only those in view. */
const BLOCK = 8000;
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** The marks in order, each with the code point at which it starts. @type {[number, HTMLElement][]} */
let marks = [];
let fileAddress = "";

/**
 * Cuts the text wherever a span starts or ends, and counts the spans that cover each piece.
 * @param {string} text
 * @param {Row[]} rows
 */
function* pieces(text, rows) {
  const edges = rows.flatMap(({ span, doubts }) => {
    const doubtful = Number(doubts.length > 0);
    return span ? [{ at: span[0], all: 1, doubtful }, { at: span[1], all: -1, doubtful: -doubtful }] : [];
  });
  const open = { all: 0, doubtful: 0 };
  let point = 0;
  let unit = 0;
  for (const edge of edges.sort((a, b) => a.at - b.at)) {
    const start = point;
    const from = unit;
    for (; point < edge.at && unit < text.length; point++) unit += (text.codePointAt(unit) ?? 0) > 0xffff ? 2 : 1;
    if (unit > from) yield { text: text.slice(from, unit), start, ...open };
    open.all += edge.all;
    open.doubtful += edge.doubtful;
  }
  yield { text: text.slice(unit), start: point, ...open };
}

/**
 * Where a block that has `room` left should end: after a line if there is one near, and never inside a character.
 * @param {string} text
 * @param {number} room
 */
function endOfBlock(text, room) {
  const line = text.slice(room, room + BLOCK).indexOf("\n");
  if (line >= 0) return room + line + 1;
  const end = room + BLOCK;
  if (end >= text.length) return undefined;
  return (text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end;
}

/**
 * @param {string} source
 * @param {Row[]} rows
 */
export function showSource(source, rows) {
  let block = make("div");
  let room = BLOCK;
  const blocks = [block];
  marks = [];
  for (let { text, start, all, doubtful } of pieces(source, rows)) {
    if (all > 0) {
      const mark = make(doubtful > 0 ? "mark.doubtful" : "mark", text);
      marks.push([start, mark]);
      block.append(mark);
    } else {
      for (let end; (end = endOfBlock(text, room)) !== undefined; room = BLOCK) {
        block.append(text.slice(0, end));
        text = text.slice(end);
        block = make("div");
        blocks.push(block);
      }
      block.append(text);
    }
    room = Math.max(0, room - text.length);
  }
  fill(byId("source"), blocks);
  byId("source").hidden = source === "" && !byId("attachment").hidden;
}

/** @param {Row | undefined} row */
export function pointAt(row) {
  const [start, end] = row?.span ?? [0, 0];
  for (const [at, mark] of marks) mark.classList.toggle("current", start <= at && at < end);
  const mark = byId("source").querySelector(".current");
  if (!mark) return;
  const pane = byId("source").getBoundingClientRect();
  const own = mark.getBoundingClientRect();
  if (own.top < pane.top || own.bottom > pane.bottom) mark.scrollIntoView({ block: "center" });
}

/** @param {number} pages */
export function scrollSource(pages) {
  for (const pane of [byId("attachment"), byId("source")]) pane.scrollBy(0, pages * 0.8 * pane.clientHeight);
}

/**
 * Only kinds of file that cannot hold a script for this page get an address.
 * @param {Attachment} attachment
 */
function viewerOf({ media_type: type, data }) {
  const cannot = (/** @type {string} */ why) => make("p.warn", `This file (${type}) cannot be shown: ${why}`);
  const isImage = IMAGES.includes(type);
  if (data === undefined) return cannot("the model's provider fetched it, and outvet has no copy.");
  if (!isImage && type !== "application/pdf") return cannot("the page shows PNG, JPEG, GIF, WebP and PDF.");
  if (!isImage && !navigator.pdfViewerEnabled) return cannot("this browser has no viewer for it. Open the original.");
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length).map((_, place) => binary.charCodeAt(place));
  fileAddress = URL.createObjectURL(new Blob([bytes], { type }));
  if (!isImage) return Object.assign(make("iframe"), { src: `${fileAddress}#navpanes=0`, title: "The scan" });
  const image = Object.assign(make("img"), { src: fileAddress, alt: "The document" });
  image.onerror = () => image.replaceWith(cannot("it is damaged."));
  return image;
}

/** @param {Attachment | undefined} attachment */
export function showAttachment(attachment) {
  URL.revokeObjectURL(fileAddress);
  byId("attachment").hidden = !attachment;
  fill(byId("attachment"), attachment ? [viewerOf(attachment)] : []);
}
