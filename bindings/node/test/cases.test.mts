import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { Contract, stringify } from "outvet";

import { commandLine } from "./support.mjs";

const folder = mkdtempSync(join(tmpdir(), "outvet-"));
after(() => rmSync(folder, { recursive: true }));

function cases<Case>(file: string): Case[] {
  const lines = readFileSync(join("cases", file), "utf8").trim().split("\n");
  assert.ok(lines.length > 20);
  return lines.map((line) => JSON.parse(line) as Case);
}

/** Each number as it is written, which `JSON.parse` would round on both sides alike. */
const wideIntegers = (json: string) => json.match(/(?<![.\d])\d{16,}(?![.\de])/g);

async function compare(id: string, source: object, reply: string, repairs: "safe" | "lenient") {
  const file = join(folder, "contract.json");
  writeFileSync(file, JSON.stringify(source));
  const { stdout } = await commandLine(["check", file, "--json", "--repairs", repairs], reply);
  const [plain, judged] = [Contract.from(source), Contract.from(source, { rules: [() => true] })];
  const reports = [
    plain.check(reply, { repairs }),
    ...plain.checkMany([reply], { repairs }),
    judged.check(reply, { repairs }),
    await judged.checkAsync(reply, { repairs }),
  ];
  for (const json of reports.map((report) => stringify(report))) {
    assert.equal(JSON.stringify(JSON.parse(json)), JSON.stringify(JSON.parse(stdout)), id);
    assert.deepEqual(wideIntegers(json), wideIntegers(stdout), id);
  }
}

test("every reply gives the command line's report", async () => {
  for (const { id, schema, reply } of cases<{ id: string; schema: object; reply: string }>("replies.jsonl")) {
    await compare(id, schema, reply, "safe");
    await compare(id, schema, reply, "lenient");
  }
});

test("every text gives the command line's report", async () => {
  type Case = { id: string; language: "ja" | "ko" | "en"; names: object[]; amounts: object; text: string };
  for (const { id, language, names, amounts, text } of cases<Case>("prose.jsonl")) {
    const currency = { ja: "JPY", ko: "KRW", en: "USD" }[language];
    const prose = [{ id: "p", text: "$.text", amounts: "$.amounts", names: "names", currency }];
    const source = { outvet: 1, language, vocabularies: { names: { entries: names } }, schema: { type: "object" }, prose };
    await compare(id, source, JSON.stringify({ amounts, text }), "safe");
  }
});
