// Reviews a folder with the keyboard alone. The arguments are the browser, the command, and test_review_page.py's folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, command, folder] = process.argv.slice(2);
const KEY = "the key";

async function serve(listen) {
  const options = { stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, OUTVET_API_KEY: KEY } };
  const child = spawn(command, ["review", folder, "--json", "--listen", listen], options);
  const ended = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), ended]);
  return { url: JSON.parse(line).url, stop: (signal) => child.kill(signal) && ended };
}

const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
let server = await serve("0");
const trouble = [];
page.on("pageerror", (error) => trouble.push(error.message));
page.on("console", (message) => message.text().includes("Content Security") && trouble.push(message.text()));
page.on("request", (request) => request.url().includes(server.url) || trouble.push(request.url()));

const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const textOf = (selector) => page.locator(selector).textContent();
const idle = () => page.locator("body[aria-busy=false]").waitFor();
const CURRENT = "li[aria-current]";

async function press(...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await idle();
  }
}

async function correct(text) {
  await press("e");
  await page.keyboard.type(text);
  await press("Enter");
}

async function reload() {
  await page.reload();
  await idle();
}

/** What is done to a document. The others are accepted as they are. */
const plans = {
  async r1() {
    await press("k", "k", "k", "j");
    await correct("12,345");
    await see(`${CURRENT} .bad`, "This field is a number");
    await press("Escape");
    await correct("１2345678901234567890124");
    await see(CURRENT, "The model had 12345678901234567890123");
    await press("j");
    await correct("0");
    await press("a");
  },
  async r2() {
    await press("k", "k", "k", "j", "j", "Enter");
    const session = await page.context().newCDPSession(page);
    await session.send("Input.imeSetComposition", { text: "りょうしゅう", selectionStart: 6, selectionEnd: 6 });
    await session.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
    await page.keyboard.insertText("領収");
    await reload();
    assert.equal(await page.locator("#editor").inputValue(), "領収");
    await press("End");
    await page.keyboard.insertText("書");
    await press("Enter", "a");
  },
  async r3() {
    await see(`${CURRENT} .warn`, "A large total needs a look.");
    await see("mark.current.doubtful", /^999.00$/);
    await correct("34.75");
    await press("a");
    await see("#notice", "Not accepted");
    await see(`${CURRENT} .bad`, "The items do not add up to the total.");
    await see("mark.current", /^34.75$/);
    await shoot("refused");
    await server.stop("SIGKILL");
    await press("a");
    await see("#notice", "The server does not answer");
    server = await serve(server.url.replace("http://", ""));
    await reload();
    await see(`${CURRENT} .value`, "34.75");
    await press("w");
    const json = await page.locator("#editor").inputValue();
    await page.keyboard.type("{");
    await press("Control+Enter");
    await see("#remarks", "This is not JSON");
    await shoot("whole");
    await press("Control+a");
    await page.keyboard.insertText(json.replace(/\[\s*999\s*\]/, "[31.25, 3.50]"));
    await press("Control+Enter", "a");
  },
  async r4() {
    await press("a");
    await see("#notice", "no value yet");
    await shoot("failed");
    await correct("Shop E");
    await press("w", "Control+a");
    await page.keyboard.type('{"shop": "Shop E", "serial": 7, "memo": null, "items": [41.25, 3.5], "total": 44.75}');
    await press("Control+Enter", "j", "x", "a");
  },
  async r5() {
    await press("a", "b");
    await see("#id", /^r5$/);
    await see("#verdict", "accepted");
    await press("r");
  },
  async r6() {
    await correct("7");
    await press("u", "a");
  },
  async r12() {
    await see(`${CURRENT}.doubtful`, "Made up");
    await page.emulateMedia({ colorScheme: "dark" });
    await shoot("dark");
    await page.emulateMedia({ colorScheme: "light" });
    await correct("Shop M");
    await press("a");
  },
  async "photo.png"() {
    await page.waitForFunction("document.querySelector('#attachment img').naturalWidth === 1");
    await press("r");
  },
};

try {
  await page.goto(server.url);
  await page.locator("#key:focus").waitFor();
  await page.keyboard.type(KEY);
  await press("Enter");
  for (let decided = 0; decided < 20; decided++) {
    assert.equal(await textOf("#decided"), `${decided} of 20 decided`);
    const id = await textOf("#id");
    if (id.startsWith("<img")) assert.equal(await page.locator("mark").first().textContent(), id);
    await (plans[id] ?? (() => press("a")))();
  }
  await see("#end", "Every document in the queue is decided.");
  await server.stop("SIGKILL");
  server = await serve(server.url.replace("http://", ""));
  await reload();
  assert.equal(await textOf("#decided"), "20 of 20 decided");
  assert.equal(await page.evaluate("window.ran"), undefined);
  assert.equal(await page.evaluate("localStorage.length"), 0);
  assert.deepEqual(trouble, []);
} catch (error) {
  await shoot("failure");
  throw error;
} finally {
  await browser.close();
  await server.stop("SIGTERM");
}
