// Which regular expressions can stand in a JSON Schema, where a pattern has no flags and reads code points.

import { native } from "../native.js";

/** A class, an escape, the opening of a group, a counted repeat, or one character. */
const TOKEN = /\[(?:\\.|[^\]\\])*\]|\\(?:u\w{4}|x\w\w|c\w|.)|\((?:\?(?:[:=!]|<[=!]|<\w+>))?|\{\d+(?:,\d*)?\}|./gs;

/** Whether the source, as a JSON Schema pattern, takes every string that the expression takes. */
export function isPortable({ source, flags }: RegExp): boolean {
  if (!/^[dguy]*$/.test(flags)) return false;
  try {
    if (!flags.includes("u") && !readsCodePointsAlike(source)) return false;
    new native.Compiled(JSON.stringify({ text: JSON.stringify({ type: "string", pattern: source }) }));
    return true;
  } catch {
    // The source means nothing with the flag `u`, or the checker cannot compile it.
    return false;
  }
}

/**
 * Without the flag `u`, an expression reads an emoji as two characters. That makes no difference if each part that can
 * match half of one is a run with no least length beyond one, which ends before a part that cannot.
 */
function readsCodePointsAlike(source: string): boolean {
  if (/\\[pPk]|\\u\{|\\u[dD][89a-fA-F]|[\ud800-\udfff]/.test(source)) return false;
  const outline = Array.from(source.matchAll(TOKEN), ([token]) => outlineOf(token)).join("");
  if (!outline.includes("W")) return true;
  const withoutSafeRuns = outline.replace(/W[*+]\??(?=\)*(?:$|\$|n(?![*?#])))/g, "");
  return !/[W!]/.test(withoutSafeRuns);
}

/** `W` can match half of an emoji and `n` cannot. `!` is a negative lookaround, and `#` any other counted repeat. */
function outlineOf(token: string): string {
  if (token.startsWith("(")) return token.endsWith("!") ? "!" : "(";
  if (/^[)|^$*+?]$/.test(token)) return token;
  if (/^\{0,/.test(token)) return "*";
  if (/^\{1,/.test(token)) return "+";
  if (/^\{\d/.test(token)) return "#";
  if (/^\\[b1-9]$/.test(token)) return "b";
  // An escaped mark such as `\-` is itself, although the flag `u` would refuse it.
  const strict = new RegExp(token.replace(/\\([^])/g, (escape, mark: string) => asHex(mark) ?? escape), "u");
  if (!["\ud800", "\udbff", "\udc00", "\udfff"].some((half) => new RegExp(token).test(half))) return "n";
  return ["\u{10000}", "\u{10ffff}"].every((whole) => strict.test(whole)) ? "W" : "W!";
}

function asHex(mark: string): string | undefined {
  return /[ -/:-@[-`{-~]/.test(mark) ? `\\x${mark.charCodeAt(0).toString(16)}` : undefined;
}
