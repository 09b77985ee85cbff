// Runs the rules that are JavaScript on the values that the addon picks, and gives it their verdicts.

import { OutvetError, RuleError, UsageError } from "./errors.js";
import { hasRoundedNumber, stringify } from "./json.js";
import { kindOf, verify } from "./options.js";
import type { Read } from "./reads.js";
import type { Finish } from "./results.js";
import type { Fault, HostType, Validation } from "./schema.js";
import type { ExpressionRule, FunctionRule, Json, Rule, RuleContext, Violation } from "./types.js";
import { type Eventually, MustWait, isPromise, isWaiting, whenReady } from "./waiting.js";

/** The caller's own schema. It is the first of a contract's rules, so its site is the first too. */
export interface TypeRule {
  id: string;
  at: "$";
  type: HostType;
  /** What the other rules could read. */
  reads: readonly Read[];
  /** The faults by the type's JSON Schema, if the contract has a schema of its own. */
  conform?: (json: Json) => Fault[];
  /** Starts the check of the value as the type has changed it. It is absent if no rule could mind a change. */
  recheck?: (settled: Json) => Recheck;
}

export type HostRule = FunctionRule | TypeRule;

export interface Site {
  rule: number;
  value: Json;
  /** Otherwise part of the value failed the JSON Schema. */
  sound: boolean;
}

export interface Recheck {
  sites: Site[];
  /** What is wrong with the changed value, given the faults at each site. */
  conclude(faults: Fault[][]): Fault[];
  abandon(): void;
}

const FUNCTION_RULE = { id: "string", at: "string", level: "string", check: "function" };
const VIOLATION = { message: "string", suggestions: "string or array", field: "string or number or array" };

export function sortRules<Input>(rules: readonly Rule<Input>[] = []): [ExpressionRule[], FunctionRule[]] {
  const expressions: ExpressionRule[] = [];
  const functions: FunctionRule[] = [];
  for (const [place, rule] of rules.entries()) {
    if (typeof rule === "function") {
      functions.push({ id: rule.name || `rule_${place + 1}`, check: rule });
    } else if (kindOf(rule) !== "object") {
      throw new TypeError("a rule must be a function or an object");
    } else if ("check" in rule) {
      verify(rule, FUNCTION_RULE, "rule key");
      if (!rule.id || !rule.check) throw new TypeError("a rule needs an `id` and a function as `check`");
      if (![undefined, "error", "warning"].includes(rule.level)) throw new TypeError("`level` is error or warning");
      functions.push(rule);
    } else {
      expressions.push(rule);
    }
  }
  return [expressions, functions];
}

/** The judging of one reply. */
export class Round<T> {
  #validated: Validation | undefined;

  constructor(
    private readonly rules: readonly HostRule[],
    private readonly context: RuleContext,
  ) {}

