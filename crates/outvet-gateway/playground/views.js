// Shows what the gateway says of the contract and the reply: the marks, the stages and the Report tab.

/** @import { Checked, Editor, Inspection, Mark, Problem } from "./types.js" */

import { byId, counted, make } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { contractEditor, replyEditor } from "./form.js";
import { showPanels } from "./panels.js";
import { errorCount, part, repairsAndValue, withRest } from "./report.js";

const STAGES = /** @type {const} */ (["syntax", "schema", "semantic"]);
const LISTS = /** @type {const} */ ([
  { list: "errors", title: "Errors", severity: "error" },
  { list: "review", title: "For a person to approve", severity: "warning" },
  { list: "warnings", title: "Warnings", severity: "warning" },
]);
const LAST_VERSION =
  "Until this is put right, the gateway serves the last version that loaded, with that version's vocabularies.";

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
 * @param {string} state
 * @param {"good" | "bad" | "quiet"} tone
 */
function showState(state, tone) {
  Object.assign(byId("contract-state"), { textContent: state, className: `state ${tone}` });
}

/** @param {Inspection} inspection */
function showContract(inspection) {
  const { problems, warnings, unbound, error_on_disk } = inspection;
  const text = contractEditor.text();
  const marked = [
    ...problems.map((problem) => ({ line: problem.line, mark: markProblem(text, problem, "error") })),
    ...warnings.map((warning) => ({ line: warning.line, mark: markProblem(text, warning, "warning") })),
  ];
  contractEditor.mark(marked.map(({ mark }) => mark));
  const state = stateOf(inspection);
  showState(state, state === "loads" ? "good" : "bad");
  const onDisk = error_on_disk ? [make("div.issue.bad", make("pre", error_on_disk), make("span", LAST_VERSION))] : [];
  return [
    ...part("On disk", onDisk),
    ...part("In the contract", marked.map(({ line = 1, mark }) => entry(contractEditor, mark, `line ${line}`))),
    ...part("Parameters", unbound ? [make("div.issue.bad", make("span", unbound))] : []),
  ];
}

/** @param {Checked} checked */
function showReply(checked) {
  const bytes = new TextEncoder().encode(replyEditor.text());
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const toUtf16 = (/** @type {number} */ offset) => decoder.decode(bytes.subarray(0, offset)).length;
  /** @type {Mark[]} */
  const marks = [];
  const lists = LISTS.flatMap(({ list, title, severity }) => {
    const entries = (checked.report[list] ?? []).map(({ path, message, suggestions }, place) => {
      const [from = 0, to = 0] = (checked.marks[list][place] ?? []).map(toUtf16);
      const mark = { from, to, severity, message };
      marks.push(mark);
      return entry(replyEditor, mark, path, suggestions);
    });
    return part(title, withRest(entries, checked.counts[list]));
  });
  replyEditor.mark(marks);
  return [...lists, ...showEvidence(checked, byId("source").value), ...repairsAndValue(checked)];
}

/** @param {Checked | undefined} checked */
function showStages(checked) {
  const failedAt = STAGES.findIndex((stage) => stage === checked?.report.stage);
  const stages = STAGES.map((stage, place) => {
    const count = checked?.counts[stage];
    if (count?.found) return make("li.bad", `${stage}: ${errorCount(count)}`);
    if (place === failedAt && checked?.report.review) return make("li.warn", "needs approval");
    const hasPassed = checked && (checked.report.valid || place < failedAt);
    return hasPassed ? make("li.good", `${stage} ✓`) : make("li.quiet", stage);
  });
  byId("stages").replaceChildren(...stages);
}

/** @param {Inspection} inspection */
export function show(inspection) {
  const { checked, has_evidence } = inspection;
  if (!checked) replyEditor.mark([]);
  // The box stays as it is while the contract does not load.
  if (has_evidence !== undefined) byId("source").hidden = !has_evidence;
  byId("report").replaceChildren(...showContract(inspection), ...(checked ? showReply(checked) : []));
  showStages(checked);
  showPanels(inspection);
}

/** Takes away the last verdict, since the gateway has given none for the present text. */
export function showUnchecked() {
  show({ problems: [], warnings: [] });
  showState("not checked", "quiet");
}
