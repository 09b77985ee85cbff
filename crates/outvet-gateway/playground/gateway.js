// Requests to the gateway, and the key that it may want. The key lives only in its field, and is never stored.

import { byId } from "./dom.js";

/** A header holds bytes, and the gateway reads them as UTF-8. */
function authorization(/** @type {string} */ key) {
  return `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
}

/** @param {string} key One that the gateway has refused. */
function keyAdvice(key) {
  if (key === "") return "This gateway needs its key, the value of OUTVET_API_KEY. Enter it above.";
  if (/[^ -~]/.test(key)) return "That is not the gateway's key. It has full-width or other unusual characters.";
  return "That is not the gateway's key.";
}

function askForKey() {
  if (!byId("key-field").hidden) return;
  byId("key-field").hidden = false;
  // Whoever is typing goes on undisturbed.
  if (!document.activeElement?.matches("input, textarea, [role=textbox]")) byId("key").focus();
}

/** @param {Response} response */
async function refusal(response) {
  // A proxy's answer need not be JSON.
  const body = await response.json().catch(() => undefined);
  return body?.error?.message ?? `The gateway's address answered with status ${response.status}.`;
}

/**
 * Gets a route of the playground, or posts `fields` to it. What it throws is worded for the page.
 * @param {string} route
 * @param {{ fields: object, signal: AbortSignal }} [post]
 */
export async function call(route, post) {
  const key = byId("key").value.trim();
  const headers = { "content-type": "application/json", ...(key && { authorization: authorization(key) }) };
  const sending = post && { method: "POST", body: JSON.stringify(post.fields), signal: post.signal };
  const response = await fetch(`playground/${route}`, { headers, ...sending }).catch((cause) => {
    throw new Error(`The gateway at ${location.host} does not answer. Is \`outvet serve\` still running?`, { cause });
  });
  byId("key").ariaInvalid = String(response.status === 401);
  if (response.ok) return response;
  if (response.status !== 401) throw new Error(await refusal(response));
  askForKey();
  throw new Error(keyAdvice(key));
}

/**
 * The lines of JSON in a response, as they arrive. They end early if the connection is lost.
 * @param {Response} response
 */
export async function* jsonLines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const piece = await reader.read().catch(() => undefined);
    if (piece?.value === undefined) return;
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}
