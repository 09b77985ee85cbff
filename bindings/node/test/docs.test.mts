import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { GOOD, execute, serve } from "./support.mjs";

const blocksOf = (page: string) =>
  [...readFileSync(page, "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .map(([, language = "", code = ""]) => ({ language, code }))
    .filter(({ language }) => language === "ts" || language === "js");

/** The example of an agent takes its model for granted. */
const MODEL = `import type { LanguageModel } from "ai";
  const { scripted } = await import("${new URL("ai-model.mjs", import.meta.url).href}" as string);
  const model: LanguageModel = scripted([["refund", '{"order_id": "A1", "amount": 600}']]).model;
`;

const ofAgents = blocksOf("docs/agents.md").map(({ language, code }) => ({ language, code: MODEL + code }));
const blocks = [...blocksOf("docs/node.md"), ...blocksOf("docs/zod.md"), ...ofAgents];
const quickStart = blocks[0]?.code ?? "";

test("the quick start takes at most 15 lines beside the type", () => {
  assert.match(quickStart, /^const Finding = /m);
  assert.ok(quickStart.replace(/^const Finding = .*?^\}\);\n/ms, "").trim().split("\n").length <= 15);
});

test("every example compiles, runs, and prints what its comments say", async (t) => {
  // Inside the package, where `outvet` resolves through its `exports` as it does for a user.
  const folder = "bindings/node/build/docs";
  const inferred = `type Inferred = (typeof value)[number]["severity"];
    const severities: Record<Inferred, 0> = { critical: 0, high: 0, medium: 0, low: 0 };
    // @ts-expect-error
    const wrong: Inferred = "severe";`;
  mkdirSync(folder, { recursive: true });
  const sources = blocks.map(({ language, code }, place) => {
    const file = `${folder}/${place}.${language === "ts" ? "mts" : "cjs"}`;
    writeFileSync(file, code === quickStart ? code + inferred : code);
    return file;
  });
  const flags = "--ignoreConfig --strict --skipLibCheck --module node16 --target es2023 --types node".split(" ");
  const typed = sources.filter((file) => file.endsWith(".mts"));
  const compiled = await execute(process.execPath, ["node_modules/typescript/bin/tsc", ...flags, ...typed]);
  assert.equal(compiled.status, 0, compiled.stdout);

  const { origin, options } = await serve(t, GOOD);
  const env = { OPENAI_BASE_URL: options.baseUrl, ANTHROPIC_BASE_URL: origin, OPENAI_API_KEY: "k", ANTHROPIC_API_KEY: "k" };
  for (const [place, file] of sources.entries()) {
    const expected = [...(blocks[place]?.code ?? "").matchAll(/console\.log.* \/\/ (.*\n)/g)].map(([, line]) => line);
    const { status, stdout, stderr } = await execute(process.execPath, [file.replace(".mts", ".mjs")], "", env);
    assert.notEqual(expected.length, 0, file);
    assert.deepEqual([status, stdout], [0, expected.join("")], `${file}: ${stdout}${stderr}`);
  }
});
