// A check that waits for the rules in JavaScript.

import { guarded } from "./errors.js";
import { parse } from "./json.js";
import type { Compiled, Sources } from "./native.js";
import { NO_PLAN, encode, isParcel, planFor, unpack } from "./parcel.js";
import { findingsOf, toReport, toTypedReport } from "./results.js";
import type { Site } from "./rules.js";
import type { Json, Report } from "./types.js";

interface Begun {
  ticket: number;
  sites: Site[];
}

/** The addon holds the reply until it is resumed or abandoned, so one of those has to happen. */
export class Pending {
  readonly sites: Site[];
  readonly #compiled: Compiled;
  readonly #reply: string;
  readonly #ticket: number;

  constructor(compiled: Compiled, reply: string, settings: string | undefined, sources: Sources | undefined) {
    const [buffer, length] = encode(reply);
    const plan = planFor(reply);
    const said = guarded(() => compiled.beginCheck(buffer, length, plan, settings, sources));
    const { ticket, sites } = isParcel(said) ? unpackSites(said, plan) : parse<Begun>(said);
    this.sites = sites;
    this.#compiled = compiled;
    this.#reply = reply;
    this.#ticket = ticket;
  }

  /** The report. With `fromType`, its value is the one that the contract's type has built. */
  resume<T>(verdicts: string, fromType: (() => T) | undefined): Report<T> {
    const plan = planFor(this.#reply);
    const said = this.#resume(verdicts, plan, !fromType);
    return fromType ? toTypedReport(this.#reply, said, plan, fromType) : toReport(this.#reply, said, plan);
  }

  /** As `resume`, for a caller that has no use for the value. */
  resumeForFindings(verdicts: string): Omit<Report, "value"> | null {
    return findingsOf(this.#resume(verdicts, NO_PLAN, false));
  }

  /** It does nothing once the check is resumed. */
  abandon(): void {
    this.#compiled.abandonCheck(this.#ticket);
  }

  #resume(verdicts: string, plan: Float64Array, needsJson: boolean): string | null {
    return guarded(() => this.#compiled.resumeCheck(this.#ticket, verdicts, plan, needsJson));
  }
}

function unpackSites(parcel: string, plan: Float64Array): Begun {
  const [{ ticket, sites }, values = []] = unpack<Begun>(parcel, plan);
  return { ticket, sites: sites.map(({ rule, sound }, place) => ({ rule, value: values[place] as Json, sound })) };
}
