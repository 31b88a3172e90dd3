import { afterAll, beforeAll, expect, test } from "vitest";
import { AUTHOR, ORDERS, POSITIVE, REVIEWER, runOnce } from "../../tools/catalog/project.js";
import { releasedProject } from "../../tools/console/project.js";
import { launchChromium, openPage, serve } from "./browser.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const ROWS = [5, -1, 7].map((amount, index) => ({ id: index + 1, seq: 1, amount, note: MARKUP }));

let browser: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

test("a proposed version shows its settings, the need for a replay and its rows, and follows the review", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS);
  const { project, catalog } = site;
  const { page, texts } = await openPage(browser, `${await serve(site)}#catalog`);
  await texts('[aria-label="Versions"] .badge').toEqual(["active"]);

  await project.define({ orders: { ...ORDERS, quality: [POSITIVE] } });
  await catalog.propose(AUTHOR);
  await project.define({ orders: { ...ORDERS, key: ["id", "seq"] } });
  await catalog.propose(AUTHOR);
  await texts('[aria-label="Waiting for review"] td:nth-child(3)').toEqual(["key", "quality.positive"]);

  await page.getByRole("link", { name: "orders@3" }).first().click();
  await texts('[aria-label="Replay"] > *').toEqual([
    "It needs a replay",
    'The stored history does not fit it: key was ["id"] and is now ["id","seq"].',
    expect.stringContaining("--spec-version 3 --in-place"),
  ]);
  await page.goBack();
  await page.getByRole("link", { name: "orders@2" }).first().click();
  const rule = "name: positive\ncheck: amount > 0\nseverity: fatal";
  await texts('[aria-label="Settings"] td').toEqual(["quality.positive", "not set", rule]);
  await texts('[aria-label="Replay"]').toEqual(["It needs no replay"]);
  await texts(".changed-table header").toEqual([
    "orders.silver1 removed",
    "orders.bronze1 changed",
    "orders.quarantine1 added",
  ]);
  await texts('[data-key="orders.silver"] dd').toEqual(expect.arrayContaining(["2", "-1", MARKUP]));
  await texts('[data-key="orders.bronze"] .field:has(bdi:text-is("sys_dq_status")) dd').toEqual(["0 → 2"]);
  await texts('[data-key="orders.bronze"] ins').toContain("positive: The check is not true: amount > 0");
  expect(await page.locator("main img").count()).toBe(0);

  await catalog.approve({ ...REVIEWER, names: ["orders@2"] });
  await texts("h1 + .badge").toEqual(["active"]);
  await page.getByRole("link", { name: "All versions" }).click();
  await texts('[aria-label="Versions"] .badge').toEqual(expect.arrayContaining(["active", "inactive", "outdated"]));
});

test("a proposed step says why no rows were compared, and shows them at the press of a button", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS);
  const total = { query: "SELECT sum(amount)::INT AS amount FROM orders.current", table: "t", write_mode: "snapshot" };
  await site.project.define({ orders: ORDERS }, { steps: { total } });
  await site.catalog.propose(AUTHOR);
  const address = "#catalog?subject=step+total&version=1";
  const plain = await openPage(browser, `${await serve(site)}${address}`);
  await plain.texts(".uncompared h3").toEqual(["No rows have been compared"]);
  await plain
    .texts(".uncompared code")
    .toEqual([`cupel catalog diff ${site.project.file} step:total@1`, "--try-proposals"]);
  expect(await plain.page.locator("main button").count()).toBe(0);

  const { page, texts } = await openPage(browser, `${await serve({ ...site, triesProposals: true })}${address}`);
  await texts(".uncompared li").toEqual(["run the query or module of step:total@1"]);
  const button = page.getByRole("button", { name: "Run it and compare rows" });
  await button.click();
  await texts(".uncompared .reason").toEqual([expect.stringContaining("needs a period")]);
  await page.getByLabel("Period").fill("202403");
  await button.click();
  await texts('.changed-table[data-key="t"] dd').toEqual(["11", "202403"]);
  expect(await page.getByLabel("Period").inputValue()).toBe("202403");

  // Only the button runs it.
  await page.getByRole("button", { name: "Refresh" }).click();
  await texts(".uncompared h3").toEqual(["No rows have been compared"]);
});

test("under --catalog the views follow approvals, and not the file", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS);
  const { page, texts } = await openPage(browser, `${await serve(site)}#history?table=orders.silver`);
  await texts(".choice").toEqual(["1", "2", "3"]);
  await site.project.define({ orders: { ...ORDERS, row_filter: { silver: "amount > 0" } }, lines: ORDERS });
  await site.catalog.propose(AUTHOR);
  await page.getByRole("link", { name: "Flows" }).click();
  await texts(".flow-list .flow-name").toEqual(["orders"]);
  await page.goBack();
  await texts(".choice").toEqual(["1", "2", "3"]);

  await site.catalog.approve(REVIEWER);
  await texts(".choice").toEqual(["1", "3"]);
  await texts("#picker option").toContain("lines.silver");
});

test("the views follow the file, keep its last good state, and fetch anew when asked again", async () => {
  const site = await releasedProject({ orders: ORDERS }, ROWS, { usesCatalog: false });
  const { project, catalog } = site;
  const { page, texts } = await openPage(browser, `${await serve(site)}#history`);
  await texts(".choice").toEqual(["1", "2", "3"]);
  await texts("#age").toEqual([expect.stringMatching(/^Fetched /)]);

  const askers = [page.getByRole("link", { name: "History" }), page.getByRole("button", { name: "Refresh" })];
  for (const [position, asker] of askers.entries()) {
    await project.deliver([{ id: 4 + position, seq: 1, amount: 1 }]);
    await runOnce(catalog);
    await asker.click();
    await texts(".choice").toHaveLength(4 + position);
  }

  await project.write("shop.json", '{"name": "shop", "kafka": {"password": "hidden" ]');
  await texts("#status").toEqual([expect.stringMatching(/^The topology cannot be loaded/)]);
  await texts(".choice").toHaveLength(5);
  expect(await page.locator("#status").textContent()).not.toContain("hidden");
  await project.define({ orders: { ...ORDERS, row_filter: { silver: "amount > 1" } } });
  await texts(".choice").toEqual(["1", "3"]);
  await texts("#status").toEqual([""]);
});
