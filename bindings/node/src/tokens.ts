// The caller's function that gives tokens. Runs that name the same function share its token.

import { reasonOf } from "./errors.js";
import { type Tokens, native } from "./native.js";
import type { TokenSource } from "./types.js";

const MOST_FUNCTIONS = 64;

/** The functions that were used last, the latest at the end. The addon holds each, so a WeakMap would free none. */
const known = new Map<TokenSource, Tokens>();

/** What a run names the function by. */
export function idOf(source: TokenSource): number {
  const tokens = known.get(source) ?? new native.Tokens((reply) => void ask(source).then((answer) => reply.send(answer)));
  known.delete(source);
  known.set(source, tokens);
  const [oldest] = known.keys();
  if (oldest && known.size > MOST_FUNCTIONS) known.delete(oldest);
  return tokens.id();
}

async function ask(source: TokenSource): Promise<string> {
  try {
    const given = await source();
    if (typeof given !== "object" || given === null) return JSON.stringify({ returned: given ?? null });
    const { token, expiresOnTimestamp } = given;
    const expiry = expiresOnTimestamp === undefined ? undefined : String(expiresOnTimestamp / 1000);
    return JSON.stringify({ returned: { token, expires_at: expiry } });
  } catch (cause) {
    return JSON.stringify({ error: reasonOf(cause) });
  }
}
