// `outvet/ai`: a contract in the Vercel AI SDK.
//
// Calls are checked as they leave the model, where their text is still exact and can be repaired. The SDK's approval then
// carries out each verdict, and a tool refuses to run without one.

import { InvalidToolInputError, type PrepareStepFunction, type ToolSet, wrapLanguageModel } from "ai";

import type { Contract } from "../contract.js";
import { UsageError } from "../errors.js";
import { INPUTS, kindOf, verify } from "../options.js";
import { Approvals, type OwnApproval } from "./approvals.mjs";
import { Checker, type GuardOptions } from "./checker.mjs";
import { historyOfStep } from "./history.mjs";
import { checking } from "./middleware.mjs";

export type { GuardOptions };

/** The settings that the guard reads or replaces. */
interface Settings {
  tools?: ToolSet;
  toolApproval?: OwnApproval;
  prepareStep?: PrepareStepFunction<ToolSet>;
  prepareCall?: (call: Settings) => Settings | undefined | PromiseLike<Settings | undefined>;
  [other: string]: unknown;
}

/** These make or change a call after it has left the model. */
const UNGUARDED = ["repairToolCall", "experimental_repairToolCall", "experimental_refineToolInput", "experimental_toolCallers"];

const OPTIONS = { ...INPUTS, attempts: "number", unchecked: "array" };

/**
 * The settings of `generateText`, `streamText` or a `ToolLoopAgent`, with tool calls and the final answer held to a
 * contract.
 */
export function guard<Given, T, Input>(
  contract: Contract<T, Input>,
  // With a constraint on `Given`, TypeScript would no longer infer the parameters of the callbacks in it.
  settings: Given,
  options: GuardOptions = {},
): Given {
  verify(options, OPTIONS);
  if (kindOf(settings) !== "object") throw new TypeError("the settings must be an object");
  return guardSettings(contract as Contract<unknown>, settings as Settings, options) as Given;
}

function guardSettings(contract: Contract<unknown>, settings: Settings, options: GuardOptions): Settings {
  const { tools, toolApproval, prepareStep, prepareCall } = settings;
  const unguarded = UNGUARDED.find((name) => settings[name] != null);
  if (unguarded) throw new UsageError(`\`${unguarded}\` would let a tool run with arguments that were not checked; leave it out`);
  const checker = new Checker(contract, tools ?? {}, options);
  const approvals = new Approvals(checker, toolApproval);

  const prepareCheckedStep: Settings["prepareStep"] = async (step) => {
    const history = historyOfStep(step);
    const prepared = await prepareStep?.(step);
    const model = prepared?.model ?? step.model;
    if (typeof model === "string") throw new UsageError("`prepareStep` must give a model itself, not the name of one");
    return { ...prepared, model: wrapLanguageModel({ model, middleware: checking(checker, history) }) };
  };

  /** The SDK stops a call that breaks the tool's own schema, and tells the model this error's message. */
  function repairToolCall({ toolCall, error }: { toolCall: { providerMetadata?: object }; error: unknown }): Promise<null> {
    const feedback = checker.reportOn(toolCall)?.feedback;
    if (feedback && InvalidToolInputError.isInstance(error)) error.message = feedback;
    return Promise.resolve(null);
  }

  /** An agent's `prepareCall` may replace any setting, so it starts from the caller's own and is guarded afresh. */
  async function prepareGuardedCall(call: Settings): Promise<Settings> {
    const own = { ...call, tools, toolApproval, prepareStep, repairToolCall: undefined };
    return guardSettings(contract, (await prepareCall?.(own)) ?? own, options);
  }

  return {
    ...settings,
    tools: tools && approvals.enforcedOn(tools),
    toolApproval: approvals.decide,
    prepareStep: prepareCheckedStep,
    repairToolCall,
    ...(prepareCall && { prepareCall: prepareGuardedCall }),
  };
}
