// Carries out the verdicts on calls, through the SDK's own approval.

import {
  type GenericToolApprovalFunction,
  type ModelMessage,
  type SingleToolApprovalFunction,
  type ToolApprovalStatus,
  type ToolSet,
  asSchema,
} from "ai";

import { UsageError } from "../errors.js";
import type { Report } from "../types.js";
import type { Checker } from "./checker.mjs";
import { findApproved } from "./history.mjs";

type Context = Record<string, unknown>;
type Decide = GenericToolApprovalFunction<ToolSet, never, Context>;
type ToolFunction = (input: unknown, options: object) => unknown;
type Question = Parameters<Decide>[0];

/** The caller's own `toolApproval`. */
export type OwnApproval = Decide | Record<string, ToolApprovalStatus | SingleToolApprovalFunction<unknown, unknown, Context>>;

const BYPASSED = "this call was not checked; give every setting to `guard`, and pass on all that it returns";

export class Approvals {
  readonly #checker: Checker;
  readonly #own: OwnApproval | undefined;
  /** The ids of the calls that passed, by the list of messages that the SDK makes for each step. */
  readonly #passed = new WeakMap<ModelMessage[], Set<string>>();

  constructor(checker: Checker, own: OwnApproval | undefined) {
    this.#checker = checker;
    this.#own = own;
  }

  /** The stricter of the contract's answer and the caller's own. */
  readonly decide: Decide = async (question) => {
    const { toolCall, messages } = question;
    if (!this.#checker.covers(toolCall.toolName)) return this.#askOwn(question);
    const report = this.#checker.reportOn(toolCall) ?? (await this.#checkApproved(question));
    if (!report.valid) return { type: "denied", reason: report.feedback };
    this.#passed.set(messages, (this.#passed.get(messages) ?? new Set<string>()).add(toolCall.toolCallId));
    const own = await this.#askOwn(question);
    if (!report.review || (typeof own === "object" ? own.type : own) === "denied") return own;
    return { type: "user-approval", reason: report.review.map(({ message }) => message).join("\n") };
  };

  /** The tools, which now refuse to run a call that {@link decide} has not passed. */
  enforcedOn(tools: ToolSet): ToolSet {
    const enforced = Object.entries(tools).map(([name, tool]) => {
      const run = tool.execute?.bind(tool) as ToolFunction | undefined;
      if (!run || !this.#checker.covers(name)) return [name, tool];
      const execute = (input: unknown, options: { toolCallId: string; messages: ModelMessage[] }) => {
        if (!this.#passed.get(options.messages)?.has(options.toolCallId)) throw new UsageError(BYPASSED);
        return run(input, options);
      };
      return [name, { ...tool, execute }];
    });
    return Object.fromEntries(enforced) as ToolSet;
  }

  /** The history may come from a client, so an approved call is checked again. It runs as it stands, without repairs. */
  #checkApproved({ toolCall, messages }: Question): Promise<Report> {
    const found = findApproved(messages, toolCall.toolCallId);
    if (!found) throw new UsageError(BYPASSED);
    return this.#checker.checkCall(found.call, found.earlier, { approved: found.isByPerson, repairs: "off" });
  }

  /** What the SDK would have decided without the guard. */
  async #askOwn(question: Question): Promise<ToolApprovalStatus> {
    const own = this.#own;
    if (typeof own === "function") return own(question);
    const { toolCall, messages, runtimeContext } = question;
    const { toolName, toolCallId } = toolCall;
    const input: unknown = toolCall.input;
    const setting = own && Object.hasOwn(own, toolName) ? own[toolName] : undefined;
    if (typeof setting === "function") {
      return setting(input, { toolCallId, messages, runtimeContext, toolContext: await contextOf(question) });
    }
    if (setting != null) return setting;
    const needs = question.tools?.[toolName]?.needsApproval as boolean | ToolFunction | undefined;
    if (typeof needs !== "function") return needs ? "user-approval" : undefined;
    return (await needs(input, { toolCallId, messages, context: await contextOf(question) })) ? "user-approval" : undefined;
  }
}

async function contextOf({ tools, toolsContext, toolCall: { toolName } }: Question): Promise<unknown> {
  const given = (toolsContext as Context | undefined)?.[toolName];
  const schema = tools?.[toolName]?.contextSchema;
  const result = schema && (await asSchema<unknown>(schema).validate?.(given));
  if (result && !result.success) throw result.error;
  return result ? result.value : given;
}
