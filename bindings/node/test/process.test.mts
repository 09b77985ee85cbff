import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { test } from "node:test";

import * as outvet from "outvet";

import { BAD, FINDINGS, GOOD, execute, serve, stall } from "./support.mjs";

const require = createRequire(import.meta.url);
const LOAD = `const contract = require("outvet").Contract.load("${FINDINGS}");`;
const node = (script: string) => execute(process.execPath, ["-e", script]);

test("import and require give the same few things", () => {
  const required = require("outvet") as Record<string, unknown>;
  const errors = ["Contract", "Outvet", "Params", "Provider", "Rule", "Run", "Usage"].map((name) => `${name}Error`);
  assert.deepEqual(Object.keys(required).sort(), ["BudgetError", "Contract", ...errors, "calibrate", "stringify"]);
  for (const [name, value] of Object.entries(outvet)) if (name in required) assert.equal(value, required[name]);
  assert.equal(outvet.Contract, required.Contract);
});

test("a panic is an exception, at every entry", () => {
  const { native } = require(resolve("bindings/node/dist/native.js")) as { native: { panic(): void } };
  const { guarded } = require(resolve("bindings/node/dist/errors.js")) as { guarded: (call: () => void) => void };
  assert.throws(() => guarded(() => native.panic()), { name: "OutvetError", message: /internal error/ });
  for (const file of readdirSync("bindings/node/src").filter((name) => name.endsWith(".rs"))) {
    assert.doesNotMatch(readFileSync(`bindings/node/src/${file}`, "utf8"), /#\[napi(?![^\]]*catch_unwind).*\]\s*pub fn/);
  }
});

test("a process lives as long as its run, and no longer", async (t) => {
  const { options } = await serve(t, BAD, GOOD, GOOD, stall().action);
  const given = JSON.stringify(options);
  const { status, stdout } = await node(`${LOAD} (async () => {
    console.log((await contract.run("x", ${given})).attempts.length);
    console.log((await contract.stream("x", ${given}).next()).value.type);
    await contract.run("x", { ...${given}, signal: AbortSignal.timeout(50) }).catch((error) => console.log(error.name));
  })()`);
  assert.deepEqual([status, stdout], [0, "2\npartial\nTimeoutError\n"]);
});

test("workers run, and can be ended in the middle of a run", async (t) => {
  const [answering, silent] = [await serve(t, GOOD), await serve(t, stall().action)];
  const worker = `const { parentPort, workerData } = require("node:worker_threads"); ${LOAD}
    contract.run("x", workerData).then(({ value }) => {
      contract.run("x", ${JSON.stringify(silent.options)});
      setTimeout(() => parentPort.postMessage(value[0].title), 50);
    });`;
  // The main thread never loads the addon, so Node may unload it when the last worker ends.
  const { status, stdout, stderr } = await node(`const { Worker } = require("node:worker_threads");
    const one = async () => {
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true, workerData: ${JSON.stringify(answering.options)} });
      console.log(...(await require("node:events").once(worker, "message")));
      await worker.terminate();
    };
    Promise.all([one(), one(), one()]).then(one).then(() => setTimeout(() => {}, 100));`);
  assert.deepEqual([status, stdout, stderr], [0, "No owner\n".repeat(4), ""]);
});

test("the package's command is the command line", async () => {
  const { bin, version } = require("outvet/package.json") as { bin: { outvet: string }; version: string };
  const command = (input: string, ...argv: string[]) => execute(process.execPath, [bin.outvet, ...argv], input);
  const [good, bad] = [await command(GOOD, "check", FINDINGS), await command(BAD, "check", FINDINGS)];
  assert.deepEqual([good.status, JSON.parse(good.stdout), bad.status], [0, JSON.parse(GOOD), 1]);
  assert.equal((await command("", "--version")).stdout, `outvet ${version}\n`);
});
