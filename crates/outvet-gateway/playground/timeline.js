// A run's attempts, each with what changed since the one before.

/** @import { Attempt, Issue } from "./types.js" */

import { make } from "./dom.js";
import { errorCount, part, repairsAndValue, withRest } from "./report.js";

/** Past this many pairs of words, the changed part is shown as one replacement. */
const MOST_PAIRS = 4_000_000;

/**
 * The style sheet draws removed words, so they are no part of the text that is selected and copied.
 * @param {string} text
 */
function removed(text) {
  const element = make("del");
  element.dataset.text = text;
  return element;
}

/**
 * `after`, with the words that differ from `before` marked, by their longest common subsequence.
 * @param {string} before
 * @param {string} after
 */
function difference(before, after) {
  const [a = [], b = []] = [before, after].map((text) => [...(text.match(/[\w.]+|\s+|[^]/gu) ?? [])]);
  let [start, end] = [0, 0];
  while (start < Math.min(a.length, b.length) && a[start] === b[start]) start += 1;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end += 1;
  const [old, now] = [a.slice(start, a.length - end), b.slice(start, b.length - end)];
  const [width, isSmall] = [now.length + 1, old.length * now.length <= MOST_PAIRS];
  const shared = new Uint32Array(isSmall ? (old.length + 1) * width : 0);
  /** @type {(i: number, j: number) => number} */
  const from = (i, j) => shared[i * width + j] ?? 0;
  for (let i = old.length - 1; isSmall && i >= 0; i -= 1) {
    for (let j = now.length - 1; j >= 0; j -= 1) {
      shared[i * width + j] = old[i] === now[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  const runs = [{ tag: "span", text: b.slice(0, start).join("") }];
  for (let [i, j] = [0, 0]; i < old.length || j < now.length; ) {
    const isRemoved = j === now.length || (i < old.length && from(i + 1, j) >= from(i, j + 1));
    const tag = isSmall && old[i] === now[j] ? "span" : isRemoved ? "del" : "ins";
    const [text = "", last] = [tag === "del" ? old[i] : now[j], runs.at(-1)];
    if (last?.tag === tag) last.text += text;
    else runs.push({ tag, text });
    [i, j] = [i + Number(tag !== "ins"), j + Number(tag !== "del")];
  }
  return [...runs.map(({ tag, text }) => (tag === "del" ? removed(text) : make(tag, text))), b.slice(b.length - end).join("")];
}

/** @param {Issue} issue */
function showIssue({ path, message }) {
  return make("div.issue", make("code", path), make("span", ` ${message}`));
}

/**
 * @param {Attempt} attempt
 * @param {Attempt[]} earlier
 */
export function showAttempt({ reply, usage, seconds, checked }, earlier) {
  const { report, counts } = checked;
  const previous = earlier.at(-1)?.reply;
  const verdict = report.valid ? "valid" : errorCount(counts.errors);
  const cost = `${usage.input_tokens} tokens in, ${usage.output_tokens} out, ${seconds.toFixed(1)} s`;
  return make(
    report.valid ? "li.good" : "li.bad",
    make("strong", `Attempt ${earlier.length + 1}: ${verdict} `),
    make("span.quiet", previous === reply ? `${cost}, unchanged` : cost),
    make("pre.reply", ...(previous === undefined ? [reply] : difference(previous, reply))),
    ...withRest(report.errors.map(showIssue), counts.errors),
    ...part("Warnings", withRest(report.warnings.map(showIssue), counts.warnings)),
    ...repairsAndValue(checked),
  );
}
