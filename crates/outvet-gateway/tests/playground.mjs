// Drives the playground. The arguments are the browser and the gateway of test_playground.py.

import assert from "node:assert/strict";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, url] = process.argv.slice(2);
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

try {
  await page.goto(url);
  await see("#reply .cm-lintRange-error", "300");
  await see("#report", "enum_case");
  await see("#stages", "semantic: 2 errors");

  await page.keyboard.press("Control+Enter");
  await see("#timeline", "Attempt 2: valid");
  assert.deepEqual(await page.locator("#timeline ins").allTextContents(), ["240", "true"]);
  await shoot("light");

  await type("Contract", "  - {id: 😀, assert: self.amuont > 0}");
  await see("#contract .cm-lintRange-error", /^amuont$/);
  await see("#report", "did you mean `amount`?");
  await shoot("mistake");
  await page.keyboard.press("Control+z");
  await see("#contract-state", "loads");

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
  await see("#timeline pre", "<script>window.ran = 1</script>");
  await page.getByRole("tab", { name: "Report" }).click();
  await page.getByRole("textbox", { name: "Reply", exact: true }).fill('{"日本😀": 1, "reason": "<script>window.ran = 1</script>"}');
  await see("#report", "<script>window.ran = 1</script>");
  await see("#reply .cm-content", "日本😀");
  assert.equal(await page.evaluate("window.ran"), undefined);

  await page.locator("#example").selectOption("allocation.yaml");
  await see("#stages", "semantic ✓");
  await shoot("served");
  assert.deepEqual(trouble, []);
} catch (error) {
  await shoot("failure");
  throw error;
} finally {
  await browser.close();
}
