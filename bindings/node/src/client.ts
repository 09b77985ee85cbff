// The caller's own way to the model: the OpenAI or Anthropic SDK, or a function.

import { UsageError } from "./errors.js";
import { TRANSPORT, kindOf } from "./options.js";
import type { Client, ModelRequest, RunOptions } from "./types.js";

type Body = Record<string, unknown>;

interface Endpoint {
  create(body: Body, options: { signal: AbortSignal | undefined }): unknown;
}

interface Sdk {
  baseURL?: unknown;
  responses?: Endpoint;
  chat?: { completions?: Endpoint };
  messages?: Endpoint;
}

export interface Question {
  request: ModelRequest;
  /** The request in the API's own form, for an SDK. */
  body: Body;
}

export interface OwnClient {
  /** For the addon. */
  options: object;
  /** The call that asks the model. Only what that call throws is the provider's failure. */
  prepare(question: Question): () => unknown;
}

/** These show the schema to the model. Any other server may only enforce it. */
const VENDORS = /^https:\/\/(api\.openai\.com|api\.anthropic\.com|[\w-]+\.openai\.azure\.com)(\/|$)/;

const REPLY_KEYS = ["text", "finish", "usage"];

export function ownClient(client: Client, options: RunOptions): OwnClient {
  const { model = "", profile, extra = {}, signal } = options;
  const unusable = [...Object.keys(TRANSPORT), ...(typeof client === "function" ? ["model", "extra"] : [])];
  const ignored = unusable.find((name) => options[name as keyof RunOptions] !== undefined);
  if (ignored) {
    throw new UsageError(`\`${ignored}\` has no effect with your own client; set it there, or for an SDK in \`extra\``);
  }
  if (typeof client === "function") {
    return { options: { client: "function", profile }, prepare: ({ request }) => () => client(request, { signal }) };
  }

  const sdk = client as Sdk;
  const [, provider, chat, name = ""] = /^(?:(openai|azure|anthropic)(-chat)?:)?(.*)$/s.exec(model) ?? [];
  const endpoints = { responses: chat ? undefined : sdk.responses, chat: sdk.chat?.completions, anthropic: sdk.messages };
  const [api, endpoint] = Object.entries(endpoints).find(([, one]) => typeof one?.create === "function") ?? [];
  if (!endpoint) throw new TypeError("the client must be an OpenAI or Anthropic client, or a function");
  if (!name) throw new UsageError("name the `model` that the client is to call");
  if (provider && (provider === "anthropic") !== (api === "anthropic")) {
    throw new UsageError(`this client cannot call \`${model}\``);
  }
  return {
    options: {
      client: api,
      model: name,
      profile: profile ?? provider,
      schema_in_prompt: !VENDORS.test(String(sdk.baseURL)),
    },
    prepare({ body }) {
      const merged = merge(body, extra);
      return () => endpoint.create(merged, { signal });
    },
  };
}

/** `extra` adds to the body. Of what outvet has set, it may change only Anthropic's cap. */
function merge(body: Body, extra: Readonly<Body>): Body {
  const merged = { ...body };
  for (const [key, value] of Object.entries(extra)) {
    const isOpen = !["schema", "format", "response_format"].includes(key);
    if (isOpen && kindOf(body[key]) === "object" && kindOf(value) === "object") {
      merged[key] = merge(body[key] as Body, value as Body);
    } else if (key === "stream" || (Object.hasOwn(body, key) && key !== "max_tokens")) {
      throw new UsageError(`a provider option may not set \`${key}\`, which outvet manages`);
    } else {
      merged[key] = value;
    }
  }
  return merged;
}

/** What the client gave, as the addon takes it. */
export function answerOf(reply: unknown): object {
  if (typeof reply === "string") return { reply: { text: reply } };
  if (kindOf(reply) === "object") {
    const fields = reply as Body;
    // Another library's result may have `text` too, and say in some other key that it was cut off.
    if (!Object.keys(fields).every((key) => REPLY_KEYS.includes(key))) return { body: reply };
    if (typeof fields.text === "string") return { reply };
  }
  throw new TypeError("the client must give text, {text, finish, usage}, or an API's whole reply");
}
