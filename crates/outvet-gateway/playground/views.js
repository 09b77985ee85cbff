// Shows what the gateway says of a contract and a reply.

/** @import { Checked, Editor, Enforcement, Inspection, Mark, Problem } from "./types.js" */

import { byId, counted, make } from "./dom.js";

const STAGES = ["syntax", "schema", "semantic"];

/**
 * Marks the word where the problem is. Its column counts code points.
 * @param {string} text
 * @param {Problem} problem
 * @param {Mark["severity"]} severity
 * @returns {Mark}
 */
function markProblem(text, { line = 1, column = 1, message, suggestion }, severity) {
  const lines = text.split("\n");
  const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")];
  const from = Math.min(before.join("\n").length, text.length);
  const word = /^[\p{L}\p{N}_$-]+|^./u.exec(text.slice(from))?.[0] ?? "";
  return { from, to: from + word.length, severity, message: [message, suggestion].filter(Boolean).join("; ") };
}

/**
 * @param {Editor} editor
 * @param {Mark} mark
 * @param {string} place
 * @param {string[]} suggestions
 */
function entry(editor, mark, place, suggestions = []) {
  const jump = make("button", place);
  jump.onclick = () => editor.select(mark);
  const ways = make("ul", ...suggestions.map((way) => make("li", way)));
  return make(mark.severity === "error" ? "div.issue.bad" : "div.issue.warn", jump, make("span", mark.message), ways);
}

/**
 * @param {string} title
 * @param {Node[]} entries
 */
function part(title, entries) {
  return entries.length > 0 ? [make("h3", title), ...entries] : [];
}

/**
 * @param {Editor} editor
 * @param {Inspection} inspection
 */
function showContract(editor, { problems, warnings, unbound }) {
  const all = [...problems, ...warnings];
  const marks = all.map((one, place) => markProblem(editor.text(), one, place < problems.length ? "error" : "warning"));
  editor.mark(marks);
  const state = problems.length > 0 ? counted(problems.length, "mistake") : unbound ? "check the parameters" : "loads";
  Object.assign(byId("contract-state"), { textContent: state, className: `state ${state === "loads" ? "good" : "bad"}` });
  return [
    ...part("In the contract", marks.map((mark, place) => entry(editor, mark, `line ${all[place]?.line ?? 1}`))),
    ...part("Parameters", unbound ? [make("div.issue.bad", make("span", unbound))] : []),
  ];
}

/**
 * @param {Editor} editor
 * @param {Checked} checked
 */
function showReply(editor, { report, spans, value }) {
  const bytes = new TextEncoder().encode(editor.text());
  /** @param {number} offset */
  const units = (offset) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, offset)).length;
  const issues = [...report.errors, ...report.warnings].map((issue, place) => {
    const [from = 0, to = 0] = (spans[place] ?? []).map(units);
    /** @type {Mark} */
    const mark = { from, to, severity: place < report.errors.length ? "error" : "warning", message: issue.message };
    return { mark, shown: entry(editor, mark, issue.path, issue.suggestions) };
  });
  editor.mark(issues.map(({ mark }) => mark));
  const entries = issues.map(({ shown }) => shown);
  const repairs = report.repairs.map(({ type, path, written, value }) =>
    make("div", make("code", `${path}  `), make("span.quiet", written ? `${type}: ${written} → ${value}` : type)),
  );
  return [
    ...part("Errors", entries.slice(0, report.errors.length)),
    ...part("Warnings", entries.slice(report.errors.length)),
    ...part("Repairs", repairs),
    ...part("Value", value === null ? [] : [make("pre", value)]),
  ];
}

/** @param {Checked | undefined} checked */
function showStages(checked) {
  const stages = STAGES.map((stage, place) => {
    const errors = checked?.report.errors.filter((issue) => issue.stage === stage).length ?? 0;
    const failedAt = checked ? STAGES.indexOf(checked.report.stage) : -1;
    if (errors > 0) return make("li.bad", `${stage}: ${counted(errors, "error")}`);
    return checked && (checked.report.valid || place < failedAt) ? make("li.good", `${stage} ✓`) : make("li.quiet", stage);
  });
  byId("stages").replaceChildren(...stages);
}

/** @param {Enforcement} enforcement */
function table({ providers, rows }) {
  const legend = "Enforced: the provider holds the model to it. Hinted: the model is told. outvet checks them all.";
  const head = make("tr", ...["Constraint", ...providers].map((name) => make("th", name)));
  // What every provider enforces is the least worth reading, so it comes last.
  const isSafe = (/** @type {(typeof rows)[0]} */ row) => providers.every((name) => row.status[name] === "enforced");
  const ordered = rows.toSorted((a, b) => Number(isSafe(a)) - Number(isSafe(b)));
  const body = ordered.map(({ path, constraint, status }) => {
    const cells = providers.map((name) => make(`td.${status[name] ?? "checked"}`, status[name] ?? "checked"));
    return make("tr", make("td", make("code", path), ` ${constraint}`), ...cells);
  });
  return [make("div.quiet", legend), make("table", head, ...body)];
}

/**
 * @param {Inspection} inspection
 * @param {Editor} contract
 * @param {Editor} reply
 */
export function show(inspection, contract, reply) {
  const { checked, enforcement, prompt, schema } = inspection;
  const unready = "There is none until the contract loads with its parameters.";
  if (!checked) reply.mark([]);
  byId("report").replaceChildren(...showContract(contract, inspection), ...(checked ? showReply(reply, checked) : []));
  showStages(checked);
  const feedback = checked && (checked.report.feedback ?? "The reply is valid, so the model is told nothing.");
  for (const [id, text] of Object.entries({ feedback, prompt, schema })) {
    byId(id).replaceChildren(text === undefined ? make("div.quiet", unready) : make("pre", text));
  }
  byId("providers").replaceChildren(...(enforcement ? table(enforcement) : [make("div.quiet", unready)]));
}
