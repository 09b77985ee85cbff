// What a run needs of the scripted model in `outvet/testing`.

import type { Client, ModelRequest, RunOptions } from "./types.js";

export const ANSWER = Symbol("answer");

export interface Script {
  /** What the addon is told in answer to the request. */
  [ANSWER](request: ModelRequest): object;
}

/** The options of a run, in which a `ScriptedModel` may stand for the model or the client. */
export interface ScriptableOptions extends Omit<RunOptions, "model" | "client"> {
  /** `PROVIDER:NAME`, by default from `OUTVET_MODEL`. With an SDK as the client, `NAME` is enough. */
  model?: string | Script;
  /** Calls the model in place of outvet's own HTTP client. */
  client?: Client | Script;
}

function isScript(given: unknown): given is Script {
  return typeof given === "object" && given !== null && ANSWER in given;
}

/** The scripted model among the options, if there is one, and the options that are left. */
export function takeScript(options: ScriptableOptions): [Script | undefined, RunOptions] {
  const script = [options?.model, options?.client].find(isScript);
  if (!script) return [undefined, options as RunOptions];
  const others = { ...options };
  delete others.model;
  delete others.client;
  return [script, others as RunOptions];
}
