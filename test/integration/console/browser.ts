import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { silentLogger } from "../../../src/logger.js";
import { startConsole } from "../../../src/tools/console/server.js";

export function launchChromium(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (executablePath === undefined) {
    throw new Error("The console's tests need chromium on the PATH. On Debian: apt-get install chromium");
  }
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A console that ends with the test. */
export async function serve({ log, topology, origin = undefined, triesProposals = false }, token = undefined) {
  const options = { host: "127.0.0.1", port: 0, token, origin, triesProposals, logger: silentLogger };
  const running = await startConsole(log, topology, options);
  onTestFinished(() => running.close());
  return running.url;
}

/** The test fails if the page throws, opens a dialog, breaks its policy or asks for anything elsewhere. */
export async function openPage(browser: Browser, url: string) {
  const page = await browser.newPage({ locale: "de-DE", timezoneId: "Asia/Tokyo" });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const texts = (selector: string) => expect.poll(() => page.locator(selector).allTextContents());
  return { page, texts };
}
