import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cupel, jsonLines } from "../cli/harness.js";
import { folderWith } from "../flow/topology/harness.js";

const page = readFileSync("docs/history.md", "utf8");

function blocks(language: string) {
  return [...page.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(([, text]) => text);
}

it("shows the rows and events that its worked example really gives", async () => {
  const folder = folderWith({ "shop.yaml": blocks("yaml")[0] });
  mkdirSync(join(folder, "in"));
  for (const [index, csv] of blocks("csv").entries()) {
    writeFileSync(join(folder, `in/${index + 1}.csv`), csv);
    utimesSync(join(folder, `in/${index + 1}.csv`), 1_720_000_000, 1_720_000_000);
    await cupel(folder, "run", "shop.yaml", "--once");
  }
  const printed = [];
  for (const command of blocks("sh")) {
    printed.push((await cupel(folder, "query", "shop.yaml", command.split('"')[1])).stdout);
  }
  expect(printed).toHaveLength(2);
  expect(printed).toEqual(blocks("text"));

  const { stdout } = await cupel(folder, "tail", "shop.yaml", "customers.silver", "--once", "--format", "jsonl");
  expect(jsonLines(stdout).map(({ event, row }) => `${event} ${row.city}`)).toEqual([
    "open Oslo",
    "close Oslo",
    "open Bergen",
    "close Bergen",
    "open Bergen",
    "amend Oslo",
    "amend Bodø",
  ]);
});
