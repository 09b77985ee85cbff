// A run's attempts, each with what changed since the one before.

/** @import { Attempt, Issue } from "./types.js" */

import { showDifference } from "./difference.js";
import { make } from "./dom.js";
import { errorCount, part, repairsAndValue, withRest } from "./report.js";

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
  const fault = report.errors.length > 0 ? errorCount(counts.errors) : "needs approval";
  const verdict = report.valid ? "valid" : fault;
  const cost = `${usage.input_tokens} tokens in, ${usage.output_tokens} out, ${seconds.toFixed(1)} s`;
  return make(
    report.valid ? "li.good" : "li.bad",
    make("strong", `Attempt ${earlier.length + 1}: ${verdict} `),
    make("span.quiet", previous === reply ? `${cost}, unchanged` : cost),
    make("pre.reply", ...(previous === undefined ? [reply] : showDifference(previous, reply))),
    ...withRest(report.errors.map(showIssue), counts.errors),
    ...part("For a person to approve", withRest((report.review ?? []).map(showIssue), counts.review)),
    ...part("Warnings", withRest(report.warnings.map(showIssue), counts.warnings)),
    ...repairsAndValue(checked),
  );
}
