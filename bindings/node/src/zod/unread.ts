// A default that follows a transform need not have the written type. That matters only where something reads it.

import { isPlainObject } from "../json.js";
import { type Read, readsBelow } from "../reads.js";
import type { Json } from "../types.js";
import { isTransform } from "./settled.js";
import { type ZodNode, childrenOf, contains, hasVocabulary } from "./tree.js";

/** The settled value without such defaults as no rule or vocabulary could read. `nodes` are the schemas at its place. */
export function withoutUnread(settled: Json, written: Json | undefined, nodes: ZodNode[], reads: readonly Read[]): Json {
  if (settled === written) return settled;
  if (Array.isArray(settled) && Array.isArray(written)) {
    return settled.map((item, place) =>
      withoutUnread(item, written[place], below(nodes, [`[${place}]`, "[*]"]), readsBelow(reads)),
    );
  }
  if (!isPlainObject(settled) || !isPlainObject(written)) return settled;
  const members = Object.entries(settled).flatMap(([key, member]): [string, Json][] => {
    const fields = below(nodes, [`.${key}`, ".*"]);
    const fieldReads = readsBelow(reads, key);
    if (Object.hasOwn(written, key)) return [[key, withoutUnread(member, written[key], fields, fieldReads)]];
    const isRead = fieldReads.length > 0 || fields.some((field) => contains(field, hasVocabulary));
    return !isRead && fields.some((field) => contains(field, isTransform)) ? [] : [[key, member]];
  });
  return Object.fromEntries(members);
}

/** The schemas that one of the steps leads to. One with a vocabulary stays, since that may read its members. */
function below(nodes: ZodNode[], steps: string[]): ZodNode[] {
  const found = new Set(nodes.filter(hasVocabulary));
  for (const [step, child] of nodes.flatMap(childrenOf)) {
    if (steps.includes(step)) found.add(child);
    if (step === "") for (const inner of below([child], steps)) found.add(inner);
  }
  return [...found];
}
