// Runs each scene in a browser context of its own. The argument is the setting that test_playground.py made, as JSON.

import assert from "node:assert/strict";
import process from "node:process";
import { chromium } from "playwright-core";
import * as checking from "./checking.mjs";
import * as keeping from "./keeping.mjs";
import { DESKTOP, shoot } from "./page.mjs";
import * as reports from "./reports.mjs";

const setting = JSON.parse(process.argv[2]);
const browser = await chromium.launch({ executablePath: setting.browser });
for (const [name, scene] of Object.entries({ ...checking, ...keeping, ...reports })) {
  const context = await browser.newContext({ viewport: DESKTOP, permissions: ["clipboard-read", "clipboard-write"] });
  context.trouble = [];
  try {
    await scene(context, setting);
    assert.deepEqual(context.trouble, []);
  } catch (error) {
    process.stderr.write(`${name}: ${error.stack}\n${context.trouble.join("\n")}\n`);
    process.exitCode = 1;
    for (const page of context.pages()) await shoot(page, `failure-${name}`);
  }
  await context.close();
}
await browser.close();
