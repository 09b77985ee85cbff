// The SDK's messages in outvet's form.

import type { ModelMessage, PrepareStepFunction, ToolApprovalRequest, ToolCallPart, ToolResultPart, ToolSet } from "ai";

import type { Turn, ToolCall } from "../types.js";

type Step = Parameters<PrepareStepFunction<ToolSet>>[0];
type Part = Exclude<ModelMessage["content"], string>[number];

/** All that has happened. The step's own `messages` may have been pruned, and a limit has to count every call. */
export function historyOfStep(step: Step): Turn[] {
  const inSteps = step.steps.reduce((count, { response }) => count + response.messages.length, 0);
  return toHistory([
    ...step.initialMessages,
    // The results of calls that were approved before the first step.
    ...step.responseMessages.slice(0, step.responseMessages.length - inSteps),
    ...step.steps.flatMap((done) => [...(done.experimental_steeringMessages ?? []), ...done.response.messages]),
    ...(step.experimental_steeringMessages ?? []),
  ]);
}

/** The history, with calls that have no result yet. */
export function withPending(history: readonly Turn[], calls: readonly ToolCall[]): readonly Turn[] {
  return calls.length === 0 ? history : [...history, { role: "assistant", content: "", tool_calls: calls }];
}

/** A call that has waited for approval, as the tool's schema is given it, and what stood before it. */
export function findApproved(messages: ModelMessage[], id: string) {
  const isIt = (part: Part) => part.type === "tool-call" && part.toolCallId === id;
  const turn = messages.findLastIndex((message) => partsOf(message).some(isIt));
  const since = turn < 0 ? [] : messages.slice(turn).flatMap(partsOf);
  const calls = since.filter((part) => part.type === "tool-call");
  const place = calls.findLastIndex(isIt);
  const part = calls[place];
  const answers = since.filter((part) => part.type === "tool-approval-response");
  const requests = since.filter((part) => part.type === "tool-approval-request");
  const answerTo = ({ approvalId }: ToolApprovalRequest) => answers.find((answer) => answer.approvalId === approvalId);
  const request = requests.find((request) => request.toolCallId === id && answerTo(request)?.approved);
  const results = since.filter((part) => part.type === "tool-result");
  if (!part || !request || results.some(({ toolCallId }) => toolCallId === id)) return undefined;
  const failed = results.filter(({ output }) => isError(output));
  const denied = requests.filter((request) => answerTo(request)?.approved === false);
  const stopped = new Set([...failed, ...denied].map(({ toolCallId }) => toolCallId));
  const pending = calls.slice(0, place).filter(({ toolCallId }) => !stopped.has(toolCallId));
  return {
    call: toCall("inputSchemaInput" in request ? { ...part, input: request.inputSchemaInput } : part),
    earlier: withPending(toHistory(messages.slice(0, turn)), pending.map(toCall)),
    isByPerson: !request.isAutomatic,
  };
}

function toHistory(messages: readonly ModelMessage[]): Turn[] {
  return messages.flatMap((message) => {
    const parts = partsOf(message);
    const results = parts.filter((part) => part.type === "tool-result").map(toResult);
    if (message.role === "tool") return results;
    const calls = parts.filter((part) => part.type === "tool-call").map(toCall);
    const turn = { role: message.role, content: textOf(parts), ...(calls.length > 0 && { tool_calls: calls }) };
    // The results of a provider's own tools stand in the assistant's turn.
    return [turn, ...results];
  });
}

function partsOf({ content }: ModelMessage): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function textOf(parts: readonly { type: string; text?: string }[]): string {
  const texts = parts.filter(({ type }) => type === "text").map(({ text }) => text);
  return texts.join("\n").toWellFormed();
}

function toCall({ toolCallId, toolName, input }: ToolCallPart): ToolCall {
  return { id: toolCallId, name: toolName, arguments: JSON.stringify(input ?? {}) };
}

function toResult({ toolCallId, output }: ToolResultPart): Turn {
  return { role: "tool", tool_call_id: toolCallId, content: textOfOutput(output), is_error: isError(output) };
}

function isError({ type }: ToolResultPart["output"]): boolean {
  return type === "error-text" || type === "error-json" || type === "execution-denied";
}

function textOfOutput(output: ToolResultPart["output"]): string {
  switch (output.type) {
    case "text":
    case "error-text":
      return output.value.toWellFormed();
    case "json":
    case "error-json":
      return JSON.stringify(output.value ?? null);
    case "execution-denied":
      return output.reason?.toWellFormed() ?? "";
    case "content":
      return textOf(output.value);
  }
}
