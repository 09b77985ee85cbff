// Runs the rules that are JavaScript on the values that the addon picks, and gives it their verdicts.

import { OutvetError, RuleError, UsageError } from "./errors.js";
import { stringify } from "./json.js";
import { kindOf, verify } from "./options.js";
import type { Finish } from "./results.js";
import { type SchemaIssue, type Validate, type Validation, isZodWaiting } from "./schema.js";
import type { ExpressionRule, FunctionRule, Json, Rule, RuleContext, Violation } from "./types.js";

export type HostRule = FunctionRule | { id: string; at: "$"; validate: Validate };

export interface Site {
  rule: number;
  value: Json;
  /** Otherwise part of the value failed the JSON Schema. */
  sound: boolean;
}

interface Fault {
  message: string;
  suggestions?: readonly string[];
  path?: readonly (string | number)[];
  warning?: boolean;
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
    const faults = sites.map((site) => {
      try {
        const answer = this.#ask(site, false);
        if (!isPromise(answer)) return this.#read(site, answer);
        // Nobody will wait for it, and an unhandled rejection would end the process.
        answer.then(undefined, () => undefined);
      } catch (cause) {
        if (!isZodWaiting(cause)) return this.#excuse(site, cause);
      }
      throw new UsageError(`the rule \`${this.#rule(site).id}\` is async; use checkAsync`);
    });
    return stringify(faults);
  }

  async judgeAsync(sites: Site[]): Promise<string> {
    const faults = sites.map(async (site) => {
      try {
        return this.#read(site, await this.#ask(site, true));
      } catch (cause) {
        return this.#excuse(site, cause);
      }
    });
    return stringify(await Promise.all(faults));
  }

  readonly finish: Finish<T> = (json) => {
    if (!this.rules.some((rule) => "validate" in rule)) return json as T;
    if (!this.#validated) throw new OutvetError("internal error: the schema did not pass the value");
    return this.#validated.value as T;
  };

  #rule(site: Site): HostRule {
    return this.rules[site.rule] as HostRule;
  }

  #ask(site: Site, canWait: boolean): unknown {
    const rule = this.#rule(site);
    return "validate" in rule ? rule.validate(site.value, canWait) : rule.check(site.value, this.context);
  }

  #read(site: Site, answer: unknown): Fault[] {
    const rule = this.#rule(site);
    if (!("validate" in rule)) return [answer].flat().flatMap((verdict) => faultsOf(verdict, rule));
    const validation = answer as Validation;
    if (validation.issues) {
      return validation.issues.length > 0 ? Array.from(validation.issues, faultOf) : [{ message: brokenRule(rule) }];
    }
    if (!("value" in validation)) throw new TypeError("it gave neither a value nor issues");
    if (site.sound) this.#validated = validation;
    return [];
  }

  /** A refinement may trip over a value that has failed already, and then the model needs the feedback all the same. */
  #excuse(site: Site, cause: unknown): Fault[] {
    if (site.sound) throw new RuleError(this.#rule(site).id, cause);
    return [];
  }
}

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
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

function faultOf({ message, path = [] }: SchemaIssue): Fault {
  const keys = Array.from(path, (step) => (typeof step === "object" ? step.key : step));
  return { message, path: keys.map((key) => (typeof key === "number" ? key : String(key))) };
}
