// Tool calls. A tool acts on its arguments, so no number in them may come out as another.

import { guarded } from "./errors.js";
import { findRounded, parse, requireText, stringify, unsafeIntegersIn } from "./json.js";
import type { Compiled } from "./native.js";
import { CHECK, kindOf, messagesOf, settingsOf } from "./options.js";
import { complete } from "./results.js";
import type { CallReport, CheckOptions, Json, Messages, Report } from "./types.js";

/** Without `hasBigInt`, the arguments are for code that reads them with `JSON.parse`. */
export function checkCall(
  compiled: Compiled,
  call: { name: string; input: string | object },
  messages: Messages,
  options: CheckOptions | undefined,
  hasBigInt: boolean,
): Report {
  const name = requireText(call.name, "the tool's name");
  const { input } = call;
  if (!["string", "object"].includes(kindOf(input))) throw new TypeError("the arguments must be a string or an object");
  const text = typeof input === "string" ? requireText(input, "the arguments") : stringify(input);
  const settings = settingsOf(options, CHECK);
  const earlier = messagesOf(messages);
  const sources = sourcesOf(options);
  const report = guarded(() => compiled.checkCall(name, text, earlier, settings, sources));
  return toCallReport(compiled, report, hasBigInt, () => unsafeIntegersIn(input));
}

export function checkCalls(compiled: Compiled, messages: Messages, options?: CheckOptions & { all?: boolean }): CallReport[] {
  const settings = settingsOf(options, { ...CHECK, all: "boolean" });
  const conversation = messagesOf(messages);
  const sources = sourcesOf(options);
  const reports = guarded(() => compiled.checkCalls(conversation, options?.all ?? false, settings, sources));
  let unsafe: Set<number> | undefined;
  return reports.map((report) => {
    const { message, id, name } = JSON.parse(report) as CallReport;
    const checked = toCallReport(compiled, report, true, () => (unsafe ??= unsafeIntegersIn(messages)));
    return Object.assign(checked, { message, id, name });
  });
}

function sourcesOf(options: CheckOptions | undefined): string | undefined {
  return options?.sources === undefined ? undefined : stringify(options.sources);
}

function toCallReport(compiled: Compiled, report: string, hasBigInt: boolean, alreadyRounded: () => Set<number>): Report {
  const rounded = findRounded(report, hasBigInt, alreadyRounded);
  const final = rounded === undefined ? report : guarded(() => compiled.refuseNumber(rounded, true));
  return complete(parse<Report>(final), (json: Json) => json);
}
