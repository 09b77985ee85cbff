// Refuses a Zod schema with a part that no JSON can fill, or that could not be checked.

import { ContractError } from "../errors.js";
import { unwrapped } from "./guards.js";
import { hasUnstatedCheck } from "./json-schema.js";
import { type ZodNode, childrenOf, contains, hasEvidence, hasVocabulary, isPreprocess } from "./tree.js";

const JSON_TYPES = new Set(
  `any array boolean catch default enum file intersection lazy literal never nonoptional null nullable number object
  optional pipe prefault promise readonly record string template_literal tuple union unknown`.split(/\s+/),
);

const WAYS_OUT = new Map([
  ["date", "use z.coerce.date(), or z.iso.date() or z.iso.datetime() with a transform"],
  ["bigint", "use z.coerce.bigint()"],
  ["set", "use z.array(…) with a transform"],
  ["map", "use z.record(…) with a transform"],
  ["undefined", "use .optional()"],
]);

export function requireSupported(root: ZodNode): void {
  const seen = { plain: new Set<ZodNode>(), preprocessed: new Set<ZodNode>() };

  function visit(node: ZodNode, path: string, place: keyof typeof seen): void {
    // A node that writes its own JSON Schema has said what fills it.
    if (seen[place].has(node) || node._zod.toJSONSchema?.()) return;
    seen[place].add(node);
    const { def } = node._zod;
    const isConverted = ["date", "bigint"].includes(def.type) && (def.coerce || place === "preprocessed");
    if (!isConverted && !JSON_TYPES.has(def.type)) {
      const wayOut = WAYS_OUT.get(def.type) ?? "describe the JSON that the model writes, and convert it with a transform";
      refuse(`the ${def.type} type at ${path} has no JSON form`, wayOut);
    }
    if (def.type === "literal" && !def.values?.every(isJsonLiteral)) {
      refuse(`the literal at ${path} has no JSON form`, "use a string, a number, a boolean or null");
    }
    if (def.shape && Object.hasOwn(def.shape, "__proto__")) {
      refuse(`Zod cannot check the key \`__proto__\` at ${path}`, "give the field another name");
    }
    if (def.options && hidesVocabulary(node)) {
      const message = `the vocabulary at ${path} would not be checked, since only Zod can judge another string of its union`;
      refuse(message, "give that string a plain pattern, or a field of its own");
    }
    if (def.keyType && contains(def.keyType, hasEvidence)) {
      refuse(`the evidence on the keys at ${path} would not be checked`, "use a list of objects, with the key as a field");
    }
    if (!def.in || !def.out) {
      for (const [step, child] of childrenOf(node)) visit(child, path + step, place);
    } else if (isPreprocess(node)) {
      visit(def.out, path, "preprocessed");
    } else if (contains(def.out, hasVocabulary) && !hasVocabulary(node) && !contains(def.in, hasVocabulary)) {
      refuse(`the vocabulary at ${path} follows a pipe, so it would not be checked`, "put it on the pipe's first schema");
    } else if (contains(def.out, hasEvidence)) {
      refuse(`the evidence at ${path} follows a pipe, so it would not be checked`, "put it on the pipe's first schema");
    } else {
      visit(def.in, path, place);
    }
  }

  visit(root, "$", "plain");
}

/** Any text would pass the JSON Schema as the other string, and Zod would then take it as the vocabulary's. */
function hidesVocabulary(union: ZodNode): boolean {
  const strings = membersOf(union).filter((member) => unwrapped(member).type === "string");
  const others = strings.filter((member) => !contains(member, hasVocabulary));
  return others.length < strings.length && others.some((member) => contains(member, hasUnstatedCheck));
}

function membersOf(node: ZodNode): ZodNode[] {
  return unwrapped(node).options?.flatMap(membersOf) ?? [node];
}

function isJsonLiteral(value: unknown): boolean {
  return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function refuse(message: string, suggestion: string): never {
  throw new ContractError(`${message}; ${suggestion}`, [{ message, suggestion }]);
}
