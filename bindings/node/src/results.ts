// Reports and results. What their JSON form lacks is kept in getters, which no serialiser sees.

import { parse } from "./json.js";
import type { Attempt, Conversation, Issue, Json, Repair, Report, RunResult, Span, ValidReport } from "./types.js";

/** Makes the caller's value from the checked JSON. */
export type Finish<T> = (json: Json) => T;

class Valid<T> implements ValidReport<T> {
  readonly valid = true;
  readonly stage = "completed";
  value: T;
  errors: Issue[] = [];
  warnings: Issue[];
  repairs: Repair[];
  declare evidence?: Span[];
  declare review?: Issue[];
  readonly #json: Json;

  constructor(json: Json, value: T, warnings: Issue[], repairs: Repair[], evidence?: Span[], review?: Issue[]) {
    this.#json = json;
    this.value = value;
    this.warnings = warnings;
    this.repairs = repairs;
    if (evidence) this.evidence = evidence;
    if (review) this.review = review;
  }

  get json(): Json {
    return this.#json;
  }

  toJSON(): object {
    return { ...this, value: this.#json };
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
  return new Valid(report.value, finish(report.value), report.warnings, report.repairs, report.evidence, report.review);
}

/** `report` is what the addon said of `reply`. */
export function toReport<T>(reply: string, report: string | null, finish: Finish<T>): Report<T> {
  if (report !== null) return complete(parse<Report>(report), finish);
  const json = JSON.parse(reply) as Json;
  return new Valid(json, finish(json), [], []);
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
