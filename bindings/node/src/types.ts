// The public types. Options are in camelCase; data has the names that it has in the command line's JSON.

/** Integers past 2^53 are `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

export type Stage = "syntax" | "schema" | "semantic";

/** An error or a warning about one place in a reply. */
export interface Issue {
  stage: Stage;
  /** JSONPath. */
  path: string;
  /** A stable code such as `missing`, `enum` or `rule`. */
  type: string;
  /** The id of the rule that raised it. */
  rule?: string;
  message: string;
  suggestions: string[];
  line: number;
  column: number;
  /** Counts code points from 0, not UTF-16 units. */
  position: number;
}

export interface Repair {
  type: string;
  path: string;
  /** This and the rest are for `vocabulary` repairs. */
  step?: "alias" | "exact" | "fuzzy";
  written?: string;
  value?: string;
}

/** Where the value at `path` stands in a source. */
export interface Span {
  path: string;
  /** The source's name. */
  source: string;
  /** This and `end` count code points, not UTF-16 units: `[...source].slice(start, end).join("")` is `text`. */
  start: number;
  end: number;
  text: string;
}

/** What `.meta({ "x-evidence": … })` takes beside `true`: the keys of an entry of `evidence`, but for `at`. */
export interface Evidence {
  in?: string | readonly string[];
  near?: readonly string[];
  as?: "text" | "number" | "date" | "time";
  dates?: "dmy" | "mdy" | "ymd";
  /** An expression that gives a date. */
  today?: string;
  level?: "error" | "warning";
}

export interface ValidReport<T = Json> {
  valid: true;
  stage: "completed";
  value: T;
  /** The checked JSON, before a schema's defaults and transforms. */
  readonly json: Json;
  errors: Issue[];
  warnings: Issue[];
  repairs: Repair[];
  /** Left out if there is none. */
  evidence?: Span[];
  /** With `approved`, the rules of the level `review` that it breaks. Left out if there is none. */
  review?: Issue[];
  readonly needsReview?: undefined;
  feedback?: undefined;
}

export interface InvalidReport {
  valid: false;
  /** The earliest stage that failed. */
  stage: Stage;
  value?: undefined;
  readonly json?: undefined;
  errors: Issue[];
  warnings: Issue[];
  repairs: Repair[];
  /** For the values that were found. */
  evidence?: Span[];
  /** The rules of the level `review` that it breaks. Left out if there is none. */
  review?: Issue[];
  /** True if only a person's approval is missing. No serialiser sees it. */
  readonly needsReview?: boolean;
  /** What to tell the model. */
  feedback: string;
}

export type Report<T = Json> = ValidReport<T> | InvalidReport;

/** The report on one call of a conversation. `message` is the index of the message that has it. */
export type CallReport = Report & { message: number; id: string; name: string };

/** A mistake in a contract or its parameters. */
export interface Problem {
  message: string;
  suggestion?: string;
  file?: string;
  line?: number;
  column?: number;
}

export interface Violation {
  message: string;
  /** One entry for each way out. */
  suggestions?: string | readonly string[];
  /** Moves the error to a child of the value, or down a path of them. */
  field?: string | number | readonly (string | number)[];
}

/** Nothing, `true` or an empty list passes. Anything else fails. */
export type Verdict = void | null | boolean | string | Violation | readonly (undefined | null | string | Violation)[];

export interface RuleContext {
  /** As the caller gave them, without the contract's defaults. */
  params: Readonly<Record<string, unknown>>;
  /** The caller's `context` itself. */
  context?: unknown;
  signal: AbortSignal | undefined;
}

export interface FunctionRule {
  id: string;
  /** The path of the values to judge; by default `$`. */
  at?: string;
  level?: "error" | "warning";
  // A method, so that the caller may annotate `value` with the type that stands at the path.
  check(value: unknown, context: RuleContext): Verdict | PromiseLike<Verdict>;
}

/** A rule as a contract file has it. */
export interface ExpressionRule {
  id: string;
  assert: string;
  at?: string;
  let?: Readonly<Record<string, string>>;
  when?: string;
  field?: string;
  hint?: string;
  message?: string;
  suggest?: string | readonly string[];
  level?: "error" | "warning" | "review";
  /** The tools whose calls it is about. Without it, it is about the final answer. */
  tool?: string | readonly string[];
}

/** A bare function judges the whole checked JSON. */
export type Rule<Input = Json> =
  | ((value: Input, context: RuleContext) => Verdict | PromiseLike<Verdict>)
  | FunctionRule
  | ExpressionRule;

export type VocabularyEntry =
  | string
  | { name: string; id?: string | number; aliases?: readonly string[]; description?: string; [column: string]: unknown };

export interface ContractOptions<Input = Json> {
  rules?: readonly Rule<Input>[];
  /** Entries from memory, in place of any file that the contract names for them. */
  vocabularies?: Readonly<Record<string, readonly VocabularyEntry[]>>;
}

