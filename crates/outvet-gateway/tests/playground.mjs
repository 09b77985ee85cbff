// Drives the playground. The arguments are the browser, and the gateway and its folder from test_playground.py.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, url, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
const trouble = [];
page.on("pageerror", (error) => trouble.push(error.message));
page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));

const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

async function type(label, text) {
  await page.getByRole("textbox", { name: label, exact: true }).focus();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText(text);
}

const fill = (label, text) => page.getByRole("textbox", { name: label, exact: true }).fill(text);
const open = (name) => page.locator("#example").selectOption(name);

try {
  await page.goto(url);
  await see("#reply .cm-lintRange-error", "300");
  await see("#report", "enum_case");
  await see("#stages", "semantic: 2 errors");

  await page.keyboard.press("Control+Enter");
  await see("#timeline", "Attempt 2: valid");
  assert.deepEqual(await page.locator("#timeline ins").allTextContents(), ["240", "true"]);
  await shoot("light");
  await page.locator("#timeline .reply").last().selectText();
  const copied = JSON.parse(await page.evaluate("getSelection().toString()"));
  assert.deepEqual([copied.amount, copied.needs_approval], [240, true]);
  assert.deepEqual(JSON.parse(await page.locator("#timeline .value").textContent()), copied);

  await type("Contract", "  - {id: 😀, assert: self.amuont > 0}");
  await see("#contract .cm-lintRange-error", /^amuont$/);
  await see("#report", "did you mean `amount`?");
  await page.locator("#outdated").waitFor();
  await shoot("mistake");
  await page.keyboard.press("Control+z");
  await see("#contract-state", "loads");
  await page.locator("#outdated").waitFor({ state: "hidden" });

  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await see("#feedback", "Refund 240 or less.");
  await page.keyboard.press("End");
  await see("#providers td.enforced", "enforced");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("dark");

  await page.getByRole("button", { name: "Run" }).click();
  await see("#timeline", "no valid value after 3 attempts");
  await see("#timeline .warn", /rejected the request's format.*<b>No schemas<\/b>/);
  await see("#timeline", "Attempt 3: 8 errors");
  await see("#timeline", "enum_case");
  assert.equal(await page.locator("#timeline > li", { hasText: "Attempt 3" }).locator(".issue").count(), 8);
  await see("#timeline pre", "<script>window.ran = 1</script>");
  await page.getByRole("tab", { name: "Report" }).click();
  await page.getByRole("textbox", { name: "Reply", exact: true }).fill('{"日本😀": 1, "reason": "<script>window.ran = 1</script>"}');
  await see("#report", "<script>window.ran = 1</script>");
  await see("#reply .cm-content", "日本😀");
  assert.equal(await page.evaluate("window.ran"), undefined);

  await shoot("warning");

  await open("allocation.yaml");
  await see("#stages", "semantic ✓");
  await shoot("served");
  assert.equal(await page.locator("#timeline > li").count(), 0);
  await type("Contract", "");
  await page.keyboard.press("Control+z");
  assert.match(await page.locator("#contract .cm-content").textContent(), /strategy_matches|name: allocation/);

  const file = `${folder}/conditions.yaml`;
  await writeFile(file, `broken: 1\n${await readFile(file, "utf8")}`);
  while (!(await (await page.request.get(`${url}/v1/contracts`)).text()).includes("broken")) await page.waitForTimeout(50);
  await open("conditions.yaml");
  await see("#contract .cm-lintRange-error", /^broken$/);
  await see("#report", "the gateway serves the last version that loaded");
  await shoot("broken");

  await open("Example: refund");
  await see("#reply .cm-content", "日本😀");
  await fill("Contract", "invoice:\n  total: number");
  await see("#report", "would accept anything");
  await see("#contract-state", "1 mistake");
  assert.equal(await page.locator("#stages .good").count(), 0);

  await page.locator("#params").fill("");
  await page.locator("#source").waitFor({ state: "hidden" });
  await fill("Contract", "{type: array, items: {type: string}, x-evidence: true}");
  await fill("Reply", '["<b>Ink</b> pen", "pen", "Tea"]');
  const source = "😀 <b>Ink</b> pen <img src=x onerror='window.ran = 1'> 😀 tea";
  await fill("Source", source);
  await see("#stages", "semantic ✓");
  assert.deepEqual(await page.locator("#report mark").allTextContents(), ["<b>Ink</b> pen", "tea"]);
  assert.equal(await page.locator("#report .source").textContent(), source);
  await shoot("evidence");
  await fill("Source", "Tea and a pen");
  await see("#stages", "semantic: 1 error");

  await fill("Contract", "{type: array, items: {maximum: 1}}");
  await fill("Reply", JSON.stringify(Array(300).fill(9)));
  await see("#stages", "schema: 300 errors");
  await see("#report", "and 100 more");
  const properties = Object.fromEntries(Array.from({ length: 600 }, (_, place) => [`p${place}`, { type: "string" }]));
  await fill("Contract", JSON.stringify({ type: "object", properties }));
  await page.getByRole("tab", { name: "Providers" }).click();
  await see("#providers", /This shows 500 of 6\d\d constraints/);
  await page.getByRole("tab", { name: "Prompt" }).click();
  await see("#prompt", "Run sends this system prompt");
  await shoot("prompt");
  assert.deepEqual(trouble, []);
} catch (error) {
  await shoot("failure");
  throw error;
} finally {
  await browser.close();
}
