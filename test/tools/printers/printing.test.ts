import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { type PrintFormat, printRows } from "../../../src/tools/printers/print.js";

async function print(format: PrintFormat, columns: string[], ...rows: unknown[][]) {
  const chunks = [[], rows.map((row) => row.map((value) => JSON.stringify(value)))];
  let text = "";
  for await (const piece of printRows({ columns, chunks }, format)) {
    text += piece;
  }
  return text;
}

it("aligns columns by their width on a terminal", async () => {
  expect(await print("table", ["city", "n"], ["東京都", 1], ["Oslo", null])).toBe(
    "city    n\n------  ----\n東京都  1\nOslo    NULL\n",
  );
});

it.each(["table", "jsonl"] as const)("lets no control character reach a terminal as %s", async (format) => {
  const hostile = "\x1b[2J\x9b\u202e\r\n";
  const text = await print(format, [hostile], [hostile]);
  expect(text).toContain(String.raw`\u001b[2J\u009b\u202e\r\n`);
  expect(text).toMatch(/^[ -~\n]+$/);
});

it("writes CSV that another reader reads back, with null apart from empty text", async () => {
  const row = ['a "b", c', "two\nlines", " padded ", "=1+1"];
  expect(parse(await print("csv", ["w", "x", "y,", "z"], row))).toEqual([["w", "x", "y,", "z"], row]);
  expect(await print("csv", ["a", "b", "c"], [null, "", [1, 2]])).toBe('a,b,c\n,"","[1,2]"\n');
});

it("keeps text from running as a spreadsheet's formula, and leaves numbers alone", async () => {
  expect(await print("csv-safe", ["=a", "b", "c", "d"], ["@SUM(A1)", -1, "-1", " +x"])).toBe(
    "\uFEFF'=a,b,c,d\n'@SUM(A1),-1,'-1,' +x\n",
  );
});

it("prints the heading of an empty table", async () => {
  expect([await print("csv", ["a"]), await print("table", ["a"]), await print("jsonl", ["a"])]).toEqual([
    "a\n",
    "a\n-\n",
    "",
  ]);
});
