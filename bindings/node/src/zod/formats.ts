// Zod's string formats: what JSON Schema can say of each, and what the model is told.

import { isPortable } from "./patterns.js";
import type { CheckDef } from "./tree.js";

/** These formats of JSON Schema's take all that Zod's do. Its `email`, `uri`, `duration` and `hostname` take less. */
export const KEYWORD_FORMATS = new Map([
  ["date", "date"],
  ["guid", "uuid"],
  ["uuid", "uuid"],
  ["ipv4", "ipv4"],
  ["ipv6", "ipv6"],
]);

/** The checks whose pattern is all that there is to say. */
const PLAIN_PATTERNS = new Set(["regex", "starts_with", "ends_with", "includes"]);

/** The formats that take no string outside their pattern. A custom format with a pattern is one too. */
const PATTERN_FORMATS = new Set(
  `base64 base64url cidrv4 credit_card cuid cuid2 duration e164 email emoji iban ksuid lowercase mac nanoid time ulid
  uppercase xid`.split(/\s+/),
);

/** A longer pattern of a format costs tokens in every request, and tells the model less than the format's name. */
const LONGEST_PATTERN = 150;

/** As in outvet's own feedback, a longer pattern is not repeated to the model. */
export const LONGEST_SHOWN = 60;

const DAY = "2031-04-17";
const TIMES = ["09:30:00", "09:30", ...Array.from({ length: 12 }, (_, zeros) => `09:30:00.5${"0".repeat(zeros)}`)];

const DESCRIPTIONS = new Map([
  ["date", `a real date, like "${DAY}"`],
  ["email", 'an email address, like "name@example.com"'],
  ["url", 'a whole URL, like "https://example.com/page"'],
  ["duration", 'an ISO 8601 duration, like "P3DT4H"'],
  ["e164", 'a phone number in E.164 form, like "+14155550123"'],
  ["currency_code", 'an ISO 4217 currency code, like "USD"'],
  ["lowercase", "text in lower case"],
  ["uppercase", "text in upper case"],
]);

export interface Statement {
  format?: string;
  pattern?: string;
  /** What the keywords leave unsaid, or say obscurely. */
  hint?: string;
}

/** What a schema may say of one check of a string, without refusing any string that the check takes. */
export function statementOf(check: CheckDef): Statement {
  const { format = "", pattern } = check;
  const hint = hintOf(check);
  if (PLAIN_PATTERNS.has(format)) {
    const isExact = pattern && check.position === undefined && isPortable(pattern);
    return isExact ? { pattern: pattern.source } : { hint };
  }
  if (!check.fn && KEYWORD_FORMATS.has(format)) return { format: KEYWORD_FORMATS.get(format) };
  if (!check.fn && format === "datetime" && pattern) {
    const isLax = TIMES.some((time) => pattern.test(`${DAY}T${time}`)) || pattern.test(`${DAY}T09:30Z`);
    return isLax ? { pattern: "^\\d{4}-\\d{2}-\\d{2}T\\d{2}:\\d{2}[0-9:.Z+-]*$", hint } : { format: "date-time", hint };
  }
  const isWhole = pattern && (check.fn || PATTERN_FORMATS.has(format));
  return isWhole && pattern.source.length <= LONGEST_PATTERN && isPortable(pattern)
    ? { pattern: pattern.source, hint }
    : { hint };
}

export function hintOf({ format = "", pattern, fn }: CheckDef): string {
  if (PLAIN_PATTERNS.has(format)) return `It must match ${String(pattern)}.`;
  return adviceOn(format, pattern, fn !== undefined && format !== "currency_code");
}

/** How to write a value of a named format. */
export function adviceOn(format: string, pattern: RegExp | undefined, isCustom = false): string {
  const description = isCustom ? undefined : (timeDescription(format, pattern) ?? DESCRIPTIONS.get(format));
  if (description) return `Write ${description}.`;
  const isShort = pattern && pattern.source.length <= LONGEST_SHOWN;
  return `Write it in the format ${format}${isShort ? `, which is ${String(pattern)}` : ""}.`;
}

export function isNamedFormat(format: string): boolean {
  return !PLAIN_PATTERNS.has(format);
}

/** The options for precision and offset show only in the pattern, so the example is one that it takes. */
function timeDescription(format: string, pattern: RegExp | undefined): string | undefined {
  const example = (before: string, after: string) =>
    TIMES.map((time) => before + time + after).find((text) => pattern?.test(text));
  if (format === "time") return example("", "") && `a time of day with no UTC offset, like "${example("", "")}"`;
  if (format !== "datetime") return undefined;
  const offset = example(`${DAY}T`, "-05:00");
  if (offset) return `a real date and time with its UTC offset, like "${offset}"`;
  const local = example(`${DAY}T`, "");
  if (local) return `a real date and time with no UTC offset, like "${local}"`;
  const utc = example(`${DAY}T`, "Z");
  return utc && `a real date and time in UTC, like "${utc}". Convert a local time by its UTC offset; do not just add "Z"`;
}
