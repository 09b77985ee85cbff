// From Zod's issues to what the model is told.

import type { Fault } from "../schema.js";
import { KEYWORD_FORMATS, LONGEST_SHOWN, adviceOn, isNamedFormat } from "./formats.js";

export interface ZodIssue {
  code: string;
  message: string;
  path: PropertyKey[];
  origin?: string;
  expected?: string;
  inclusive?: boolean;
  format?: string;
  pattern?: string;
  /** The issues of each member of a union. */
  errors?: ZodIssue[][];
  /** The issues of a record's key. */
  issues?: ZodIssue[];
}

const TYPE_ERRORS = new Map([
  ["string", ["string_type"]],
  ["number", ["float_type", "int_type"]],
  ["int", ["int_from_float"]],
  ["boolean", ["bool_type"]],
  ["array", ["list_type"]],
  ["object", ["dict_type"]],
]);

/** The paths of the issues that have Zod's stock wording. The path is all that a finished issue keeps of a raw one. */
const stock = new WeakSet<object>();

/** Zod calls this only for an issue that the schema's author gave no message. */
export function noteStockWording(issue: { path?: PropertyKey[] }): undefined {
  stock.add((issue.path ??= []));
}

export function faultsOf(issue: ZodIssue): Fault[] {
  const path = issue.path.map((key) => (typeof key === "number" ? key : String(key)));
  const fault = { message: messageOf(issue).toWellFormed(), suggestions: suggestionsFor(issue), path };
  // The JSON Schema may have found the same fault. Its words stay, unless the author has better or they are a pattern.
  const isCustom = !stock.has(issue.path);
  const hasPlainerWords = hasNamedFormat(issue) && !KEYWORD_FORMATS.has(issue.format);
  const types = isCustom || hasPlainerWords ? errorTypesOf(issue) : [];
  return types.length > 0 ? types.map((rewords) => ({ ...fault, rewords })) : [fault];
}

function messageOf({ message, format, pattern = "" }: ZodIssue): string {
  const isLong = format === "regex" && pattern.lastIndexOf("/") - 1 > LONGEST_SHOWN && message.includes(pattern);
  return isLong ? "This does not have the form that the schema gives for this value." : message;
}

function hasNamedFormat(issue: ZodIssue): issue is ZodIssue & { format: string } {
  return issue.code === "invalid_format" && issue.format !== undefined && isNamedFormat(issue.format);
}

function suggestionsFor(issue: ZodIssue): string[] {
  if (hasNamedFormat(issue)) {
    const [, source, flags] = /^\/(.*)\/(\w*)$/s.exec(issue.pattern ?? "") ?? [];
    return [adviceOn(issue.format, source === undefined ? undefined : new RegExp(source, flags))];
  }
  // Of a union or a key, Zod says only that it is invalid.
  const causes = issue.issues ?? issue.errors?.flatMap((member) => member.slice(0, 1)) ?? [];
  return causes.map((cause) => [...cause.path.map(String), messageOf(cause)].join(": ").toWellFormed());
}

/** The types that the JSON Schema's error for the same fault may have. */
function errorTypesOf({ code, origin, expected = "", inclusive, format = "" }: ZodIssue): string[] {
  const orEqual = inclusive ? "_equal" : "";
  switch (code) {
    case "invalid_format":
      if (format === "datetime") return ["format", "string_pattern_mismatch"];
      return [KEYWORD_FORMATS.has(format) ? "format" : "string_pattern_mismatch"];
    case "too_small":
      return [origin === "string" ? "string_too_short" : origin === "array" ? "too_short" : `greater_than${orEqual}`];
    case "too_big":
      return [origin === "string" ? "string_too_long" : origin === "array" ? "too_long" : `less_than${orEqual}`];
    case "not_multiple_of":
      return ["multiple_of"];
    case "invalid_value":
      return ["enum", "literal_error", "missing"];
    case "invalid_type":
      return ["missing", ...(TYPE_ERRORS.get(expected) ?? [])];
    default:
      return [];
  }
}
