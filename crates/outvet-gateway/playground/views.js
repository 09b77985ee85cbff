// Shows what the gateway says of a contract and a reply.

/** @import { Checked, Editor, Enforcement, Inspection, Mark, Problem, Prompt } from "./types.js" */

import { byId, counted, make } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { errorCount, part, repairsAndValue, withRest } from "./report.js";

const STAGES = /** @type {const} */ (["syntax", "schema", "semantic"]);
const UNREADY = "There is none until the contract loads with its parameters.";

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

/** @param {Inspection} inspection */
function stateOf({ problems, unbound, error_on_disk }) {
  if (problems.length > 0) return counted(problems.length, "mistake");
  if (error_on_disk) return "broken on disk";
  return unbound ? "check the parameters" : "loads";
}

/**
 * @param {Editor} editor
 * @param {Inspection} inspection
 */
function showContract(editor, inspection) {
  const { problems, warnings, unbound, error_on_disk } = inspection;
  const all = [...problems, ...warnings];
  const marks = all.map((one, place) => markProblem(editor.text(), one, place < problems.length ? "error" : "warning"));
  editor.mark(marks);
  const state = stateOf(inspection);
  Object.assign(byId("contract-state"), { textContent: state, className: `state ${state === "loads" ? "good" : "bad"}` });
  const kept = "Until this is put right, the gateway serves the last version that loaded, with that version's vocabularies.";
  return [
    ...part("On disk", error_on_disk ? [make("div.issue.bad", make("pre", error_on_disk), make("span", kept))] : []),
    ...part("In the contract", marks.map((mark, place) => entry(editor, mark, `line ${all[place]?.line ?? 1}`))),
    ...part("Parameters", unbound ? [make("div.issue.bad", make("span", unbound))] : []),
  ];
}

/**
 * @param {Editor} editor
 * @param {Checked} checked
 */
function showReply(editor, checked) {
  const { report, spans, counts } = checked;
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
  return [
    ...part("Errors", withRest(entries.slice(0, report.errors.length), counts.errors)),
    ...part("Warnings", withRest(entries.slice(report.errors.length), counts.warnings)),
    ...showEvidence(checked, byId("source").value),
    ...repairsAndValue(checked),
  ];
}

/** @param {Checked | undefined} checked */
function showStages(checked) {
  const failedAt = STAGES.findIndex((stage) => stage === checked?.report.stage);
  const stages = STAGES.map((stage, place) => {
    const count = checked?.counts[stage];
    if (count?.found) return make("li.bad", `${stage}: ${errorCount(count)}`);
    return checked && (checked.report.valid || place < failedAt) ? make("li.good", `${stage} ✓`) : make("li.quiet", stage);
  });
  byId("stages").replaceChildren(...stages);
}

/** @param {Enforcement} enforcement */
function table({ providers, rows, left_out }) {
  const legend = "Enforced: the provider holds the model to it. Hinted: the model is told. outvet checks them all.";
  const head = make("tr", ...["Constraint", ...providers].map((name) => make("th", name)));
  // What every provider enforces is the least worth reading, so it comes last.
  const isSafe = (/** @type {(typeof rows)[0]} */ row) => providers.every((name) => row.status[name] === "enforced");
  const ordered = rows.toSorted((a, b) => Number(isSafe(a)) - Number(isSafe(b)));
  const body = ordered.map(({ path, constraint, status }) => {
    const cells = providers.map((name) => make(`td.${status[name] ?? "checked"}`, status[name] ?? "checked"));
    return make("tr", make("td", make("code", path), ` ${constraint}`), ...cells);
  });
  const limit = `This shows ${rows.length} of ${rows.length + left_out} constraints. \`outvet schema --explain\` lists all.`;
  return [make("div.quiet", legend), ...(left_out > 0 ? [make("div.warn", limit)] : []), make("table", head, ...body)];
}

/** @param {Prompt} prompt */
function showPrompt(prompt) {
  if ("error" in prompt) return [make("div.bad", prompt.error)];
  const whose = prompt.is_sent
    ? "Run sends this system prompt to the gateway's model."
    : "This is the prompt for the chosen wire shape. Choose none to see the one that Run sends.";
  return [make("p.quiet", whose), make("pre", prompt.text)];
}

/**
 * @param {Inspection} inspection
 * @param {Editor} contract
 * @param {Editor} reply
 */
export function show(inspection, contract, reply) {
  const { checked, enforcement, prompt, schema } = inspection;
  if (!checked) reply.mark([]);
  // The box stays as it is while the contract does not load.
  if (inspection.has_evidence !== undefined) byId("source").hidden = !inspection.has_evidence;
  byId("report").replaceChildren(...showContract(contract, inspection), ...(checked ? showReply(reply, checked) : []));
  showStages(checked);
  const feedback = checked && (checked.report.feedback ?? "The reply is valid, so the model is told nothing.");
  for (const [id, text] of Object.entries({ feedback, schema })) {
    byId(id).replaceChildren(text === undefined ? make("div.quiet", UNREADY) : make("pre", text));
  }
  byId("prompt").replaceChildren(...(prompt ? showPrompt(prompt) : [make("div.quiet", UNREADY)]));
  byId("providers").replaceChildren(...(enforcement ? table(enforcement) : [make("div.quiet", UNREADY)]));
}
