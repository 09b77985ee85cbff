// The copy of a Zod schema that judges replies. It differs where Zod would guess, round, drop an entry or skip a check.

import { exactInteger, isPlainObject } from "../json.js";
import { MustWait, isPromise, whenReady } from "../waiting.js";
import { type Check, type CheckDef, type Def, type Parse, type Payload, type ZodNode, contains, rebuild } from "./tree.js";

/** Wraps the parser of a copy, whose definition is `def`. */
type Guard = (parse: Parse, def: Def) => Parse;

/**
 * What a part of a schema is given. The JSON Schema has checked the type of a `checked` value. In a `union`, it may
 * have passed as another member's. A `converted` value comes from a pipe or is a key, and coercing it is intended.
 */
type Input = "checked" | "union" | "converted";

const ISO_DATE = /^\d{4}-\d{2}-\d{2}(T[\d:.]+(Z|[+-]\d{2}:\d{2}))?$/i;
const GROUPED_OR_FRACTION = /^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$/;
const LONG_INTEGER = /^\s*[+-]?\d{16,}\s*$/;

export function withGuards(root: ZodNode, input: Input = "checked"): ZodNode {
  return rebuild(root, (node, copy, rebuilt) => {
    const { def } = node._zod;
    // `z.instanceof` and its like put their test on the node itself, where a copy would lose it.
    if (def.type === "custom") return node;
    const changes: Partial<Def> = def.checks ? { checks: def.checks.map(guardedCheck) } : {};
    if (def.fn) changes.fn = neverAsync(def.fn);
    if (def.transform) changes.transform = withRealPromises(def.transform);
    if (input !== "converted") {
      if (def.out) changes.out = withGuards(def.out, "converted");
      if (def.keyType) changes.keyType = withGuards(def.keyType, "converted");
    }
    if (def.options && def.inclusive !== false) {
      const listed = new Set(def.options.flatMap(listedKeys));
      changes.options = def.options.map((member) => {
        const guarded = input === "checked" && contains(member, coerces) ? withGuards(member, "union") : rebuilt(member);
        return withKnownKey(guarded, keysOf(member), listed);
      });
    }
    const guarded = addGuard(copy(changes), guardFor(def));
    return input === "union" && coerces(node) ? addGuard(guarded, withoutCoercion) : guarded;
  });
}

/** Puts a guard between a new node and its parser, before its checks. */
export function addGuard(copy: ZodNode, guard: Guard | undefined): ZodNode {
  if (!guard) return copy;
  const internals = copy._zod;
  const hasChecks = internals.run !== internals.parse;
  internals.parse = guard(internals.parse, internals.def);
  if (!hasChecks) internals.run = internals.parse;
  return copy;
}

export function guardFor(def: Def): Guard | undefined {
  switch (def.type) {
    case "catch":
      return withoutFallback;
    case "number":
      return def.coerce ? (parse) => withoutMisreading(withoutRounding(parse, def), def) : withoutRounding;
    case "boolean":
      return def.coerce ? withoutMisreading : undefined;
    case "bigint":
      return def.coerce ? (parse) => withoutMisreading(withWrittenDigits(parse), def) : undefined;
    case "date":
      return def.coerce ? withoutGuessedDate : undefined;
    case "object": {
      const readsPrototype = Object.keys(def.shape ?? {}).some((key) => key in Object.prototype);
      if (readsPrototype) return (parse) => withoutProtoKey(withoutPrototype(parse));
      return def.catchall && withoutProtoKey;
    }
    case "record":
      return (parse) => withoutProtoKey(withEveryEntry(parse));
    case "pipe":
    case "promise":
      return awaited;
  }
}

function refuse(payload: Payload, message: string, path: string[] = []): Payload {
  payload.issues.push({ code: "custom", message, path, input: payload.value });
  return payload;
}

/** A fallback is a guess, so the model hears of the fault instead. */
function withoutFallback(parse: Parse, { innerType }: Def): Parse {
  return innerType?._zod.run ?? parse;
}

