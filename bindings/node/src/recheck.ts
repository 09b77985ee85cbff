// A type's defaults and clean-up change a value after the rules have seen it, so the rules see the changed value too.

import { guarded } from "./errors.js";
import { stringify } from "./json.js";
import { BOUNDS, READS_AS, type JsonSchema } from "./keywords.js";
import type { Compiled, Sources } from "./native.js";
import { CHECK, settingsOf } from "./options.js";
import { Pending } from "./pending.js";
import { findingsOf } from "./results.js";
import type { Recheck } from "./rules.js";
import type { Fault } from "./schema.js";
import type { CheckOptions, Json, Report } from "./types.js";

const ADVICE = "This is so once defaults are filled in and values tidied. Write each field in full, in its final form.";

/** The bounds are the type's to judge, and Zod lets a default be outside them, as in `.min(1).default("")`. */
export function withoutBounds(schema: JsonSchema, hasEvidence: boolean): JsonSchema {
  function revive(this: JsonSchema, key: string, member: unknown): unknown {
    const tellsKind = key === "format" && !this[READS_AS] && ["date", "time", "date-time"].includes(member as string);
    // A property that is named like a bound holds a schema, which is an object.
    return BOUNDS.includes(key) && typeof member !== "object" && !(hasEvidence && tellsKind) ? undefined : member;
  }
  return JSON.parse(JSON.stringify(schema), revive) as JsonSchema;
}

/** The faults of a value by a contract that has only a type's JSON Schema. */
export function conform(compiled: Compiled, json: Json, options?: CheckOptions): Fault[] {
  const [report] = guarded(() => compiled.checkMany([stringify(json)], settingsFor({ ...options, params: undefined })));
  const findings = findingsOf(report ?? null);
  return findings ? faultsIn(findings) : [];
}

/** `compiled` has the contract's schema, without the type's bounds, and its rules without the type's own, which is the first. */
export function recheck(compiled: Compiled, settled: Json, sources: Sources | undefined, options: CheckOptions = {}): Recheck {
  const pending = new Pending(compiled, stringify(settled), settingsFor(options), sources);
  return {
    sites: pending.sites.map((site) => ({ ...site, rule: site.rule + 1 })),
    abandon: () => pending.abandon(),
    conclude(faults) {
      const report = pending.resumeForFindings(stringify(faults));
      if (report === null) return [];
      const { errors: failed, review = [], warnings, repairs } = report;
      // The reply has to show what a person is to approve, so the model is asked to write it out.
      const errors = options.approved ? failed : [...failed, ...review];
      const unsupported = faultsIn({ errors: warnings.filter(({ type }) => type === "no_evidence"), repairs: [] });
      // The reply has no such key, so it is a default of the type's that the contract does not know.
      const broken = faultsIn({ errors: errors.filter(({ type }) => type !== "extra_forbidden"), repairs }, ADVICE);
      return [...broken, ...unsupported.map((fault) => ({ ...fault, warning: true }))];
    },
  };
}

function settingsFor({ params, maxDepth, maxCost }: CheckOptions): string | undefined {
  // Defaults may make the value longer than a reply is allowed to be.
  return settingsOf({ params, maxDepth, maxCost, maxReplyBytes: 2 ** 30, repairs: "off" }, CHECK);
}

function faultsIn({ errors, repairs }: Pick<Report, "errors" | "repairs">, ...advice: string[]): Fault[] {
  const broken = errors.map(({ message, suggestions, path, rule }) => ({ message, suggestions, at: path, rule }));
  // No repair reaches the value that the type has built, so a name has to be the official one as it stands.
  const unofficial = repairs.map(({ path, written, value }) => ({
    message: `${JSON.stringify(written)} is not the official form, ${JSON.stringify(value)}.`,
    suggestions: [],
    at: path,
  }));
  const faults = [...broken, ...unofficial];
  return faults.map((fault) => ({ ...fault, suggestions: [...fault.suggestions, ...advice], last_resort: true }));
}