  /** The verdicts, as JSON. */
  judge(sites: Site[]): string {
    const faults = sites.map((site) => this.#faultsNow(site));
    const recheck = this.#recheck(sites, faults, false) as Recheck | undefined;
    if (recheck) {
      const isNew = this.#newSince(sites);
      try {
        faults[0] = recheck.conclude(recheck.sites.map((site) => (isNew(site) ? this.#faultsNow(site) : [])));
      } finally {
        recheck.abandon();
      }
    }
    return verdictsOf(faults);
  }

  async judgeAsync(sites: Site[]): Promise<string> {
    const faults = await Promise.all(sites.map((site) => this.#faultsLater(site)));
    const recheck = await this.#recheck(sites, faults, true);
    if (recheck) {
      const isNew = this.#newSince(sites);
      const found = recheck.sites.map(async (site) => (isNew(site) ? this.#faultsLater(site) : []));
      try {
        faults[0] = recheck.conclude(await Promise.all(found));
      } finally {
        recheck.abandon();
      }
    }
    return verdictsOf(faults);
  }

  readonly finish: Finish<T> = (json) => (this.rules.some(isTypeRule) ? this.#built() : (json as T));

  /** What gives the value, if the contract has a type that builds it. */
  fromType(): (() => T) | undefined {
    return this.rules.some(isTypeRule) ? () => this.#built() : undefined;
  }

  #built(): T {
    if (!this.#validated) throw new OutvetError("internal error: the schema did not pass the value");
    return this.#validated.value as T;
  }

  #rule(site: Site): HostRule {
    return this.rules[site.rule] as HostRule;
  }

  #faultsNow(site: Site): Fault[] {
    try {
      const faults = this.#ask(site, false);
      if (isPromise(faults)) throw new MustWait(faults);
      return faults;
    } catch (cause) {
      if (isWaiting(cause)) throw new UsageError(`the rule \`${this.#rule(site).id}\` is async; use checkAsync`);
      return this.#excuse(site, cause);
    }
  }

  async #faultsLater(site: Site): Promise<Fault[]> {
    try {
      return await this.#ask(site, true);
    } catch (cause) {
      return this.#excuse(site, cause);
    }
  }

  #ask(site: Site, canWait: boolean): Eventually<Fault[]> {
    const rule = this.#rule(site);
    if (!isTypeRule(rule)) {
      const answer = rule.check(site.value, this.context);
      return whenReady<unknown, Fault[]>(answer, (ready) => [ready].flat().flatMap((verdict) => faultsOf(verdict, rule)));
    }
    const misfits = (site.sound && rule.conform?.(site.value)) || [];
    if (misfits.length > 0) return misfits;
    const unknownKeys = rule.type.unknownKeys(site.value);
    if (unknownKeys.length > 0) return unknownKeys;
    return whenReady(rule.type.validate(site.value, canWait), (validation) => {
      if (site.sound && validation.faults.length === 0) this.#validated = validation;
      return validation.faults;
    });
  }

  /** A refinement may trip over a value that has failed already, and then the model needs the feedback all the same. */
  #excuse(site: Site, cause: unknown): Fault[] {
    if (site.sound) throw new RuleError(this.#rule(site).id, cause);
    return [];
  }

  /** The check of the value as the type has changed it, if it has, and if JavaScript has found no fault so far. */
  #recheck([site]: Site[], faults: Fault[][], canWait: boolean): Eventually<Recheck | undefined> {
    const [rule] = this.rules;
    if (!site || !rule || !isTypeRule(rule) || !rule.recheck || !rule.type.settle) return undefined;
    if (!this.#validated || faults.some((found) => found.some((fault) => !fault.warning))) return undefined;
    return whenReady(rule.type.settle(site.value, this.#validated.value, rule.reads, canWait), (settled) =>
      settled !== site.value || hasRoundedNumber(site) ? rule.recheck?.(settled) : undefined,
    );
  }

  /** Tells the sites that a function rule has yet to see. */
  #newSince(judged: Site[]): (site: Site) => boolean {
    const keyOf = (site: Site) => stringify([site.rule, site.value]);
    const seen = new Set(judged.slice(1).map(keyOf));
    return (site) => !seen.has(keyOf(site));
  }
}

export function isTypeRule(rule: HostRule): rule is TypeRule {
  return !("check" in rule);
}

function verdictsOf(faults: Fault[][]): string {
  return faults.every((found) => found.length === 0) ? JSON.stringify(faults) : stringify(faults);
}

function brokenRule({ id }: HostRule): string {
  return `This value breaks the rule \`${id}\`.`;
}

function faultsOf(verdict: unknown, rule: FunctionRule): Fault[] {
  if (verdict === undefined || verdict === null || verdict === true) return [];
  const warning = rule.level === "warning";
  if (verdict === false || typeof verdict === "string") return [{ message: verdict || brokenRule(rule), warning }];
  if (isPromise(verdict)) verdict.then(undefined, () => undefined);
  const { message, suggestions = [], field = [] } = verdict as Partial<Violation>;
  if (typeof message !== "string") {
    throw new TypeError("a rule returns nothing, a boolean, a message, {message, suggestions, field} or a list of them");
  }
  verify(verdict, VIOLATION, "violation key");
  return [{ message, suggestions: [suggestions].flat(), path: [field].flat(), warning }];
}
