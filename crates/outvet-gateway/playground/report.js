// The parts of a report that both the Report tab and a run's attempts show.

/** @import { Checked, Count } from "./types.js" */

import { counted, make } from "./dom.js";

/**
 * @param {string} title
 * @param {Node[]} entries
 */
export function part(title, entries) {
  return entries.length > 0 ? [make("h3", title), ...entries] : [];
}

/** @param {Count} count */
export function errorCount({ found, may_be_more }) {
  return `${may_be_more ? "at least " : ""}${counted(found, "error")}`;
}

/**
 * The entries, and a line for those that the gateway found and did not send.
 * @param {Node[]} entries
 * @param {Count} count
 */
export function withRest(entries, { found, may_be_more }) {
  const rest = found - entries.length;
  return rest > 0 ? [...entries, make("div.quiet", `… and ${may_be_more ? "at least " : ""}${rest} more`)] : entries;
}

/** @param {Checked} checked */
export function repairsAndValue({ report, changes, value }) {
  const repairs = report.repairs.map(({ type, path }, place) =>
    make("div", make("code", `${path}  `), make("span.quiet", `${type}: ${changes[place]}`)),
  );
  return [...part("Repairs", repairs), ...part("Value", value === null ? [] : [make("pre.value", value)])];
}
