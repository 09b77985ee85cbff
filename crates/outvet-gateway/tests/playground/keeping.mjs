// The work is never lost, and the key is never kept.

import assert from "node:assert/strict";
import { appendFile, readFile } from "node:fs/promises";
import process from "node:process";
import { openTab, shoot } from "./page.mjs";

const QUESTION = "What to ask the model";

export async function workSurvivesReloadBackAndOtherTabs(context, { url }) {
  const { page, box, see, fill, press, open, append } = await openTab(context, url);
  await see("#stages", "semantic: 2 errors");
  await press("New");
  await see("#stages", "semantic ✓");
  const contract = "# 請求書 😀\n{outvet: 1, params: {n: {type: integer}}, schema: {type: string, x-evidence: true}}";
  await fill("Contract", contract);
  await fill("Reply", '"pen"');
  await fill("Parameters", '{"n": 7}');
  await fill("Source", "A pen");
  await fill(QUESTION, "What is it?");
  await page.locator("#provider").selectOption("local");
  async function assertKept() {
    await see("#report mark", "pen");
    const fields = [box("Parameters"), box("Source"), box(QUESTION), page.locator("#provider"), page.locator("#example")];
    const values = await Promise.all(fields.map((field) => field.inputValue()));
    assert.deepEqual(values, ['{"n": 7}', "A pen", "What is it?", "local", "contract-1.yaml"]);
  }
  await page.reload();
  await assertKept();
  await page.goto(`${url}/healthz`);
  await page.goBack();
  await assertKept();
  // That address has no icon, which is no fault of the playground's.
  context.trouble = context.trouble.filter((message) => !message.includes("404"));

  await press("New");
  await see("#contract", "short title");
  await open("contract-1.yaml");
  await assertKept();
  const [download] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Control+s")]);
  assert.equal(download.suggestedFilename(), "contract-1.yaml");
  assert.equal(await readFile(await download.path(), "utf8"), contract);

  const second = await openTab(context, url);
  await second.see("#report mark", "pen");
  await second.append("Contract", "\n# second");
  await see("#contract", "# second");
  await append("Contract", " first");
  await second.see("#contract", "# second first");

  page.once("dialog", (dialog) => dialog.dismiss());
  await press("Discard");
  await see("#contract", "# second first");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Discard");
  await see("#contract", "at_most_paid");
  assert.equal(await page.locator("#example option", { hasText: "contract-1" }).count(), 0);
}

export async function editsOutliveAChangeOnDisk(context, { url, folder }) {
  const { page, see, press, open, append } = await openTab(context, url);
  await open("small.yaml");
  await see("#contract", "maxLength");
  assert.ok(await page.locator("#discard").isDisabled(), "its line endings are no edit");
  await append("Contract", "# mine");
  await appendFile(`${folder}/small.yaml`, "# theirs\r\n");
  while (!(await (await page.request.get(`${url}/playground/examples`)).text()).includes("# theirs")) await page.waitForTimeout(50);
  await page.reload();
  await see("#behind", "changed on disk");
  await see("#contract", "# mine");
  await shoot(page, "behind");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Discard");
  await see("#contract", "# theirs");
  await page.locator("#behind").waitFor({ state: "hidden" });
}

export async function aFullStorageIsSaid(context, { url }) {
  const { page, see, open, append } = await openTab(context, url);
  await see("#stages", "semantic: 2 errors");
  await page.evaluate(`for (let size = 1 << 23; size > 0; size >>= 1) try { localStorage[size] = "x".repeat(size); } catch {}`);
  await append("Contract", "# mine");
  await see("#unstored", "storage is full");
  await open("allocation.yaml");
  await see("#contract", "name: allocation");
  await open("Example: refund");
  await append("Contract", " still");
  await see("#contract", "# mine still");
  const asked = page.waitForEvent("dialog");
  await page.close({ runBeforeUnload: true });
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).accept();
}

export async function theKeyAWaitAndAStoppedGateway(context, { guarded: { url, key, pid } }) {
  const { page, see, fill, press } = await openTab(context, url);
  async function enter(text) {
    await page.locator("#key").fill(text);
    await page.keyboard.press("Enter");
  }
  await see("#failure", "needs its key");
  await page.locator("#key:focus").waitFor();
  await shoot(page, "key");
  await fill("Contract", "{type: string, maxLength: 3}");
  await fill("Reply", '"four"');
  await enter("wrong");
  await see("#failure", /not the gateway's key\. Try/);
  await enter("ｋｅｙ");
  await see("#failure", "full-width");
  await enter(` ${key} `);
  await see("#stages", "schema: 1 error");
  await page.reload();
  await see("#failure", "needs its key");
  await see("#contract", "maxLength: 3");
  await enter(key);
  await see("#stages", "schema: 1 error");
  const stored = JSON.stringify([await context.storageState(), await page.evaluate("({ ...sessionStorage })"), page.url()]);
  assert.ok(stored.includes("maxLength: 3") && !stored.includes(key));

  await fill(QUESTION, "A word");
  await press("Run");
  await see("#timeline .warn", "Slow down");
  await see("#timeline", /Asking again in [45]\d s/);
  await shoot(page, "wait");
  process.kill(pid, "SIGKILL");
  await see("#timeline", "connection to the gateway was lost");
  await fill("Reply", '"one"');
  await see("#failure", "does not answer. Is `outvet serve` still running?");
  await see("#contract-state", "not checked");
  // The browser itself logs each request that fails.
  context.trouble = context.trouble.filter((message) => !message.startsWith("Failed to load resource"));
}
