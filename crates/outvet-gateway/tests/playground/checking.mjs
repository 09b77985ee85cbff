// What the playground says of a contract, a reply and a run.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { DESKTOP, PHONE, assertInside, assertNothingCutOff, openTab, shoot } from "./page.mjs";

export async function aContractIsEditedMarkedAndRun(context, { url, folder }) {
  const { page, see, fill, append, press, showTab, open } = await openTab(context, url);
  await see("#reply .cm-lintRange-error", "300");
  await see("#report", 'enum_case: "DAMAGED" → "damaged"');
  await see("#stages", "semantic: 2 errors");

  await page.keyboard.press("Control+Enter");
  await see("#timeline", "Attempt 2: valid");
  assert.deepEqual(await page.locator("#timeline ins").allTextContents(), ["240", "true"]);
  await see("#timeline", "Accepted after 2 attempts");
  await assertInside(page.locator("#timeline > li").last(), page.locator("#timeline"));
  await page.locator("#timeline").evaluate((element) => element.scrollTo(0, 0));
  await shoot(page, "light");
  await page.locator("#timeline .reply").last().selectText();
  const copied = JSON.parse(await page.evaluate("getSelection().toString()"));
  assert.deepEqual([copied.amount, copied.needs_approval], [240, true]);
  assert.deepEqual(JSON.parse(await page.locator("#timeline .value").textContent()), copied);

  await append("Contract", "  - {id: 😀, assert: self.amuont > 0}");
  await see("#contract .cm-lintRange-error", /^amuont$/);
  await see("#report", "did you mean `amount`?");
  await page.locator("#outdated").waitFor();
  await shoot(page, "mistake");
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
  await shoot(page, "dark");

  await press("Run");
  await see("#timeline", "no valid value after 3 attempts");
  await assertInside(page.locator("#timeline > li").last(), page.locator("#timeline"));
  await see("#timeline .warn", /rejected the request's format.*<b>No schemas<\/b>/);
  await see("#timeline", "Attempt 3: 8 errors");
  await see("#timeline", "enum_case");
  assert.equal(await page.locator("#timeline > li", { hasText: "Attempt 3" }).locator(".issue").count(), 8);
  await see("#timeline pre", "<script>window.ran = 1</script>");
  await showTab("Report");
  await fill("Reply", '{"日本😀": 1, "reason": "<script>window.ran = 1</script>"}');
  await see("#report", "<script>window.ran = 1</script>");
  await see("#reply .cm-content", "日本😀");
  assert.equal(await page.evaluate("window.ran"), undefined);

  await shoot(page, "warning");

  await open("allocation.yaml");
  await see("#stages", "semantic ✓");
  await shoot(page, "served");
  assert.equal(await page.locator("#timeline > li").count(), 0);
  await append("Contract", "");
  await page.keyboard.press("Control+z");
  assert.match(await page.locator("#contract .cm-content").textContent(), /strategy_matches|name: allocation/);

  const file = `${folder}/conditions.yaml`;
  await writeFile(file, `broken: 1\n${await readFile(file, "utf8")}`);
  while (!(await (await page.request.get(`${url}/v1/contracts`)).text()).includes("broken")) await page.waitForTimeout(50);
  await open("conditions.yaml");
  await see("#contract .cm-lintRange-error", /^broken$/);
  await see("#report", "the gateway serves the last version that loaded");
  await shoot(page, "broken");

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
  await shoot(page, "evidence");
  await fill("Source", "Tea and a pen");
  await see("#stages", "semantic: 1 error");

  await fill("Contract", "{type: array, items: {maximum: 1}}");
  await fill("Reply", JSON.stringify(Array(300).fill(9)));
  await see("#stages", "schema: 300 errors");
  await see("#report", "and 100 more");
  const properties = Object.fromEntries(Array.from({ length: 600 }, (_, place) => [`p${place}`, { type: "string" }]));
  await fill("Contract", JSON.stringify({ type: "object", properties }));
  await showTab("Providers");
  await see("#providers", /This shows 500 of 6\d\d constraints/);
  await showTab("Prompt");
  await see("#prompt", "Run sends this system prompt");
  await shoot(page, "prompt");
}

export async function marksStandWhereTheMistakeIs(context, { url }) {
  const { page, see, fill } = await openTab(context, url);
  await see("#stages", "semantic: 2 errors");
  await fill("Parameters", "");
  await fill("Contract", "type: object\nproperties\n  a: {maximum: 1}");
  await see("#report", /line 2.*a colon is missing after `properties`/);
  await page.locator("#contract .cm-line:nth-child(2) .cm-lintPoint-error").waitFor({ state: "attached" });
  await shoot(page, "colon");

  await fill("Contract", "{type: object, required: [b], properties: {a: {maximum: 1}}}");
  await fill("Reply", '{"a": 22}');
  await see("#stages", "schema: 2 errors");
  assert.deepEqual(await page.locator("#reply .cm-lintRange-error").allTextContents(), ["{", "22"]);

  await fill("Contract", "{outvet: 1, schema: {type: integer}, rules: [{id: big, level: review, assert: self < 9, message: Ask first.}]}");
  await fill("Reply", "10");
  await see("#stages", "needs approval");
  await see("#report", /For a person to approve.*Ask first/);
}

export async function tabsAreCopiedAndFitAPhone(context, { url }) {
  const { page, see, press, showTab } = await openTab(context, url);
  await see("#stages", "semantic: 2 errors");
  await showTab("Schema");
  await see("#schema", "the contract's own schema");
  await page.locator("#provider").selectOption("anthropic");
  await see("#schema", "the schema that anthropic is sent");
  async function copy(tab) {
    await showTab(tab);
    await press("Copy");
    await see("[role=tabpanel]:visible button", "Copied");
    return page.evaluate("navigator.clipboard.readText()");
  }
  for (const tab of ["Schema", "Prompt", "Feedback"]) {
    assert.equal(await copy(tab), await page.locator("[role=tabpanel]:visible pre").textContent());
  }
  assert.match(await copy("Providers"), /^\| Constraint \| .*anthropic[^]*\| \$ rule at_most_paid \| hinted/);
  await see("#providers .caption", "checked: the model is not told");

  const table = page.locator("#providers .scrolling");
  for (const size of [DESKTOP, PHONE]) {
    await page.setViewportSize(size);
    await table.evaluate((element) => element.scrollTo(9999, 9999));
    await assertInside(table.locator("th").last(), table);
    await assertInside(table.locator("tr").last().locator("td").first(), table);
    await assertNothingCutOff(page, "html, .pane, h2, [role=tablist], [role=tab]");
  }
  await shoot(page, "phone-light", true);
  await showTab("Report");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot(page, "phone-dark", true);
}
