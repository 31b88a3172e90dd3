import { parse } from "csv-parse/sync";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { csvCells } from "../../src/formats/input/csv.js";
import { CsvSplitter } from "../../src/sources/files/csv-splitter.js";
import { type Options, read, readItems, shown } from "./harness.js";

const OPTIONS = { key: ["id"], schema: "amount DECIMAL(9,2), born_on DATE" };
const CLEAN = "id,name,amount,born_on\n007,Café €,1234.5,2024-01-31\n8,,1.25,2024-02-01\n";
const ROWS = [
  'upsert {"id":"007","name":"Café €","amount":1234.50,"born_on":"2024-01-31"}',
  'upsert {"id":"8","name":null,"amount":1.25,"born_on":"2024-02-01"}',
];
const BODY = CLEAN.slice(CLEAN.indexOf("\n") + 1);

test.each<[string, string | Buffer, Options?]>([
  ["nothing odd", CLEAN],
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["UTF-16", iconv.encode(CLEAN, "utf-16be", { addBOM: true })],
  ["UTF-16 without a mark", Buffer.from(CLEAN, "utf16le")],
  ["Windows-1252", iconv.encode(CLEAN, "windows-1252")],
  ["a stated encoding", iconv.encode(CLEAN, "gb18030"), { encoding: "gb18030" }],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR and no last line end", CLEAN.trim().replaceAll("\n", "\r")],
  ["tabs", CLEAN.replaceAll(",", "\t")],
  ["spaces after commas", CLEAN.replaceAll(",", ", ")],
  ["quotes everywhere", CLEAN.replace(/^.+$/gm, (line) => `"${line.replaceAll(",", '","')}"`)],
  ["a delimiter at each line's end", CLEAN.replaceAll("\n", ",\n")],
  ["blank rows", `\n${CLEAN.replaceAll("\n", "\n \n,,,\n")}`],
  ["title rows", `Customers; all of them\nExported,today,,\n\n${CLEAN}`],
  ["Excel's first line", `sep=;\n${CLEAN.replaceAll(",", ";")}`],
  ["a code fence", `\`\`\`csv\n${CLEAN}\`\`\`\n`],
  ["the header in words", `ID ,Name,Amount,Born On\n${BODY}`],
  ["the header twice", CLEAN.replace("8,", "id,name,amount,born_on\n8,")],
  ["no header", BODY, { header_row: 0, schema: `id STRING, name STRING, ${OPTIONS.schema}` }],
  ["a footer", `${CLEAN}2 rows\n`, { footer_rows: 1 }],
  ["a word for null", CLEAN.replace(",,", ",NULL,"), { null_values: ["NULL"] }],
  ["European spellings", "id;name;amount;born_on\n007;Café €;1.234,5;31/01/2024\n8;;1,250;01/02/2024\n"],
])("a file with %s gives the clean rows, and so do its raw rows", async (_, content, options) => {
  const { source, items } = await readItems("a.csv", content, { ...OPTIONS, ...options });
  expect(items.flatMap((item) => shown(item.outcome))).toEqual(ROWS);
  expect(items.flatMap((item) => shown(source.decoder.decode(item.raw())))).toEqual(ROWS);
});

test.each([
  [
    'a,b\n1\n1,2,3\n"x"y,2\n5" nail,2',
    ["error wrong_cell_count", "error wrong_cell_count", "error invalid_csv", 'upsert {"a":"5\\" nail","b":"2"}'],
  ],
  ['a,b\n1,"open\n2,3\n', ["error cut_off"]],
  ["a,b\n1,2\nTotal,2\n", ['upsert {"a":"1","b":"2"}', "error totals_row"]],
  [",a,a,__proto__\n1,2,3,4\n", ['upsert {"_c0":"1","a":"2","a_2":"3","__proto__":"4"}']],
  ["name\nA; B\nC\n", ['upsert {"name":"A; B"}', 'upsert {"name":"C"}']],
  ["a,b\n1,2,3,4,5\n6,7,8,9,0\n", ["error wrong_cell_count", "error wrong_cell_count"]],
  ["a,b\n", []],
  ["", []],
])("%j gives %j", async (content, expected) => {
  expect(await read("a.csv", content)).toEqual(expected);
});

test.each([
  [iconv.encode("id,name\n1,Пример\n", "windows-1251"), /Line 2 .* Set `encoding`/],
  ["a,b;c\n1,2;3\n", /Set `delimiter`/],
  ['{"id":1}\n', /format: json/],
  ["PK\x03\x04\x14\x00", /workbook/],
])("a file that only a setting can read is refused whole, case %#", async (content, message) => {
  await expect(read("a.csv", content)).rejects.toThrow(message);
});

test("a row's number is that of its first line", async () => {
  const { items } = await readItems("a.csv", 'a,b\r\n1,"x\r\ny"\r\n\r\n2,z\r\n');
  expect(items.map((item) => item.line)).toEqual([2, 5]);
});

test("cells equal those of csv-parse, wherever the chunks end", () => {
  const cell = fc.string({ unit: fc.constantFrom("a", "é", " ", ",", '"', "\n", "\r\n"), maxLength: 5 });
  const table = fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 5 });
  const property = fc.property(table, fc.integer({ min: 1, max: 9 }), (rows, chunkBytes) => {
    const quoted = (text: string) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const bytes = Buffer.from(rows.map((row) => row.map(quoted).join(",")).join("\r\n"));
    const splitter = new CsvSplitter(",");
    const pieces = [];
    for (let start = 0; start < bytes.length; start += chunkBytes) {
      pieces.push(...splitter.push(bytes.subarray(start, start + chunkBytes)));
    }
    const cells = [...pieces, ...splitter.end()].map((piece) => csvCells(piece.bytes.toString(), ",", false));
    expect(cells).toEqual(parse(bytes));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
