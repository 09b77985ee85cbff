// Where a reply's values stand in the source.

/** @import { Checked, Span } from "./types.js" */

import { make } from "./dom.js";
import { part, withRest } from "./report.js";

/**
 * The source with each span marked. Spans count code points, and those that overlap share a mark.
 * @param {string} source
 * @param {Span[]} spans
 */
function marked(source, spans) {
  const points = [...source];
  const shown = make("pre.source");
  let mark = make("mark");
  let done = 0;
  for (const { path, start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start >= done) {
      mark = make("mark");
      shown.append(points.slice(done, start).join(""), mark);
      done = start;
    }
    mark.append(points.slice(done, end).join(""));
    mark.title = `${mark.title} ${path}`.trim();
    done = Math.max(done, end);
  }
  shown.append(points.slice(done).join(""));
  return shown;
}

/**
 * @param {Checked} checked
 * @param {string} source
 */
export function showEvidence({ report: { evidence = [] }, counts }, source) {
  const entries = evidence.map(({ path, text }) => make("div", make("code", `${path}  `), make("span.quiet", text)));
  return part("Evidence", entries.length > 0 ? [...withRest(entries, counts.evidence), marked(source, evidence)] : []);
}