/** An integer past 2^53 arrives as a BigInt, which `z.number()` would refuse and `z.coerce.number()` would round. */
function withoutRounding(parse: Parse, { coerce }: Def): Parse {
  return (payload, context) => {
    // A pipe may hand the same integer over as text.
    const isLongText = coerce && typeof payload.value === "string" && LONG_INTEGER.test(payload.value);
    const value = isLongText ? BigInt(payload.value as string) : payload.value;
    if (typeof value === "bigint") {
      const float = Number(value);
      const isExact = Number.isFinite(float) && (BigInt(float) === value || exactInteger(float) === value);
      if (!isExact) return refuse(payload, "This number has more digits than the field can hold.");
      payload.value = float;
    }
    return parse(payload, context);
  };
}

/** Coercion makes 0 of a blank text, and `true` of "false". A pipe may hand over either. */
function withoutMisreading(parse: Parse, { type }: Def): Parse {
  return (payload, context) => {
    const { value } = payload;
    if (typeof value !== "string") return parse(payload, context);
    if (type === "boolean" && !/^(true|1|)$/i.test(value)) {
      return refuse(payload, 'Write "true" for true, or an empty string for false.');
    }
    if (type !== "boolean" && value.trim() === "") return refuse(payload, "Write a number here.");
    if (type === "number" && GROUPED_OR_FRACTION.test(value)) {
      return refuse(payload, "This point may group thousands. Leave it out if it does, or else add a 0 at the end.");
    }
    return parse(payload, context);
  };
}

/** `new Date` guesses at "03/04/2031" and at a time with no offset, and makes March of February 30. */
function withoutGuessedDate(parse: Parse): Parse {
  return (payload, context) => {
    const { value } = payload;
    if (typeof value !== "string") return parse(payload, context);
    const day = value.slice(0, 10);
    if (ISO_DATE.test(value) && new Date(day).toJSON()?.startsWith(day)) return parse(payload, context);
    return refuse(payload, 'Write a real date like "2031-04-17", or with a time like "2031-04-17T09:30:00-05:00".');
  };
}

/** `BigInt(1e23)` is the float's own value, which is not a 1 and 23 zeros. */
function withWrittenDigits(parse: Parse): Parse {
  return (payload, context) => {
    if (Number.isInteger(payload.value)) payload.value = exactInteger(payload.value as number);
    return parse(payload, context);
  };
}

function coerces(node: ZodNode): boolean {
  return node._zod.def.coerce === true;
}

/** A member that coerces would take another member's value, and make 0 of `null` or a date of "May 5". */
function withoutCoercion(parse: Parse, { type }: Def): Parse {
  return (payload, context) => {
    const { value } = payload;
    if (hasWrittenType(value, type)) return parse(payload, context);
    payload.issues.push({ code: "invalid_type", expected: type, input: value });
    return payload;
  };
}

function hasWrittenType(value: unknown, type: string): boolean {
  if (type === "date") return value instanceof Date || (typeof value === "string" && ISO_DATE.test(value));
  if (typeof value === "bigint") return type === "number" || type === "bigint";
  return type === "bigint" ? Number.isInteger(value) : typeof value === type;
}

/** A member of a union must not take another's answer and drop every key of it, or a key that is `listed` by one. */
function withKnownKey(member: ZodNode, known: string[], listed: Set<string>): ZodNode {
  if (known.length === 0) return member;
  const run: Parse = (payload, context) => {
    const keys = isPlainObject(payload.value) ? Object.keys(payload.value) : [];
    const lost = keys.filter((key) => !known.includes(key));
    const isForAnother = lost.some((key) => lost.length === keys.length || listed.has(key));
    return isForAnother ? refuse(payload, `Use the keys ${known.join(", ")}.`) : member._zod.run(payload, context);
  };
  // The member may be used elsewhere too, so it is not changed.
  return { _zod: Object.create(member._zod, { run: { value: run } }) as ZodNode["_zod"] };
}

/** The keys of an object that drops all others, under any wrappers. */
function keysOf(node: ZodNode): string[] {
  const { catchall, shape = {} } = unwrapped(node);
  return catchall ? [] : Object.keys(shape);
}

