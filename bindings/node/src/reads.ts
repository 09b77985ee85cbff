// The parts of a value that rules could read. Where that cannot be told, it errs on the side of more.

import type { ExpressionRule, FunctionRule } from "./types.js";

/** A path, with all that is below it. `*` is any key or index, and `null` is none, so nothing below it is read. */
export type Read = readonly (string | null)[];

const STEP = /\.([\p{L}\p{N}_]+|\*)(?=[.[]|$)|\['([^'\\]*)'\]|\[(?:\*|\d+)\]/guy;

/** `self` or `root`, and the fields that follow it, up to a call or an index. */
const FIELDS = /\b(self|root)\b((?:\.\??\w+\b(?!\s*(?:\(|\/\/)))*)/g;

export function readsOf(rule: ExpressionRule | FunctionRule): Read[] {
  const at = String(rule.at ?? "$");
  const steps = [...at.slice(1).matchAll(STEP)];
  if (`$${steps.map(([text]) => text).join("")}` !== at) return [[]];
  const site = steps.map(([, name, quoted]) => name ?? quoted ?? "*");
  if ("check" in rule) return [site];
  const code = [...Object.values(rule.let ?? {}), rule.when, rule.assert].join(";");
  const named = Array.from(code.matchAll(FIELDS), ([, start, fields = ""]) => [
    ...(start === "self" ? site : []),
    ...(fields.match(/\w+/g) ?? []),
  ]);
  // Whether its site is there at all matters to a rule too.
  return [[...site, null], ...named];
}

/** The reads that reach a member, as paths from there. An item of a list has no key. */
export function readsBelow(reads: readonly Read[], key?: string): Read[] {
  const reaches = ([step]: Read) => step !== null && (step === undefined || step === "*" || step === (key ?? step));
  return reads.filter(reaches).map((read) => read.slice(1));
}
