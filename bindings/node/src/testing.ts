// A model that gives prepared replies, for the tests of programs that use outvet.

import { AssertionError } from "node:assert";

import { requireText, stringify } from "./json.js";
import { ANSWER, type Script } from "./script.js";
import type { ModelReply, ModelRequest } from "./types.js";

class Reply {
  readonly text: string;

  /** Without `finish` it is a failure of the provider, whose message is the text. */
  constructor(text: string, readonly finish?: ModelReply["finish"]) {
    this.text = requireText(text, "the text");
  }
}

/** A reply that reached the limit on output tokens after `text`. */
export function cutOff(text: string): object {
  return new Reply(text, "truncated");
}

/** The model declines, with these words. */
export function refusal(text: string): object {
  return new Reply(text, "refused");
}

/** The provider fails with this message, and the request is not sent again. */
export function failure(message: string): object {
  return new Reply(message);
}

/**
 * Gives its replies in order, one for each request. Pass it as the `model` or the `client` of a run.
 *
 * A string is the text of a reply, and any other value is written as JSON. A request for which no reply is left throws
 * an `AssertionError`, which is no `OutvetError`, so that the code under test does not handle it as one.
 */
export class ScriptedModel implements Script {
  /** Every request so far. After a reply that failed its check, the next request ends with the feedback. */
  readonly requests: ModelRequest[] = [];
  readonly #replies: Reply[];

  constructor(replies: readonly unknown[]) {
    if (!Array.isArray(replies)) throw new TypeError("the replies must be an array, even if there is only one");
    this.#replies = replies.map(asReply);
  }

  /** How many replies have not been asked for. */
  get remaining(): number {
    return this.#replies.length;
  }

  [ANSWER](request: ModelRequest): object {
    const number = this.requests.push(request);
    const reply = this.#replies.shift();
    if (!reply) {
      const last = request.messages.at(-1)?.content;
      throw new AssertionError({ message: `the scripted model has no reply left for request ${number}, which ends with:\n${last}` });
    }
    const { text, finish } = reply;
    return finish ? { returned: { value: { text, finish }, secrets: [] } } : { error: { message: text, secrets: [] } };
  }
}

function asReply(given: unknown): Reply {
  if (given instanceof Reply) return given;
  return new Reply(typeof given === "string" ? given : stringify(given), "complete");
}
