// What changed between two replies, word by word.

import { make } from "./dom.js";

/** @typedef {{ change: "kept" | "removed" | "added", text: string }} Stretch */

/** Past this many pairs of words, the changed part is shown as one replacement. */
const MOST_PAIRS = 4_000_000;

/** @param {string} text */
function words(text) {
  return [...(text.match(/[\w.]+|\s+|[^]/gu) ?? [])];
}

/**
 * For any two places, how many words the lists share from there on: their longest common subsequence.
 * @param {string[]} old
 * @param {string[]} now
 */
function sharedCounts(old, now) {
  const width = now.length + 1;
  const counts = new Uint32Array((old.length + 1) * width);
  /** @type {(i: number, j: number) => number} */
  const sharedFrom = (i, j) => counts[i * width + j] ?? 0;
  for (let i = old.length - 1; i >= 0; i -= 1) {
    for (let j = now.length - 1; j >= 0; j -= 1) {
      const without = Math.max(sharedFrom(i + 1, j), sharedFrom(i, j + 1));
      counts[i * width + j] = old[i] === now[j] ? sharedFrom(i + 1, j + 1) + 1 : without;
    }
  }
  return sharedFrom;
}

/**
 * @param {string[]} old
 * @param {string[]} now
 * @returns {Stretch[]}
 */
function compare(old, now) {
  if (old.length * now.length > MOST_PAIRS) {
    return [
      { change: "removed", text: old.join("") },
      { change: "added", text: now.join("") },
    ];
  }
  const sharedFrom = sharedCounts(old, now);
  /** @type {Stretch[]} */
  const stretches = [];
  /** @type {(change: Stretch["change"], word?: string) => void} */
  const add = (change, word = "") => {
    const last = stretches.at(-1);
    if (last?.change === change) last.text += word;
    else stretches.push({ change, text: word });
  };
  let i = 0;
  let j = 0;
  while (i < old.length || j < now.length) {
    if (old[i] === now[j]) {
      add("kept", now[j]);
      i += 1;
      j += 1;
    } else if (j === now.length || (i < old.length && sharedFrom(i + 1, j) >= sharedFrom(i, j + 1))) {
      add("removed", old[i]);
      i += 1;
    } else {
      add("added", now[j]);
      j += 1;
    }
  }
  return stretches;
}

/** @param {Stretch} stretch */
function showStretch({ change, text }) {
  if (change === "kept") return text;
  if (change === "added") return make("ins", text);
  // The style sheet draws removed words, so they are no part of the text that is selected and copied.
  const removed = make("del");
  removed.dataset.text = text;
  return removed;
}

/**
 * `after`, with the words that differ from `before` marked.
 * @param {string} before
 * @param {string} after
 */
export function showDifference(before, after) {
  const old = words(before);
  const now = words(after);
  const shorter = Math.min(old.length, now.length);
  let head = 0;
  while (head < shorter && old[head] === now[head]) head += 1;
  let tail = 0;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail += 1;
  const middle = compare(old.slice(head, old.length - tail), now.slice(head, now.length - tail));
  return [now.slice(0, head).join(""), ...middle.map(showStretch), now.slice(now.length - tail).join("")];
}
