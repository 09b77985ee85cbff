// The settled value: a reply after Zod's defaults, overwrites and preprocessing, and before its transforms. It still
// has the shape that the rules are written for, so they can be run on it.

import { isPlainObject } from "../json.js";
import type { Json } from "../types.js";
import { whenReady } from "../waiting.js";
import { addGuard, guardFor } from "./guards.js";
import { type Def, type Parse, type Payload, type ZodNode, checksOf, contains, isPreprocess, rebuild } from "./tree.js";

/** Rules see an infinite default as this number, which is beyond every float. */
const INFINITY = 10n ** 309n;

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
    if (def.in && def.out && isTransform(node)) {
      const first = rebuilt(def.in);
      if (!contains(def.out, changesValue)) return first;
      const parse = withSecondsChanges(def, def.in, first, rebuilt(def.out));
      return addGuard(copy({ checks: [] }), () => parse);
    }
    if (def.type === "custom") return node;
    // The refinements have passed already.
    const changes: Partial<Def> = { checks: def.checks?.filter((check) => check._zod.def.check !== "custom") };
    if (contains(node, isTransform)) {
      // Its checks and its default are written for the transformed value.
      changes.checks = [];
      if (def.type === "default" && def.innerType) {
        const parse = withOutputDefault(def, def.innerType, rebuilt(def.innerType));
        return addGuard(copy(changes), () => parse);
      }
    }
    const { options, discriminator, unionFallback } = def;
    if (!options || (discriminator && !unionFallback)) return addGuard(copy(changes), guardFor(def));
    return addGuard(copy(changes), () => chosenMember(options, rebuilt));
  });
}

function changesValue(node: ZodNode): boolean {
  const hasOverwrite = checksOf(node).some(({ check, format }) => check === "overwrite" || format === "url");
  return hasOverwrite || isPreprocess(node) || ["default", "prefault"].includes(node._zod.def.type);
}

function parsed(node: ZodNode, value: unknown, context: Parameters<Parse>[1]): ReturnType<Parse> {
  return node._zod.run({ value, issues: [] }, context);
}

/** Settles a pipe: `first` and `second` are its settling halves, and `judge` is its first half with any transforms. */
function withSecondsChanges({ transform }: Def, judge: ZodNode, first: ZodNode, second: ZodNode): Parse {
  const decode = (given: Payload) => (transform ? transform(given.value, given) : given.value);
  return (payload, context) => {
    const handedOver = whenReady(parsed(judge, payload.value, context), decode);
    return whenReady<unknown, Payload>(handedOver, (before) =>
      whenReady<Payload, Payload>(parsed(second, before, context), (after) =>
        whenReady<Payload, Payload>(first._zod.run(payload, context), (settled) => {
          settled.value = withChanges(settled.value, before, after.value);
          return settled;
        }),
      ),
    );
  };
}

/** Makes in `settled` the changes that led from `before` to `after`, as far as they keep the written shape. */
function withChanges(settled: unknown, before: unknown, after: unknown): unknown {
  if (before === after || after === undefined) return settled;
  if (before === undefined) return after;
  if (Array.isArray(settled) && Array.isArray(before) && Array.isArray(after)) {
    if (settled.length !== before.length) return settled;
    return after.map((item, place) => withChanges(settled[place], before[place], item));
  }
  if (isPlainObject(settled) && isPlainObject(before) && isPlainObject(after)) {
    const changed = Object.keys(after).map((key) => [key, withChanges(settled[key], before[key], after[key])]);
    return { ...settled, ...Object.fromEntries(changed) };
  }
  return settled === before && typeof before === typeof after ? after : settled;
}

/**
 * Settles a default that follows a transform. A codec gives its written form. Any other stands as it is, so the rules
 * judge it if it has the written type, and the schema refuses it if not.
 */
function withOutputDefault(def: Def, judge: ZodNode, settler: ZodNode): Parse {
  const canEncode = !contains(judge, (node) => node._zod.def.type === "transform");
  const fill: Parse = (payload, context) => {
    payload.value = def.defaultValue;
    if (!canEncode) return payload;
    return whenReady(parsed(judge, payload.value, { ...context, direction: "backward" }), (encoded) => {
      if (encoded.issues.length === 0) payload.value = encoded.value;
      return payload;
    });
  };
  return (payload, context) => {
    if (payload.value === undefined) return fill(payload, context);
    // Zod also takes the default where the transform gives no value.
    return whenReady(parsed(judge, payload.value, context), ({ value }) =>
      value === undefined ? fill(payload, context) : settler._zod.run(payload, context),
    );
  };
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
  if (!isScalar) return written === undefined ? defaultAsJson(output) : written;
  // An overwrite may cut an emoji in half.
  return typeof output === "string" ? output.toWellFormed() : (output as Json);
}

/** A default that JSON has no form for must not pass as a field that was left out. */
function defaultAsJson(output: unknown): Json | undefined {
  if (output === Infinity) return INFINITY;
  if (output === -Infinity) return -INFINITY;
  if (output instanceof Set) return asJson([...output], undefined);
  if (output instanceof Map) return asJson(Object.fromEntries(output), undefined);
  if (Number.isNaN(output)) return "NaN";
  const object = output as { toJSON?(): unknown };
  return asJson(object.toJSON ? object.toJSON() : { ...object }, undefined);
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
