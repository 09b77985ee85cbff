// A browser tab, with the steps that the playground's tests share.

import assert from "node:assert/strict";
import process from "node:process";
import { URL, fileURLToPath } from "node:url";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 360, height: 740 };

/** Serves the page's files as they are now, so that a change to them needs no build. */
async function serveFromDisk(page, url) {
  const file = (name) => ({ path: fileURLToPath(new URL(`../../playground/${name}`, import.meta.url)) });
  await page.route(`${url}/`, (route) => route.fulfill(file("index.html")));
  await page.route(/\.(js|css)$/, (route) => {
    const name = route.request().url().split("/").at(-1);
    return route.fulfill(file(name === "editor.js" ? "dist/editor.js" : name));
  });
}

/** Opens `url`. What goes wrong in the page, and any request to another address, is added to `context.trouble`. */
export async function openTab(context, url) {
  const page = await context.newPage();
  page.on("pageerror", (error) => context.trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && context.trouble.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || context.trouble.push(request.url()));
  if (process.env.FROM_DISK) await serveFromDisk(page, url);
  await page.goto(url);
  const box = (name) => page.getByRole("textbox", { name, exact: true });
  return {
    page,
    box,
    see: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    fill: (name, text) => box(name).fill(text),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    showTab: (name) => page.getByRole("tab", { name }).click(),
    open: (name) => page.locator("#example").selectOption({ value: name }),
    async append(name, text) {
      await box(name).focus();
      await page.keyboard.press("Control+End");
      await page.keyboard.insertText(text);
    },
  };
}

export async function shoot(page, name, fullPage = false) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
}

/** Asserts that all of the element is within the box of `frame`. */
export async function assertInside(element, frame) {
  const [inner, outer] = [await element.boundingBox(), await frame.boundingBox()];
  const fits = (start, size) => inner[start] > outer[start] - 1 && inner[start] + inner[size] < outer[start] + outer[size] + 1;
  assert.ok(fits("x", "width") && fits("y", "height"), `${element} is cut off: ${JSON.stringify([inner, outer])}`);
}

/** Asserts that none of these elements has more to the side than it shows. */
export async function assertNothingCutOff(page, selector) {
  const tooWide = (elements) => elements.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.outerHTML.slice(0, 80));
  assert.deepEqual(await page.locator(selector).evaluateAll(tooWide), []);
}
