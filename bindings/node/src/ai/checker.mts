// The contract, with the tools and the options of one guard.

import { type ToolSet, asSchema } from "ai";

import { checkCall } from "../calls.js";
import { type Contract, compiledOf } from "../contract.js";
import { UsageError, guarded } from "../errors.js";
import { findRounded, parse, stringify } from "../json.js";
import type { CheckOptions, Turn, Report, ToolCall } from "../types.js";

export interface GuardOptions extends Omit<CheckOptions, "approved"> {
  /** The names of tools that may run without a check. */
  unchecked?: readonly string[];
  /** How many final answers to ask for. */
  attempts?: number;
}

export class Checker {
  readonly hasSchema: boolean;
  readonly attempts: number;
  readonly #contract: Contract<unknown>;
  readonly #options: CheckOptions;
  readonly #unchecked: ReadonlySet<string>;
  /** The tools whose definitions the contract takes, if it has none of its own. */
  readonly #offered: [string, ToolSet[string]][] | undefined;
  #withTools: Promise<Contract<unknown>> | undefined;
  /** By a call's `providerMetadata`. The SDK hands that object on, and no history that a client sends can hold it. */
  readonly #reports = new WeakMap<object, Report>();

  constructor(contract: Contract<unknown>, tools: ToolSet, { unchecked, attempts, ...options }: GuardOptions) {
    const traits = compiledOf(contract).traits();
    if (attempts !== undefined && !(Number.isInteger(attempts) && attempts > 0)) {
      throw new UsageError("`attempts` must be a whole number, at least 1");
    }
    this.hasSchema = traits.hasSchema;
    this.attempts = attempts ?? traits.attempts;
    this.#contract = contract;
    this.#options = options;
    this.#unchecked = new Set(unchecked);
    const checked = Object.entries(tools).filter(([name]) => this.covers(name));
    for (const [name, tool] of checked) {
      const obstacle = traits.hasTools ? obstacleOf(tool) : "the contract has no `tools`";
      if (obstacle) {
        throw new UsageError(`\`${name}\` cannot be checked, since ${obstacle}; name it in \`unchecked\` to allow that`);
      }
    }
    this.#offered = traits.lacksTools ? checked : undefined;
  }

  covers(name: string): boolean {
    return !this.#unchecked.has(name);
  }

  /** With `approved`, a call that needs review has its value, and the report lists the rules. */
  async checkCall(call: ToolCall, earlier: readonly Turn[], options: CheckOptions): Promise<Report> {
    const contract = await (this.#withTools ??= this.#takeTools());
    const given = { name: call.name.toWellFormed(), input: call.arguments.toWellFormed() };
    return checkCall(compiledOf(contract), given, earlier, { ...this.#options, ...options }, false);
  }

  async checkAnswer(text: string, messages: readonly Turn[], signal: AbortSignal | undefined): Promise<Report<unknown>> {
    const report = await this.#contract.checkAsync(text, { ...this.#options, messages, signal });
    const rounded = report.valid ? (findRounded(text, false) ?? findRounded(stringify(report.json), false)) : undefined;
    return rounded === undefined ? report : parse(guarded(() => compiledOf(this.#contract).refuseNumber(rounded, false)));
  }

  /** The call, marked so that {@link reportOn} knows it. */
  remember<Call extends { providerMetadata?: object }>(call: Call, report: Report): Call {
    const providerMetadata = { ...call.providerMetadata };
    this.#reports.set(providerMetadata, report);
    return { ...call, providerMetadata };
  }

  reportOn(call: { providerMetadata?: object }): Report | undefined {
    return call.providerMetadata && this.#reports.get(call.providerMetadata);
  }

  async #takeTools(): Promise<Contract<unknown>> {
    if (!this.#offered) return this.#contract;
    const definitions = this.#offered.map(async ([name, tool]) => ({
      name,
      parameters: await asSchema(tool.inputSchema).jsonSchema,
    }));
    return this.#contract.withTools(await Promise.all(definitions));
  }
}

function obstacleOf(tool: ToolSet[string]): string | undefined {
  if (tool.isProviderExecuted) return "the provider runs it";
  return tool.execute ? undefined : "it has no `execute`";
}
