// The JSON Schema of a Zod schema's input. Zod writes it, and each keyword that could refuse a value that Zod takes is
// moved to the description: the model still reads it, no provider enforces it, and Zod is the judge.

import { BOUNDS, READS_AS, type JsonSchema } from "../keywords.js";
import { hintOf, statementOf } from "./formats.js";
import { unwrapped } from "./guards.js";
import { isPortable } from "./patterns.js";
import { type CheckDef, type ZodNode, checksOf, contains, hasMeta, hasVocabulary, isPreprocess } from "./tree.js";

/** Zod copies a node's keywords to its wrappers, and these two travel with them until `finish` takes them out. */
const HINTS = "x-outvet-hints";
const PREPROCESSED = "x-outvet-preprocessed";

const TIME_KINDS = new Map<string | undefined, string>([
  ["date", "date"],
  ["time", "time"],
  ["datetime", "date-time"],
]);

/** The options for Zod's converter. What it cannot represent is refused beforehand, or filled in by `correct`. */
export const CONVERSION = { unrepresentable: "any", override: correct };

function correct({ zodSchema: node, jsonSchema: json }: { zodSchema: ZodNode; jsonSchema: JsonSchema }): void {
  if (node._zod.toJSONSchema?.()) return;
  correctByType(node, json);
  // What the author wrote with `.meta()` stands.
  const meta = node.meta?.() ?? {};
  for (const keyword of [...BOUNDS, "type", "allOf", "contentEncoding"]) {
    if (keyword in meta) json[keyword] = meta[keyword];
  }
}

function correctByType(node: ZodNode, json: JsonSchema): void {
  const { def, pattern } = node._zod;
  const checks = checksOf(node);
  switch (def.type) {
    case "string":
      return correctString(checks, json);
    case "number":
      return correctNumber(checks, json);
    case "array":
    case "tuple":
      if (afterOverwrite(checks).length > 0) leaveBoundsToZod(json);
      return;
    case "template_literal":
      if (pattern && !isPortable(pattern)) leaveToZod(json, "pattern");
      return;
    case "date":
      // `new Date` guesses at any other text, and takes a time with no offset to be the server's.
      json.anyOf = ["date-time", "date"].map((format) => ({ type: "string", format }));
      return addRange(checks, json);
    case "bigint":
      json.type = "integer";
      return addRange(checks, json);
    case "union":
      return correctUnion(node, json);
    case "record":
      return correctRecord(node, json);
    case "default":
      // Null and no value then come to the same, so the wire schema needs no marker to tell them apart.
      if (json.default === null && def.innerType?._zod.def.type === "nullable") json["x-absent-as-null"] = true;
      return;
    case "catch":
      // Zod gives the fallback as a default, and it is never used.
      delete json.default;
      return;
    case "pipe":
      if (isPreprocess(node)) correctPreprocess(node, json);
  }
}

function correctString(checks: CheckDef[], json: JsonSchema): void {
  for (const keyword of ["format", "pattern", "allOf", "contentEncoding", HINTS]) delete json[keyword];
  const late = afterOverwrite(checks);
  if (late.some(({ check }) => check?.includes("length"))) leaveBoundsToZod(json);
  const patterns = new Set<string>();
  for (const check of checks.filter(({ check }) => check === "string_format")) {
    const { format, pattern, hint } = late.includes(check) ? { hint: hintOf(check) } : statementOf(check);
    if (format) json.format = format;
    if (TIME_KINDS.has(check.format)) json[READS_AS] = TIME_KINDS.get(check.format);
    if (pattern) patterns.add(pattern);
    if (hint) addHint(json, hint);
  }
  if (patterns.size === 1) [json.pattern] = patterns;
  if (patterns.size > 1) json.allOf = Array.from(patterns, (pattern) => ({ pattern }));
}

function correctNumber(checks: CheckDef[], json: JsonSchema): void {
  delete json[HINTS];
  delete json.allOf;
  for (const keyword of BOUNDS) {
    if (!Number.isFinite(json[keyword])) delete json[keyword];
  }
  const late = afterOverwrite(checks);
  if (late.length > 0) leaveBoundsToZod(json);
  if (late.some(({ check }) => check === "number_format")) json.type = "number";
  // Zod allows for the rounding of floats, and takes 0.1 + 0.2 as a multiple of 0.1.
  if (!Number.isInteger(json.multipleOf)) leaveToZod(json, "multipleOf");
}

/** Whether it may refuse a text that its JSON Schema passes, and has no format or pattern there for that check. */
export function hasUnstatedCheck(node: ZodNode): boolean {
  const checks = checksOf(node);
  const isUnstated = (check: CheckDef) => {
    const { format, pattern } = statementOf(check);
    return check.check === "custom" || (check.check === "string_format" && !format && !pattern);
  };
  return node._zod.def.type === "pipe" || afterOverwrite(checks).length > 0 || checks.some(isUnstated);
}

/** The checks that see a changed value and not the one that was written. `z.url()` trims, as an overwrite may. */
function afterOverwrite(checks: CheckDef[]): CheckDef[] {
  const first = checks.findIndex(({ check, format }) => check === "overwrite" || format === "url");
  return first < 0 ? [] : checks.slice(first + 1).filter(({ check }) => check !== "overwrite" && check !== "custom");
}

function addRange(checks: CheckDef[], json: JsonSchema): void {
  delete json[HINTS];
  for (const { check, value, inclusive } of checks) {
    if (check !== "greater_than" && check !== "less_than") continue;
    const side = check === "greater_than" ? "Minimum" : "Maximum";
    const keyword = inclusive ? side.toLowerCase() : `exclusive${side}`;
    if (typeof value === "bigint" && Number.isSafeInteger(Number(value))) json[keyword] = Number(value);
    else addHint(json, `${keyword}: ${value instanceof Date ? value.toISOString() : value}`);
  }
}

