// JSON without silent changes: integers keep every digit, and what JSON cannot hold is refused.

/** A BigInt passes through the built-in functions as a string that starts with this, as no well-formed string does. */
const MARK = "\ud800";

/** `1e9999` is short to write and long to hold, so the zeros that one text may add are limited. */
const MOST_ZEROS = 10_000_000;

/** A text without this has no number that a float would change. */
const LONG_NUMBER = /[\d.]{16}|\d[eE]/;

/** An escape, a quote or a number. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/** The addon would replace a lone surrogate with U+FFFD, and so check another text than the caller's. */
export function requireText(text: unknown, what: string): string {
  if (typeof text !== "string") throw new TypeError(`${what} must be a string`);
  if (!text.isWellFormed()) throw new TypeError(`${what} has a lone surrogate`);
  return text;
}

/** As `JSON.stringify`, but it writes a BigInt's digits, and refuses `NaN`, a `Map` or a lone surrogate. */
export function stringify(value: unknown, space?: number): string {
  let hasMarks = false;
  const replace = (key: string, member: unknown) => {
    requireText(key, "a key");
    if (typeof member === "string") return requireText(member, key ? `the text at \`${key}\`` : "the text");
    if (typeof member === "bigint") {
      hasMarks = true;
      return MARK + member;
    }
    if (isLostInJson(member)) throw new TypeError(`${key ? `the value at \`${key}\`` : "the value"} has no JSON form`);
    return member;
  };
  const text = JSON.stringify(value, replace, space) as string | undefined;
  if (text === undefined) throw new TypeError("undefined has no JSON form");
  return hasMarks ? text.replace(/"\\ud800(-?\d+)"/g, "$1") : text;
}

function isLostInJson(value: unknown): boolean {
  if (typeof value === "number") return !Number.isFinite(value);
  if (typeof value === "object") return value instanceof Map || value instanceof Set || value instanceof Promise;
  return typeof value === "function" || typeof value === "symbol";
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The lists and objects of each parsed text that had a number with more digits than a float keeps. */
const rounded = new WeakSet<object>();

/** Whether `parse` rounded a number in the text that this part came from. */
export function hasRoundedNumber(part: object): boolean {
  return rounded.has(part);
}

/**
 * The first number in JSON text that would come out as another. With `hasBigInt`, that is so of an integer only if it
 * is among those that were floats before they became text.
 */
export function findRounded(text: string, hasBigInt: boolean, wereFloats?: () => ReadonlySet<number>): string | undefined {
  if (!LONG_NUMBER.test(text)) return undefined;
  let isInString = false;
  let floats: ReadonlySet<number> | undefined;
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === '"') isInString = !isInString;
    if (isInString || Number.isNaN(Number(token))) continue;
    const isExact = (hasBigInt && !/[.eE]/.test(token)) || (Number.isFinite(Number(token)) && floatHolds(token));
    if (!isExact || (floats ??= wereFloats?.())?.has(Number(token))) return token;
  }
  return undefined;
}

/** The floats in a value that are too large to tell whether `JSON.parse` has rounded them. */
export function unsafeIntegersIn(value: unknown): Set<number> {
  const found = new Set<number>();
  JSON.stringify(value, (_, member: unknown) => {
    if (typeof member === "number" && Math.abs(member) > Number.MAX_SAFE_INTEGER) found.add(member);
    return typeof member === "bigint" || ArrayBuffer.isView(member) ? null : member;
  });
  return found;
}

/** Parses JSON that the addon wrote. */
export function parse<T>(text: string): T {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text) as T;
  const integers: bigint[] = [];
  const budget = { zeros: MOST_ZEROS };
  let isInString = false;
  let isRounded = false;
  const marked = text.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    if (isInString || token === '"') return token;
    const integer = wideInteger(token, budget);
    if (integer !== undefined) return `"${MARK}${integers.push(integer) - 1}"`;
    isRounded ||= !floatHolds(token);
    return token;
  });
  const revive = (_: string, value: unknown) => {
    if (isRounded && typeof value === "object" && value !== null) rounded.add(value);
    return typeof value === "string" && value.startsWith(MARK) && !value.isWellFormed() ? integers[+value.slice(1)] : value;
  };
  return JSON.parse(marked, integers.length > 0 || isRounded ? revive : undefined) as T;
}

/** Whether the nearest float, in its shortest form, is the number that was written. */
function floatHolds(written: string): boolean {
  const shortest = String(Number(written));
  if (shortest === written) return true;
  const [digits, exponent] = decimal(written);
  const [itsDigits, itsExponent] = decimal(shortest);
  return !/\d/.test(digits) || (digits === itsDigits && exponent === itsExponent);
}

/** The integer that a whole float's shortest form stands for. */
export function exactInteger(float: number): bigint {
  if (Number.isSafeInteger(float)) return BigInt(float);
  const [digits, exponent] = decimal(String(float));
  return BigInt(digits) * 10n ** BigInt(exponent);
}

/** The number as a BigInt, if it is an integer that a float would not do for. */
function wideInteger(written: string, budget: { zeros: number }): bigint | undefined {
  const float = Number(written);
  if (Math.abs(float) <= Number.MAX_SAFE_INTEGER) return undefined;
  if (!/[.eE]/.test(written)) return BigInt(written);
  const [digits, exponent] = decimal(written);
  if (Number.isFinite(float) && (exponent < 0 || floatHolds(written))) return undefined;
  budget.zeros -= exponent;
  if (exponent < 0 || budget.zeros < 0) throw new RangeError(`the number ${written.slice(0, 40)} is too large to hold`);
  return BigInt(digits) * 10n ** BigInt(exponent);
}

/** The significant digits, with the sign, and their power of ten. */
function decimal(written: string): [string, number] {
  const [mantissa = "", exponent = "0"] = written.split(/[eE]/);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^(-?)0+/, "$1");
  let end = digits.length;
  while (digits[end - 1] === "0") end -= 1;
  return [digits.slice(0, end), Number(exponent) - fraction.length + digits.length - end];
}
