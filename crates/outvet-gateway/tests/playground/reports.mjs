// The pages that `outvet audit` and `outvet eval` write.

import { readFile } from "node:fs/promises";
import { DESKTOP, PHONE, assertNothingCutOff, shoot } from "./page.mjs";

export async function reportsFitTheScreen(context, { reports }) {
  const page = await context.newPage();
  for (const name of ["audit", "eval"]) {
    await page.setContent(await readFile(`${reports}/${name}.html`, "utf8"));
    await page.locator(".bars").first().waitFor();
    for (const [screen, size, colorScheme] of [["desktop", DESKTOP, "light"], ["phone", PHONE, "dark"]]) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      await assertNothingCutOff(page, "html, .wide, .bars");
      await shoot(page, `${name}-${screen}`, true);
    }
  }
}
