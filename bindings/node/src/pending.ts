// A check that waits for the rules in JavaScript.

import { guarded } from "./errors.js";
import { parse } from "./json.js";
import type { Compiled, Sources } from "./native.js";
import type { Site } from "./rules.js";

/** The addon holds the reply until `resume` or `abandon`, so one of them has to be called. */
export class Pending {
  readonly sites: Site[];
  readonly #compiled: Compiled;
  readonly #ticket: number;

  constructor(compiled: Compiled, reply: string, settings: string | undefined, sources: Sources | undefined) {
    this.#compiled = compiled;
    [this.#ticket, this.sites] = parse<[number, Site[]]>(guarded(() => compiled.beginCheck(reply, settings, sources)));
  }

  /** The report, as the addon gives it. */
  resume(verdicts: string): string | null {
    return guarded(() => this.#compiled.resumeCheck(this.#ticket, verdicts));
  }

  /** It does nothing after `resume`. */
  abandon(): void {
    this.#compiled.abandonCheck(this.#ticket);
  }
}