/** The keys of a contract file, but for the schema. */
export interface SchemaOptions<Input = Json> extends Omit<ContractOptions<Input>, "vocabularies"> {
  name?: string;
  language?: "en" | "ja" | "ko";
  instructions?: string;
  /** The JSON Schema of each parameter. */
  params?: Readonly<Record<string, object | boolean>>;
  let?: Readonly<Record<string, string>>;
  vocabularies?: Readonly<
    Record<string, readonly VocabularyEntry[] | { entries: readonly VocabularyEntry[]; fuzzy?: number }>
  >;
  prose?: readonly { id: string; text: string; amounts: string; names: string; currency?: string }[];
  evidence?: readonly (Evidence & { at: string; tool?: string | readonly string[] })[];
  /** Definitions in any provider's form. */
  tools?: "from_request" | readonly object[];
  repairs?: CheckOptions["repairs"];
  attempts?: number;
}

/** A Standard Schema that is a Standard JSON Schema too: https://standardschema.dev */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly vendor: string;
    readonly validate: (value: unknown) => unknown;
    readonly jsonSchema: {
      readonly input: (options: { target: "draft-2020-12"; libraryOptions?: Record<string, unknown> }) => object;
    };
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export interface CheckOptions {
  params?: object;
  /** What evidence is looked for in: a text for `input`, or names and their texts. */
  sources?: string | Readonly<Record<string, string>>;
  /** Anything at all, for the rules that are functions. */
  context?: unknown;
  /** A preset, or the names of the repairs to allow. */
  repairs?: "off" | "strict" | "safe" | "lenient" | readonly string[];
  maxReplyBytes?: number;
  maxDepth?: number;
  maxCost?: number;
  /** A person has approved, so rules of the level `review` are listed and no longer hold the value back. */
  approved?: boolean;
}

export interface ReplyOptions extends CheckOptions {
  /** What came before the reply, for rules that read `messages` or `calls`, and for evidence. */
  messages?: Messages;
}

/** An image or a file, with either `data` or a `url` for the provider to fetch. */
export interface Attachment {
  media_type: string;
  /** Bytes, or base64. */
  data?: Uint8Array | string;
  url?: string;
  name?: string;
}

export interface ToolCall {
  id: string;
  name: string;
  /** The text as the model wrote it, which need not be valid JSON. */
  arguments: string;
}

/** The type leaves tools out, so that a list fits an SDK's. If you gave tool turns, read the list as `Turn[]`. */
export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
  attachments?: readonly Attachment[];
}

/** A message, a call of tools, or a tool's result. */
export interface Turn extends Omit<Message, "role"> {
  role: Message["role"] | "tool";
  /** The tools that an assistant's turn calls. */
  tool_calls?: readonly ToolCall[];
  /** The call that a tool's turn answers. */
  tool_call_id?: string;
  /** The tool failed, and `content` says how. */
  is_error?: boolean;
}

/** Messages as outvet or the SDKs of OpenAI, Anthropic and Gemini take them, or a whole request that has them. */
export type Messages = readonly (Turn | object)[] | Conversation | object;

/** Text, or messages as outvet or the SDKs of OpenAI, Anthropic and Gemini take them. */
export type Prompt = string | readonly (Message | object)[];

export interface Conversation {
  messages: readonly Message[];
  /** A stored response of the Responses API, which the messages follow. */
  previous_response_id?: string;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  /** Those of the input tokens that came from the provider's cache, if any did. */
  cached_tokens?: number;
  /** Those of the output tokens that went on reasoning, if any did. */
  reasoning_tokens?: number;
}

/** An amount in the currency of the prices. A sum with an unknown part is unknown. */
export type Cost = number | "unknown";

/** What a million tokens cost. Those that are read from a cache or written to one cost `input`, unless they have a price. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
  cache_write?: number;
  batch?: Omit<Price, "batch">;
}

export interface Attempt {
  reply: string;
  /** What the model wrote, if it was asked for only some parts. `reply` has them in place. */
  parts?: string;
  /** Its value is the checked JSON. */
  report: Report;
  usage: Usage;
  /** Left out without `prices`. */
  cost?: Cost;
  /** The model that served it, as the provider names it. */
  model?: string;
  /** The JSON that the provider sent. No serialiser sees it. */
  readonly response?: Json;
}

/** What a function that stands for the model is asked. */
export interface ModelRequest {
  name: string;
  system: string;
  /** The history, with every failed attempt and its feedback. */
  messages: Message[];
  /** For the provider to enforce as far as it can. */
  schema: Record<string, unknown> | null;
  /** There is no schema, and the provider's JSON mode is wanted. */
  json_mode: boolean;
  previous_response_id: string | null;
  /** Counts from 1. */
  attempt: number;
}

