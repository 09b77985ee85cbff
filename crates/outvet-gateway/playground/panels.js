// The tabs that show a text or a table to copy: Feedback, Prompt, Schema and Providers.

/** @import { Checked, Enforcement, Inspection, Prompt } from "./types.js" */

import { byId, make } from "./dom.js";

const LEGEND = {
  enforced: "the provider holds the model to it",
  hinted: "the model is told of it",
  checked: "the model is not told until a reply breaks it",
};

/**
 * @param {string} text
 * @param {Node} shown Where the text stands, to be selected if the clipboard is closed to the page, as over plain HTTP.
 */
function copyButton(text, shown) {
  const button = make("button", "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(shown);
      button.textContent = "Selected: press Ctrl+C";
    }
  };
  button.onblur = () => (button.textContent = "Copy");
  return button;
}

/**
 * @param {(Node | string)[]} caption
 * @param {string} text What Copy gives.
 * @param {Node} shown
 */
function copyable(caption, text, shown = make("pre", text)) {
  const body = Object.assign(make("div.scrolling", shown), { tabIndex: 0 });
  return [make("div.caption", make("div.quiet", ...caption), copyButton(text, shown)), body];
}

/** @param {Checked} checked */
function feedbackPanel({ report: { feedback } }) {
  if (feedback === undefined) return [make("div.quiet", "The reply is valid, so the model is told nothing.")];
  return copyable(["The model is told this about the reply."], feedback);
}

/** @param {Prompt} prompt */
function promptPanel(prompt) {
  if ("error" in prompt) return [make("div.bad", prompt.error)];
  const whose = prompt.is_sent
    ? "Run sends this system prompt to the gateway's model."
    : "This is the prompt for the chosen wire shape. Choose none to see the one that Run sends.";
  return copyable([whose], prompt.text);
}

/** @param {string} schema */
function schemaPanel(schema) {
  const provider = byId("provider").value;
  const whose = provider
    ? `This is the schema that ${provider} is sent.`
    : "This is the contract's own schema. Choose a wire shape above to see the one that a provider is sent.";
  return copyable([whose], schema);
}

/** @param {string[][]} rows The first holds the headings. */
function markdownTable([headings = [], ...rows]) {
  const line = (/** @type {string[]} */ cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("");
}

/** @param {Enforcement} enforcement */
function providersPanel({ providers, rows, left_out }) {
  const constraints = rows.map((row) => ({ ...row, statuses: providers.map((name) => row.status[name] ?? "checked") }));
  const isEnforcedByAll = (/** @type {string[]} */ statuses) => statuses.every((status) => status === "enforced");
  // What every provider enforces is the least worth reading, so it comes last.
  constraints.sort((a, b) => Number(isEnforcedByAll(a.statuses)) - Number(isEnforcedByAll(b.statuses)));
  const headings = ["Constraint", ...providers];
  const table = make("table", make("tr", ...headings.map((name) => make("th", name))));
  const copied = [headings];
  for (const { path, constraint, statuses } of constraints) {
    const cells = statuses.map((status) => make(`td.${status}`, status));
    table.append(make("tr", make("td", make("code", path), ` ${constraint}`), ...cells));
    copied.push([`${path} ${constraint}`, ...statuses]);
  }
  const legend = Object.entries(LEGEND).flatMap(([status, meaning]) => [make(`b.${status}`, status), `: ${meaning}. `]);
  legend.push("outvet checks them all.");
  if (left_out > 0) {
    const limit = `This shows ${rows.length} of ${rows.length + left_out} constraints.`;
    legend.push(make("div.warn", `${limit} \`outvet schema --explain\` lists all.`));
  }
  return copyable(legend, markdownTable(copied), table);
}

/** @param {Partial<Inspection>} inspection */
export function showPanels({ checked, prompt, schema, enforcement }) {
  const panels = {
    feedback: checked && feedbackPanel(checked),
    prompt: prompt && promptPanel(prompt),
    schema: schema === undefined ? undefined : schemaPanel(schema),
    providers: enforcement && providersPanel(enforcement),
  };
  for (const [id, parts] of Object.entries(panels)) {
    const { scrollTop = 0, scrollLeft = 0 } = byId(id).querySelector(".scrolling") ?? {};
    byId(id).replaceChildren(...(parts ?? [make("div.quiet", "There is none until the contract loads with its parameters.")]));
    byId(id).querySelector(".scrolling")?.scrollTo(scrollLeft, scrollTop);
  }
}
