// From the caller's options to the addon's JSON. A misspelt option is refused, since ignoring it could weaken a check.

import { fileURLToPath } from "node:url";

import type { ExtractOptions } from "./extract-types.js";
import { stringify } from "./json.js";
import { idOf } from "./tokens.js";
import type { Attachment, CheckOptions, Message, Messages, Prompt, RuleContext, RunOptions } from "./types.js";

/** What `typeof` may say of each option, with `array` apart from `object`. */
type Kinds<Options> = Record<keyof Options, string>;

export const INPUTS = {
  params: "object",
  sources: "string or object",
  context: "anything",
  repairs: "string or array",
  maxReplyBytes: "number",
  maxDepth: "number",
  maxCost: "number",
};

export const CHECK: Kinds<CheckOptions> = { ...INPUTS, approved: "boolean" };

/** These are for outvet's own HTTP client. */
export const TRANSPORT = {
  baseUrl: "string",
  apiKey: "string",
  bearerToken: "string",
  tokenSource: "function",
  apiVersion: "string",
  region: "string",
  project: "string",
  headers: "object",
  temperature: "number",
  seed: "number or bigint",
  maxOutputTokens: "number",
  outputTokenBound: "number",
  earlyAbort: "boolean",
  timeoutMs: "number",
  retries: "number",
  fallbackModel: "string",
  tokenBudget: "number",
  timeBudgetMs: "number",
  prices: "string or object",
  costBudget: "number",
  requestsPerMinute: "number",
  tokensPerMinute: "number",
};

export const RUN: Kinds<RunOptions> = {
  ...CHECK,
  ...TRANSPORT,
  model: "string",
  client: "object or function",
  attempts: "number",
  instructions: "string",
  conversation: "object",
  attachments: "array",
  onAttempt: "function",
  signal: "object",
  profile: "string",
  extra: "object",
};

export const EXTRACT: Kinds<ExtractOptions> = {
  ...INPUTS,
  ...TRANSPORT,
  out: "string or object",
  model: "string",
  secondModels: "array",
  concurrency: "number",
  threshold: "number",
  contextTokens: "number",
  totalCostBudget: "number",
  field: "string",
  id: "string",
  encoding: "string",
  sources: "object",
  attempts: "number",
  instructions: "string",
  onProgress: "function",
  signal: "object",
  profile: "string",
  extra: "object",
};

export function kindOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

export function verify(options: object, kinds: Record<string, string>, what = "option"): void {
  if (kindOf(options) !== "object") throw new TypeError(`the ${what}s must be an object`);
  for (const [name, value] of Object.entries(options)) {
    const wanted = Object.hasOwn(kinds, name) ? kinds[name] : undefined;
    // The SDKs' name, which the list below would turn into `retries`.
    if (name === "maxRetries" && kinds === RUN) throw new TypeError("unknown option `maxRetries`; did you mean `attempts`?");
    if (!wanted) throw new TypeError(`unknown ${what} \`${name}\`; use ${Object.keys(kinds).join(", ")}`);
    if (value !== undefined && wanted !== "anything" && !wanted.includes(kindOf(value))) {
      throw new TypeError(`the ${what} \`${name}\` must be of type ${wanted}, not ${kindOf(value)}`);
    }
  }
}

/** What changes the contract for one call. */
export function settingsOf(options: RunOptions | undefined, kinds: Record<string, string>): string | undefined {
  if (options === undefined) return undefined;
  verify(options, kinds);
  const { params, repairs, attempts, instructions, approved } = options;
  return stringify({
    params,
    repairs: repairsOf(repairs),
    attempts,
    instructions,
    approved,
    max_reply_bytes: options.maxReplyBytes,
    max_depth: options.maxDepth,
    max_cost: options.maxCost,
  });
}

export function repairsOf(repairs: CheckOptions["repairs"]): string | undefined {
  return typeof repairs === "object" ? repairs.join(",") || "off" : repairs;
}

export function ruleContextOf(options: RunOptions | undefined): RuleContext {
  const given = { params: { ...options?.params }, signal: options?.signal };
  return options?.context === undefined ? given : { ...given, context: options.context };
}

export function transportOf(options: RunOptions): object {
  const { model, profile, extra, headers, temperature, seed, retries, timeoutMs, timeBudgetMs } = options;
  return {
    ...{ model, profile, extra, headers, temperature, seed, retries },
    base_url: options.baseUrl,
    api_key: options.apiKey,
    bearer_token: options.bearerToken,
    token_source: options.tokenSource && idOf(options.tokenSource),
    region: options.region,
    project: options.project,
    api_version: options.apiVersion,
    max_output_tokens: options.maxOutputTokens,
    output_token_bound: options.outputTokenBound,
    early_abort: options.earlyAbort,
    timeout: timeoutMs === undefined ? undefined : timeoutMs / 1000,
    fallback_model: options.fallbackModel,
    token_budget: options.tokenBudget,
    prices: options.prices instanceof URL ? fileURLToPath(options.prices) : options.prices,
    cost_budget: options.costBudget,
    requests_per_minute: options.requestsPerMinute,
    tokens_per_minute: options.tokensPerMinute,
    time_budget: timeBudgetMs === undefined ? undefined : timeBudgetMs / 1000,
  };
}

/** The addon reads the messages. Only bytes need another form. */
export function turnsOf(prompt: Prompt, { conversation, attachments, sources }: RunOptions): object {
  if (!["string", "array"].includes(kindOf(prompt))) throw new TypeError("the prompt must be a string or messages");
  if (conversation) verify(conversation, { messages: "array", previous_response_id: "string" }, "conversation key");
  return {
    conversation: conversation && { ...conversation, messages: conversation.messages?.map(withBase64) ?? [] },
    prompt: typeof prompt === "string" ? prompt : prompt.map(withBase64),
    attachments: attachments?.map(inBase64),
    sources,
  };
}

/** A list of messages or a request's body, as JSON. */
export function messagesOf(messages: Messages): string {
  if (Array.isArray(messages)) return stringify(messages.map(withBase64));
  if (kindOf(messages) !== "object") throw new TypeError("the messages must be a list, or a request that has them");
  return stringify(messages);
}

function withBase64(message: Partial<Message>): object {
  if (kindOf(message) !== "object") throw new TypeError("a message must be an object");
  return message.attachments ? { ...message, attachments: message.attachments.map(inBase64) } : message;
}

function inBase64(attachment: Attachment): Attachment {
  const { data } = attachment;
  if (!ArrayBuffer.isView(data)) return attachment;
  return { ...attachment, data: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64") };
}
