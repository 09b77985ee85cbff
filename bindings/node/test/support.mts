// A scripted server, and child processes. The tests run in the repository's root.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { type IncomingHttpHeaders, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

// No test may reach the developer's own model, key or address.
for (const name of Object.keys(process.env)) {
  if (/^(OUTVET_MODEL|OPENAI_|AZURE_|IDENTITY_|ANTHROPIC_|NODE_TEST_)/.test(name)) delete process.env[name];
}

export const FINDINGS = "examples/findings/findings.yaml";
export const GOOD = '[{"title": "No owner", "severity": "high", "confidence": 0.9, "blocking": true}]';
export const BAD = GOOD.replace("high", "low");

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: Record<string, unknown>;
}

/** A model's reply, or whatever else the server is to do. */
type Action = string | ((response: ServerResponse) => unknown);

/** Plays the actions in order, repeating the last, in the API that the path names. */
export async function serve(t: TestContext, ...script: Action[]) {
  const requests: Received[] = [];
  const server = createServer((request, response) => {
    void text(request).then((text) => {
      const received = { path: request.url ?? "", headers: request.headers, text, body: JSON.parse(text) as never };
      const action = script[requests.push(received) - 1] ?? script.at(-1) ?? "";
      if (typeof action === "string") reply(received, action, response);
      else action(response);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { requests, origin, options: { model: "openai:m", baseUrl: `${origin}/v1`, retries: 0 } };
}

export function send(status: number, body: object) {
  return (response: ServerResponse) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

export function delta(text: string): string {
  return event({ type: "response.output_text.delta", output_index: 0, delta: text });
}

function event(data: { type: string; [key: string]: unknown }): string {
  return `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
}

function eventsOf(path: string, pieces: string[], whole: { usage: object }): string[] {
  if (path.endsWith("/chat/completions")) {
    const choices = [...pieces.map((content) => ({ delta: { content } })), { delta: {}, finish_reason: "stop" }];
    return choices.map((choice) => `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  }
  if (!path.endsWith("/messages")) return [...pieces.map(delta), event({ type: "response.completed", response: whole })];
  return [
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ...pieces.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: whole.usage },
    { type: "message_stop" },
  ].map(event);
}

function reply({ path, body }: Received, text: string, response: ServerResponse): void {
  const usage = { input_tokens: 10, output_tokens: 5 };
  const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }];
  const whole = { id: "resp_1", object: "response", status: "completed", store: false, output, usage };
  if (body.stream) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(eventsOf(path, text.match(/.{1,16}/gs) ?? [], whole).join(""));
  } else if (path.endsWith("/chat/completions")) {
    send(200, { choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: text } }] })(response);
  } else if (path.endsWith("/messages")) {
    send(200, { type: "message", stop_reason: "end_turn", content: [{ type: "text", text }], usage })(response);
  } else {
    send(200, whole)(response);
  }
}

/** A request that is never answered in full, and the moments when it arrives and when the client hangs up. */
export function stall(opening?: string) {
  let arrive: (response: ServerResponse) => void = () => undefined;
  const arrived = new Promise<ServerResponse>((resolve) => (arrive = resolve));
  const action = (response: ServerResponse) => {
    if (opening) response.writeHead(200, { "content-type": "text/event-stream" }).write(opening);
    arrive(response);
  };
  return { action, arrived, closed: arrived.then((response) => once(response, "close")) };
}

export function execute(file: string, argv: string[], input = "", env: NodeJS.ProcessEnv = {}) {
  return new Promise<{ status: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(file, argv, { env: { ...process.env, ...env }, timeout: 120_000 }, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on("error", () => undefined).end(input);
  });
}

export function commandLine(argv: string[], input = "") {
  return execute(process.env.OUTVET_BINARY ?? "target/debug/outvet", argv, input);
}

/** Compiles only if the two types are the same. */
export function sameType<A, B>(...mismatch: Same<A, B> extends true ? [] : [never]): unknown {
  return mismatch;
}

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