function correctUnion({ _zod: { def } }: ZodNode, json: JsonSchema): void {
  const { discriminator, options = [] } = def;
  if (json.anyOf) json.anyOf = withVocabulariesFirst(json.anyOf, options);
  if (!json.oneOf) return;
  if (discriminator !== undefined && !def.unionFallback) {
    // Without a tag, Zod would choose the member that has a default for it, and drop the keys of the one that was meant.
    const looksOptional = options.some((member) => member._zod.def.shape?.[discriminator]?._zod.optin);
    if (!looksOptional && !options.some((member) => member._zod.propValues?.[discriminator]?.has(undefined))) return;
    json.required = [discriminator];
  }
  // Members that only Zod tells apart may both pass their JSON Schemas.
  json.anyOf = json.oneOf;
  delete json.oneOf;
}

/** The first member that an object fits decides which of its strings are names, and Zod may take a later one. */
function withVocabulariesFirst(written: JsonSchema[], members: ZodNode[]): JsonSchema[] {
  const counts = members.map((member) => {
    const fields = Object.values(unwrapped(member).shape ?? { member });
    return fields.filter((field) => contains(field, hasVocabulary)).length;
  });
  return written
    .map((json, place) => ({ json, count: counts[place] ?? 0 }))
    .sort((first, second) => second.count - first.count)
    .map(({ json }) => json);
}

/** The bounds hold for what the function returns, and not for what is written. */
function correctPreprocess(node: ZodNode, json: JsonSchema): void {
  // Zod judges neither a bound that is written with `.meta()` nor the spelling of a date.
  const keepsBounds = contains(node, (part) => hasMeta(part, ...BOUNDS) || part._zod.def.type === "date");
  json[PREPROCESSED] = keepsBounds ? "with bounds" : "without bounds";
  if (!keepsBounds) leaveBoundsToZod(json);
}

/** A loose record passes other keys through unchecked, and only one exact pattern can say which those are. */
function correctRecord({ _zod: { def } }: ZodNode, json: JsonSchema): void {
  if (def.mode !== "loose" || !def.keyType) return;
  const [check, ...others] = checksOf(def.keyType);
  const [values] = Object.values(json.patternProperties ?? {});
  if (values && check && others.length === 0 && statementOf(check).pattern !== undefined) return;
  if (values) json.additionalProperties = values;
  delete json.patternProperties;
  if (!contains(def.keyType, (part) => hasMeta(part, "x-vocabulary", ...BOUNDS))) delete json.propertyNames;
}

function leaveBoundsToZod(json: JsonSchema): void {
  for (const keyword of BOUNDS) leaveToZod(json, keyword);
}

function leaveToZod(json: JsonSchema, keyword: string): void {
  const bound = json[keyword] as string | number | undefined;
  // Every `z.int()` has the bounds of a safe integer, which tell the model nothing.
  if (bound !== undefined && Math.abs(Number(bound)) !== Number.MAX_SAFE_INTEGER) addHint(json, `${keyword}: ${bound}`);
  delete json[keyword];
}

function addHint(json: JsonSchema, hint: string): void {
  json[HINTS] = [...((json[HINTS] as string[] | undefined) ?? []), hint];
}

function describeHints(json: JsonSchema): void {
  const hints = json[HINTS] as string[] | undefined;
  if (hints) json.description = [json.description ?? [], hints].flat().join("\n");
  delete json[HINTS];
}

/** The vocabulary of a nullable string is meant for the string. */
function letNullPassVocabulary(json: JsonSchema): void {
  const vocabulary = json["x-vocabulary"];
  if (typeof vocabulary !== "string") return;
  const members = json.anyOf ?? [json.type].flat().map((type): JsonSchema => ({ type }));
  const [text, ...others] = members.filter(({ type }) => type !== "null");
  if (members.length !== 2 || others.length > 0 || text?.type !== "string" || "x-vocabulary" in text) return;
  if (!json.anyOf) delete json.type;
  json.anyOf = [{ ...text, "x-vocabulary": vocabulary }, { type: "null" }];
  delete json["x-vocabulary"];
}

/** The schema that Zod wrote, without the marks, and the parts of it that a `preprocess` function reads first. */
export function finish(written: object): { jsonSchema: JsonSchema; preprocessed: Set<JsonSchema>; leavesChecksToZod: boolean } {
  const text = JSON.stringify(written);
  const preprocessed = new Set<JsonSchema>();
  const revive = (_: string, member: unknown) => {
    if (typeof member !== "object" || member === null) return member;
    const json = member as JsonSchema;
    describeHints(json);
    letNullPassVocabulary(json);
    if (json[PREPROCESSED]) preprocessed.add(json);
    // While Zod was writing, the members of a union were shared with their other uses.
    for (const option of json[PREPROCESSED] === "without bounds" ? (json.anyOf ?? []) : []) {
      leaveBoundsToZod(option);
      describeHints(option);
    }
    delete json[PREPROCESSED];
    // Zod takes a key that either side of an intersection knows, where each member of `allOf` would refuse the other's.
    for (const side of Array.isArray(json.allOf) ? json.allOf : []) {
      if (side.additionalProperties === false) delete side.additionalProperties;
    }
    return json;
  };
  return { jsonSchema: JSON.parse(text, revive) as JsonSchema, preprocessed, leavesChecksToZod: text.includes(HINTS) };
}
