import type { Attempt, Conversation, Cost, Problem, Usage } from "./types.js";

export class OutvetError extends Error {
  override name = "OutvetError";
}

/** The contract, or a file that it names, cannot be read or has mistakes. */
export class ContractError extends OutvetError {
  override name = "ContractError";

  constructor(message: string, readonly problems: Problem[] = [], options?: ErrorOptions) {
    super(message, options);
  }
}

/** A parameter is missing, misspelt or invalid. */
export class ParamsError extends OutvetError {
  override name = "ParamsError";

  constructor(message: string, readonly problems: Problem[] = []) {
    super(message);
  }
}

/** Another argument is wrong, or a key is missing. */
export class UsageError extends OutvetError {
  override name = "UsageError";
}

/** A function rule or a schema's refinement threw what `cause` holds. */
export class RuleError extends OutvetError {
  override name = "RuleError";

  constructor(readonly rule: string, cause: unknown) {
    super(`the rule \`${rule}\` failed to run: ${reasonOf(cause)}`, { cause });
  }
}

/** An extraction has stopped at its `totalCostBudget`. The same call goes on from there. */
export class BudgetError extends OutvetError {
  override name = "BudgetError";
}

export interface Ending {
  outcome: "exhausted" | "refused" | "filtered" | "truncated" | "review" | "provider_error";
  error?: string;
  attempts: Attempt[];
  usage: Usage;
  cost?: Cost;
}

/** A run ended without a valid value. */
export class RunError extends OutvetError {
  override name = "RunError";
  readonly outcome: Ending["outcome"];
  readonly attempts: Attempt[];
  readonly usage: Usage;
  /** Left out without `prices`. */
  declare readonly cost?: Cost;

  constructor(ending: Ending, readonly conversation: Conversation, options?: ErrorOptions) {
    super(describe(ending), options);
    this.outcome = ending.outcome;
    this.attempts = ending.attempts;
    this.usage = ending.usage;
    if (ending.cost !== undefined) this.cost = ending.cost;
  }
}

/** The provider failed. If the client was the caller's own, `cause` is what it threw. */
export class ProviderError extends RunError {
  override name = "ProviderError";
}

function describe({ outcome, error, attempts }: Ending): string {
  const last = attempts.at(-1);
  switch (outcome) {
    case "provider_error":
      return `the provider failed: ${error}`;
    case "refused":
      return `the model refused: ${last?.reply.slice(0, 200).toWellFormed()}`;
    case "filtered":
      return "the provider's content filter stopped the request";
    case "truncated":
      return "the reply was cut off at the limit on output tokens";
    case "review":
      return `the reply needs a person's approval: ${last?.report.review?.[0]?.message}`;
    case "exhausted": {
      const first = last?.report.errors[0];
      const count = `${attempts.length} attempt${attempts.length === 1 ? "" : "s"}`;
      return `no valid value after ${count}${error ? `: ${error}` : ""}${first ? `; ${first.path}: ${first.message}` : ""}`;
    }
  }
}

export function reasonOf(thrown: unknown): string {
  return (thrown instanceof Error ? thrown.message : String(thrown)).toWellFormed();
}

export interface Failure {
  kind: string;
  message: string;
  problems: Problem[];
}

export function fromFailure({ kind, message, problems }: Failure): OutvetError {
  if (kind === "contract") return new ContractError(message, problems);
  if (kind === "params") return new ParamsError(message, problems);
  if (kind === "budget") return new BudgetError(message);
  return kind === "usage" ? new UsageError(message) : new OutvetError(message);
}

/** Calls the addon, which throws a failure as JSON. Anything else that it throws is a panic. */
export function guarded<T>(call: () => T): T {
  try {
    return call();
  } catch (cause) {
    const reason = reasonOf(cause);
    if (reason.startsWith('{"kind"')) throw fromFailure(JSON.parse(reason) as Failure);
    throw new OutvetError(`internal error: ${reason}`, { cause });
  }
}
