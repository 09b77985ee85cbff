// Replies on their way to the addon, and checked values on their way back. `parcel.rs` packs those.

import { requireText } from "./json.js";
import type { Json } from "./types.js";

/** The kinds of step, as in `parcel.rs`. */
const POOLED = 0;
const LIST = 1;
const OBJECT = 2;
const NUMBER = 3;
const NULL = 4;
const TRUE = 6;

/** One pass writes a reply here, where the addon's own conversion would take two and an allocation. */
const scratch = Buffer.allocUnsafeSlow(256 * 1024);
const sharedPlan = new Float64Array(32 * 1024);

/** With this, values cross as JSON. */
export const NO_PLAN = new Float64Array(0);

/** What UTF-8 has in place of a lone surrogate. */
const REPLACEMENT = Buffer.from("\ufffd");

/** A reply in UTF-8 is the first `length` bytes of the buffer, until the next reply is encoded. */
export function encode(reply: string): [buffer: Buffer, length: number] {
  // A UTF-16 unit takes at most three bytes.
  const buffer = reply.length * 3 <= scratch.length ? scratch : Buffer.from(reply);
  const length = buffer === scratch ? scratch.write(reply) : buffer.length;
  // This search is several times as fast as `isWellFormed`.
  if (length > reply.length && buffer.subarray(0, length).includes(REPLACEMENT)) requireText(reply, "the reply");
  return [buffer, length];
}

/** Room for the steps that build a reply's value. It has to be unpacked before the next check. */
export function planFor(reply: string): Float64Array {
  const steps = reply.length >> 2;
  return steps <= sharedPlan.length ? sharedPlan : new Float64Array(steps);
}

/** What the addon says is a parcel, or else an object in JSON whose numbers need care. */
export function isParcel(text: string): boolean {
  return text.startsWith("[");
}

/** What a parcel says of its values, and those values if it has them. */
export function unpack<Head>(parcel: string, plan: Float64Array): [Head, Json[]?] {
  const [head, pool, keys] = JSON.parse(parcel) as [Head, Json[]?, string[]?];
  return [head, pool && keys ? (new Builder(plan, pool, keys).value() as Json[]) : pool];
}

class Builder {
  #next = 0;
  /** Assigning to a key such as `__proto__` may run a setter, or throw if the prototype is frozen. */
  readonly #canAssign: boolean;

  constructor(
    private readonly plan: Float64Array,
    private readonly pool: Json[],
    private readonly keys: string[],
  ) {
    this.#canAssign = !keys.some((key) => key in Object.prototype);
  }

  value(): Json {
    const step = this.#read() | 0;
    const operand = step >> 3;
    switch (step & 7) {
      case POOLED:
        return this.pool[operand] as Json;
      case LIST:
        return this.#list(operand);
      case OBJECT:
        return this.#object(operand);
      case NUMBER:
        return this.#read();
      case NULL:
        return null;
      default:
        return step === TRUE;
    }
  }

  #read(): number {
    return this.plan[this.#next++] as number;
  }

  #list(count: number): Json {
    const list = new Array<Json>(count);
    for (let place = 0; place < count; place += 1) list[place] = this.value();
    return list;
  }

  #object(count: number): Json {
    const object: Record<string, Json> = {};
    for (let place = 0; place < count; place += 1) {
      const key = this.keys[this.#read() | 0] as string;
      const value = this.value();
      if (this.#canAssign) object[key] = value;
      else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
    }
    return object;
  }
}
