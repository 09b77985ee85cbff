// Reports and results. What their JSON form lacks is kept in getters, which no serialiser sees.

import { parse } from "./json.js";
import { NO_PLAN, isParcel, unpack } from "./parcel.js";
import type { Attempt, Conversation, Issue, Json, Repair, Report, RunResult, Span, ValidReport } from "./types.js";

/** Makes the caller's value from the checked JSON. */
export type Finish<T> = (json: Json) => T;

const NOTHING_SAID: [null, Json[]?] = [null];

const asIs = <T>(json: Json) => json as T;

class Valid<T> implements ValidReport<T> {
  readonly valid = true;
  readonly stage = "completed";
  value: T;
  errors: Issue[] = [];
  warnings: Issue[];
  repairs: Repair[];
  declare evidence?: Span[];
  declare review?: Issue[];
  #json: Json | (() => Json);

  constructor(json: Json | (() => Json), value: T, findings: ValidReport | null) {
    this.#json = json;
    this.value = value;
    this.warnings = findings?.warnings ?? [];
    this.repairs = findings?.repairs ?? [];
    if (findings?.evidence) this.evidence = findings.evidence;
    if (findings?.review) this.review = findings.review;
  }

  get json(): Json {
    if (typeof this.#json === "function") this.#json = this.#json();
    return this.#json;
  }

  toJSON(): object {
    return { ...this, value: this.json };
  }
}

class Result {
  declare attempts: Attempt[];
  readonly #json: Json;
  readonly #conversation: Conversation;

  constructor(json: Json, conversation: Conversation) {
    this.#json = json;
    this.#conversation = conversation;
  }

  get json(): Json {
    return this.#json;
  }

  get model(): string | undefined {
    return this.attempts.at(-1)?.model;
  }

  get conversation(): Conversation {
    return this.#conversation;
  }

  toJSON(): object {
    return { ...this, value: this.#json };
  }
}

export function complete<T>(report: Report, finish: Finish<T>): Report<T> {
  if (!report.valid) {
    return report.review ? Object.defineProperty(report, "needsReview", { value: report.errors.length === 0 }) : report;
  }
  return new Valid(report.value, finish(report.value), report);
}

/** `said` is what the addon said of `reply`. */
export function toReport<T>(reply: string, said: string | null, plan: Float64Array): Report<T> {
  if (said !== null && !isParcel(said)) return complete(parse<Report>(said), asIs<T>);
  const [head, values] = said === null ? NOTHING_SAID : unpack<Report | null>(said, plan);
  if (head && !head.valid) return complete(head, asIs<T>);
  const json = (values ? values[0] : JSON.parse(reply)) as Json;
  return new Valid(json, json as T, head);
}

/** As {@link toReport}, for a contract whose type has built the value, so that few callers need the JSON. */
export function toTypedReport<T>(reply: string, said: string | null, plan: Float64Array, fromType: () => T): Report<T> {
  if (said === null) return new Valid(() => JSON.parse(reply) as Json, fromType(), null);
  const report = toReport<Json>(reply, said, plan);
  return report.valid ? complete(report, fromType) : report;
}

/** What the addon said, apart from the value, if that is more than that the reply is valid. It was given no plan. */
export function findingsOf(said: string | null): Omit<Report, "value"> | null {
  if (said === null) return null;
  return isParcel(said) ? unpack<Report | null>(said, NO_PLAN)[0] : parse<Report>(said);
}

/** `response` is JSON text, which few callers need parsed. */
export function toAttempt(attempt: Attempt, response: string | null | undefined): Attempt {
  const completed = { ...attempt, report: complete(attempt.report, (json) => json) };
  return Object.defineProperty(completed, "response", { get: () => (response ? parse<Json>(response) : undefined) });
}

export function toResult<T>(result: RunResult, conversation: Conversation, finish: Finish<T>): RunResult<T> {
  const fields = { ...result, value: finish(result.value) };
  return Object.assign(new Result(result.value, conversation), fields);
}