/** The keys that a member of a union names, even if it keeps others or is a union itself. */
function listedKeys(member: ZodNode): string[] {
  const { options, left, right, shape = {} } = unwrapped(member);
  return (options ?? (left && right && [left, right]))?.flatMap(listedKeys) ?? Object.keys(shape);
}

export function unwrapped({ _zod: { def, innerType } }: ZodNode): Def {
  const inner = def.innerType ?? innerType ?? (def.in?._zod.def.type === "transform" ? def.out : def.in);
  return inner ? unwrapped(inner) : def;
}

/** Zod would read a field that is left out, such as `constructor`, from the prototype. */
function withoutPrototype(parse: Parse): Parse {
  return (payload, context) => {
    if (isPlainObject(payload.value)) payload.value = Object.assign(Object.create(null), payload.value);
    return parse(payload, context);
  };
}

/** Depending on its version, Zod drops the key `__proto__` or makes its value the prototype. */
function withoutProtoKey(parse: Parse): Parse {
  return (payload, context) => {
    const hasKey = isPlainObject(payload.value) && Object.hasOwn(payload.value, "__proto__");
    return hasKey ? refuse(payload, "This key cannot be used.", ["__proto__"]) : parse(payload, context);
  };
}

/** A record's keys may be trimmed or read as numbers, so two of them can become one, and a long one another. */
function withEveryEntry(parse: Parse): Parse {
  return (payload, context) => {
    const keys = isPlainObject(payload.value) ? Object.keys(payload.value) : [];
    return whenReady(parse(payload, context), (result) => {
      const entries = result.value as object;
      if (result.issues.length > 0 || keys.every((key) => Object.hasOwn(entries, key))) return result;
      if (Object.keys(entries).length < keys.length) return refuse(result, "Two of these keys mean the same. Keep one.");
      const rounded = keys.find(
        (key) => /^-?[1-9]\d{15,}$/.test(key) && !Object.hasOwn(entries, key) && Object.hasOwn(entries, Number(key)),
      );
      return rounded ? refuse(result, "This key has more digits than can be held.", [rounded]) : result;
    });
  };
}

/** In a synchronous parse, Zod takes the promise of an async pipe for its result. */
function awaited(parse: Parse): Parse {
  return (payload, context) => {
    const result = parse(payload, context);
    if (context.async || !isPromise(result)) return result;
    throw new MustWait(result);
  };
}

function guardedCheck(check: Check): Check {
  const { def, constr } = check._zod;
  const remade = (changes: CheckDef) => new constr({ ...def, ...changes });
  if (def.check === "overwrite" && def.tx) return remade({ tx: neverAsync(def.tx) });
  if (def.check === "string_format" && def.fn) return remade({ fn: neverAsync(def.fn) });
  if (def.check !== "custom") return check;
  const { _zod: internals } = def.fn ? remade({ fn: withRealPromises(def.fn) }) : check;
  // Zod abandons a refinement that it cannot wait for, and an unhandled rejection would end the process.
  const run = (payload: Payload) => {
    const result = internals.check(payload);
    if (isPromise(result)) result.then(undefined, () => undefined);
    return result;
  };
  return { _zod: Object.create(internals, { check: { value: run } }) as Check["_zod"] };
}

/** Zod waits only for a `Promise`, and takes any other thenable, such as a database query, for a pass. */
function withRealPromises(original: (...parameters: unknown[]) => unknown): (...parameters: unknown[]) => unknown {
  return (...parameters) => {
    const result = original(...parameters);
    return isPromise(result) ? Promise.resolve(result) : result;
  };
}

/** Zod never waits for these, so a promise would pass as true or stand in the value. */
function neverAsync(original: (value: unknown) => unknown): (value: unknown) => unknown {
  return (value) => {
    const result = original(value);
    if (!isPromise(result)) return result;
    result.then(undefined, () => undefined);
    throw new TypeError("a string format or an overwrite cannot be async; use .refine() or .transform()");
  };
}
