// The settled value: a reply after Zod's defaults, overwrites and preprocessing, and before its transforms. It still
// has the shape that the rules are written for, so they can be run on it.

import { isPlainObject } from "../json.js";
import type { Json } from "../types.js";
import { whenReady } from "../waiting.js";
import { addGuard, guardFor } from "./guards.js";
import { type Def, type Parse, type ZodNode, contains, isPreprocess, rebuild } from "./tree.js";

/** Whether it is a pipe whose output may have another shape or meaning than its input. */
export function isTransform(node: ZodNode): boolean {
  const { in: first, out: second, transform } = node._zod.def;
  if (!first || !second) return false;
  const from = first._zod.def.type;
  const to = second._zod.def.type;
  if (transform || to === "transform") return true;
  if (isPreprocess(node) || from === "any" || from === "unknown") return false;
  return from !== to || (from !== "string" && from !== "number");
}

/** The schema whose output is the settled value of a reply that `judge` has passed. */
export function withoutTransforms(judge: ZodNode): ZodNode {
  return rebuild(judge, (node, copy, rebuilt) => {
    const { def } = node._zod;
    if (def.in && isTransform(node)) return rebuilt(def.in);
    if (def.type === "custom") return node;
    // The refinements have passed already.
    const changes: Partial<Def> = { checks: def.checks?.filter((check) => check._zod.def.check !== "custom") };
    if (contains(node, isTransform)) {
      // Its checks and its default are written for the transformed value.
      changes.checks = [];
      if (def.type === "default") changes.defaultValue = undefined;
    }
    const { options, discriminator, unionFallback } = def;
    if (!options || (discriminator && !unionFallback)) return addGuard(copy(changes), guardFor(def));
    return addGuard(copy(changes), () => chosenMember(options, rebuilt));
  });
}

/** Parses with the member of a union that the judge took, since a refinement or a transform may have decided that. */
function chosenMember([first, ...others]: ZodNode[], rebuilt: (member: ZodNode) => ZodNode): Parse {
  if (!first) return (payload) => payload;
  const parseFirst = rebuilt(first)._zod.run;
  if (others.length === 0) return parseFirst;
  const parseOthers = chosenMember(others, rebuilt);
  return (payload, context) => {
    const tried = first._zod.run({ value: payload.value, issues: [] }, { async: context.async });
    return whenReady(tried, ({ issues }) => (issues.length === 0 ? parseFirst : parseOthers)(payload, context));
  };
}

/** Zod's output as JSON. Where it says the same as `written`, it is `written` itself, so `===` tells of a change. */
export function asJson(output: unknown, written: Json | undefined): Json | undefined {
  if (output === written || output === undefined) return output as Json | undefined;
  if (Array.isArray(output)) return listAsJson(output, written);
  if (isPlainObject(output)) return objectAsJson(output, written);
  if (output instanceof Date) return written ?? output.toJSON();
  const isConverted = [typeof output, typeof written].sort().join() === "bigint,number";
  if (isConverted && Number(output) === Number(written)) return written;
  const isScalar = output === null || ["string", "boolean", "bigint"].includes(typeof output) || Number.isFinite(output);
  if (!isScalar) return written;
  // An overwrite may cut an emoji in half.
  return typeof output === "string" ? output.toWellFormed() : (output as Json);
}

function listAsJson(output: unknown[], written: Json | undefined): Json {
  const before = Array.isArray(written) ? written : undefined;
  const items = output.map((item, place) => asJson(item, before?.[place])).filter((item) => item !== undefined);
  return items.length === before?.length && items.every((item, place) => item === before[place]) ? before : items;
}

function objectAsJson(output: Record<string, unknown>, written: Json | undefined): Json {
  const before = isPlainObject(written) ? written : undefined;
  const members: [string, Json][] = [];
  let isSame = true;
  for (const key of Object.keys(output)) {
    const old = before && Object.hasOwn(before, key) ? before[key] : undefined;
    const member = asJson(output[key], old);
    if (member !== undefined) members.push([key, member]);
    isSame &&= member === old;
  }
  return before && isSame && members.length === Object.keys(before).length ? before : Object.fromEntries(members);
}
