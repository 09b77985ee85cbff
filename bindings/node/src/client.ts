// The caller's own way to the model: the OpenAI or Anthropic SDK, or a function.

import { UsageError } from "./errors.js";
import { TRANSPORT, kindOf, transportOf } from "./options.js";
import type { Client, ModelRequest, RunOptions } from "./types.js";

interface Endpoint {
  create(body: object, options: object): unknown;
}

interface Sdk {
  baseURL?: string;
  apiKey?: unknown;
  authToken?: unknown;
  _options?: { defaultHeaders?: object | null };
  responses?: Endpoint;
  chat?: { completions?: Endpoint };
  messages?: Endpoint;
}

/** The events of a streamed reply. */
export type SdkStream = AsyncIterable<unknown> & { controller?: AbortController };

export interface Question {
  request: ModelRequest;
  /** What an SDK is to send. */
  sdk: { api: "responses" | "chat" | "anthropic"; body: object; stream: boolean };
}

export interface OwnClient {
  /** For the addon. */
  options: object;
  ask(question: Question): unknown;
  /** Read after each call, since an SDK may have renewed its key for it. */
  secrets(): string[];
}

/** The options of the transport that an SDK can be given with each request. */
const FOR_AN_SDK = ["temperature", "seed", "maxOutputTokens", "headers", "timeoutMs", "earlyAbort"];

export function ownClient(client: Client, options: RunOptions): OwnClient {
  if (typeof client !== "function") return sdkClient(client, options);
  refuse(options, [...Object.keys(TRANSPORT), "model", "extra"]);
  return {
    options: { client: "function", profile: options.profile },
    ask: ({ request }) => client(request, { signal: options.signal }),
    secrets: () => [],
  };
}

function sdkClient(sdk: Sdk, options: RunOptions): OwnClient {
  const endpoints = { responses: sdk.responses, chat: sdk.chat?.completions, anthropic: sdk.messages };
  const apis = Object.entries(endpoints).flatMap(([api, one]) => (typeof one?.create === "function" ? [api] : []));
  if (apis.length === 0) throw new TypeError("the client must be an OpenAI or Anthropic client, or a function");
  refuse(options, Object.keys(TRANSPORT).filter((name) => !FOR_AN_SDK.includes(name)));
  const { signal, headers, timeoutMs } = options;
  // The SDKs refuse a `timeout` that is present and undefined.
  const withCall = { signal, headers, ...(timeoutMs === undefined ? {} : { timeout: Math.ceil(timeoutMs) }) };
  return {
    options: {
      ...transportOf(options),
      client: { sdk: { class: sdk.constructor.name, apis } },
      base_url: sdk.baseURL ?? "",
    },
    ask: ({ sdk: { api, body } }) => endpoints[api]?.create(body, withCall),
    secrets: () =>
      [sdk.apiKey, sdk.authToken, ...valuesOf(sdk._options?.defaultHeaders), ...valuesOf(headers)].filter(
        (secret) => typeof secret === "string",
      ),
  };
}

function valuesOf(headers: object | null | undefined): unknown[] {
  return headers instanceof Headers ? [...headers.values()] : Object.values(headers ?? {}).flat();
}

function refuse(options: RunOptions, names: string[]): void {
  const ignored = names.find((name) => options[name as keyof RunOptions] !== undefined);
  if (ignored) throw new UsageError(`\`${ignored}\` has no effect with your own client; set it there`);
}

export function requireReply(returned: unknown): unknown {
  if (["string", "object"].includes(kindOf(returned))) return returned;
  throw new TypeError("the client must give text, {text, finish, usage}, or an API's whole reply");
}