export interface ModelReply {
  text: string;
  finish?: "complete" | "truncated" | "refused" | "filtered";
  usage?: Partial<Usage>;
  model?: string;
  response_id?: string;
}

/** A function gives text, a `ModelReply`, or the whole reply of an OpenAI, Anthropic or Gemini API. */
export type Client =
  | ((request: ModelRequest, options: { signal: AbortSignal | undefined }) => string | ModelReply | object)
  | { responses: { create: (...parameters: never[]) => unknown } }
  | { chat: { completions: { create: (...parameters: never[]) => unknown } } }
  | { messages: { create: (...parameters: never[]) => unknown } };

export interface RunOptions extends CheckOptions {
  /** `PROVIDER:NAME`, by default from `OUTVET_MODEL`. With an SDK as the client, `NAME` is enough. */
  model?: string;
  /** Calls the model in place of outvet's own HTTP client. */
  client?: Client;
  attempts?: number;
  /** Replaces the text that opens the system prompt. */
  instructions?: string;
  /** What the prompt follows, such as an earlier result's `conversation`. */
  conversation?: Conversation;
  /** They go with the last message. */
  attachments?: readonly Attachment[];
  /** Called after each check. `number` counts from 1. */
  onAttempt?: (attempt: Attempt, number: number) => unknown;
  signal?: AbortSignal;
  /** The name or the file of a provider profile. */
  profile?: string;
  /** The provider's own options, merged into the request's body. */
  extra?: Readonly<Record<string, unknown>>;
  baseUrl?: string;
  apiKey?: string;
  bearerToken?: string;
  /** In place of a key. Runs that name the same function share its token, which is renewed before it expires. */
  tokenSource?: TokenSource;
  apiVersion?: string;
  /** Bedrock's region, or Vertex AI's location. */
  region?: string;
  /** Vertex AI's project. */
  project?: string;
  headers?: Readonly<Record<string, string>>;
  temperature?: number;
  seed?: number | bigint;
  maxOutputTokens?: number;
  outputTokenBound?: number;
  /** Whether to drop a streamed reply once it cannot become valid; by default true. */
  earlyAbort?: boolean;
  /** For one request. */
  timeoutMs?: number;
  retries?: number;
  /** `PROVIDER:NAME`. It takes over when the same error returns, or else for the last attempt. */
  fallbackModel?: string;
  /** For the whole run, in and out. */
  tokenBudget?: number;
  timeBudgetMs?: number;
  /** By `PROVIDER:NAME` or `NAME`, or a YAML or JSON file of them. */
  prices?: Readonly<Record<string, Price>> | string | URL;
  /** For the whole run, in the currency of `prices`. */
  costBudget?: number;
  /** For all runs of this process with the same model, address and key. */
  requestsPerMinute?: number;
  tokensPerMinute?: number;
}

/** A bearer token, alone or with its expiry in milliseconds since 1970. */
export type Token = string | { token: string; expiresOnTimestamp?: number };

export type TokenSource = () => Token | PromiseLike<Token>;

export interface RunResult<T = Json> {
  ok: true;
  outcome: "completed";
  value: T;
  /** The checked JSON, before a schema's defaults and transforms. */
  readonly json: Json;
  /** Left out if there is none. */
  evidence?: Span[];
  /** The sum over all attempts. */
  usage: Usage;
  /** Left out without `prices`. */
  cost?: Cost;
  attempts: Attempt[];
  /** That of the last attempt. */
  readonly model?: string;
  response_id?: string;
  /** What had to be done otherwise than planned, such as sending a weaker schema. */
  warnings?: string[];
  /** Every turn so far, for a later run to continue. */
  readonly conversation: Conversation;
}

/** What has arrived of a value. It is unchecked: any part may be missing, cut short or of another type. */
export type Provisional<T> = Json extends T
  ? T
  : T extends readonly (infer Item)[]
    ? Provisional<Item>[]
    : T extends object
      ? { [Key in keyof T]?: Provisional<T[Key]> }
      : T extends string
        ? string
        : T;

/** The items of the outermost lists in a value. */
export type ItemOf<T> = Json extends T
  ? T
  : T extends readonly (infer Item)[]
    ? Item
    : T extends Date | ((...parameters: never[]) => unknown)
      ? never
      : T extends object
        ? { [Key in keyof T]-?: ItemOf<T[Key]> }[keyof T]
        : never;

/**
 * Only `done` has a value that satisfies the whole contract. `reset` voids what came before it. An item is `valid` if
 * it has passed all that is asked of it by itself.
 */
export type StreamEvent<T = Json, Input = T> =
  | { type: "partial"; provisional: Provisional<Input> }
  | { type: "item"; path: string; provisional: Json; valid?: false; item?: undefined }
  | { type: "item"; path: string; provisional: Json; valid: true; item: ItemOf<T> }
  | { type: "reset"; attempt: number }
  | { type: "done"; result: RunResult<T> };
