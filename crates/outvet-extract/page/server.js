// Requests to `outvet review`.

import { byId } from "./dom.js";

/** The server understood the request, and says what is wrong with the value. */
export class Refusal extends Error {}

function askForKey() {
  byId("login").hidden = false;
  byId("key").select();
  byId("key").focus();
  return new Promise((resolve) => {
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("key", byId("key").value.trim());
      byId("login").hidden = true;
      byId("key").blur();
      resolve(undefined);
    };
  });
}

/** A header holds bytes, and the key may have any character. */
function authorization() {
  const bytes = new TextEncoder().encode(sessionStorage.getItem("key") ?? "");
  return `Bearer ${String.fromCharCode(...bytes)}`;
}

/**
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, body) {
  const headers = { authorization: authorization(), "content-type": "application/json" };
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Start `outvet review` again, and then repeat the last key.");
  });
  if (response.status === 401) {
    await askForKey();
    return ask(path, body);
  }
  if (response.ok) return response.json();
  const message = await response.text();
  throw response.status === 422 ? new Refusal(message) : new Error(message);
}
