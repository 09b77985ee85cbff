// Every way to put one reply to a contract, so that a test can hold them all to the same result.

import assert from "node:assert/strict";

import { type CheckOptions, type Contract, type Issue, RunError } from "outvet";

export interface Outcome {
  valid: boolean;
  value?: unknown;
  errors: Issue[];
}

type Method = <T, Input>(contract: Contract<T, Input>, reply: string, options?: CheckOptions) => Outcome | Promise<Outcome>;

async function outcomeOf(run: () => Promise<unknown>): Promise<Outcome> {
  try {
    return { valid: true, value: await run(), errors: [] };
  } catch (error) {
    if (!(error instanceof RunError) || error.outcome !== "exhausted") throw error;
    return { valid: false, errors: error.attempts[0]?.report.errors ?? [] };
  }
}

export const METHODS: Method[] = [
  (contract, reply, options) => contract.check(reply, options),
  (contract, reply, options) => contract.checkMany([reply], options)[0] as Outcome,
  (contract, reply, options) => contract.checkAsync(reply, options),
  (contract, reply, options) =>
    outcomeOf(async () => (await contract.run("x", { ...options, client: () => reply, attempts: 1 })).value),
  (contract, reply, options) =>
    outcomeOf(async () => {
      for await (const event of contract.stream("x", { ...options, client: () => reply, attempts: 1 })) {
        if (event.type === "done") return event.result.value;
      }
      return assert.fail("the stream had no result");
    }),
];

export async function accepts<T, I>(contract: Contract<T, I>, reply: string, value: unknown, options?: CheckOptions) {
  for (const method of METHODS) {
    const outcome = await method(contract, reply, options);
    assert.deepEqual([outcome.errors, outcome.value], [[], value]);
  }
}

/** Each error is given as its path, and its rule or else its type. */
export async function refuses<T, I>(contract: Contract<T, I>, reply: string, errors: string[], options?: CheckOptions) {
  for (const method of METHODS) {
    const outcome = await method(contract, reply, options);
    assert.deepEqual(outcome.errors.map((issue) => `${issue.path} ${issue.rule ?? issue.type}`), errors, reply);
    assert.deepEqual([outcome.valid, outcome.value], [false, undefined]);
  }
}
