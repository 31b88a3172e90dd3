import { expect, onTestFinished, test } from "vitest";
import { Positions } from "../../../src/formats/deletion-vectors/positions.js";
import { RowIndex } from "../../../src/sinks/lake/row-index.js";

async function* undecodable() {
  yield* [];
  return 0;
}

/** A table of ids alone, which notes what is read of it. */
function rig(hash?: () => number) {
  const index = new RowIndex(hash);
  onTestFinished(() => index.close());
  const reads: string[] = [];
  const table = {
    columns: [{ name: "cupel_key", source: "cupel_key" }],
    files: new Map(),
    readCells: () => undecodable(),
    async *readRows({ path, ids }) {
      reads.push(path);
      for (let start = 0; start < ids.length; start += 37) {
        yield ids.slice(start, start + 37).map((id) => ({ cupel_key: id }));
      }
    },
    async readDeleted({ path, deleted }) {
      reads.push(`deleted of ${path}`);
      return Positions.of(deleted);
    },
  };
  const put = (path: string, ids: string[], deleted?: number[]) =>
    table.files.set(path, { path, ids, deleted, deletesId: deleted?.join() });
  const find = async (...ids: string[]) => {
    const deletions = await index.find(table as never, new Map(ids.map((id) => [id, null])));
    return Object.fromEntries(deletions.map(({ file, fresh }) => [file.path, fresh]));
  };
  return { table, put, find, reads };
}

const idsOf = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

test.each([
  ["all hashes collide", () => 7],
  ["hashes are spread", undefined],
])("only the rows with the very ids are found when %s", async (_, hash) => {
  const { put, find } = rig(hash);
  put("a", [...idsOf("a", 100), "", "\u{1f600}".repeat(500), "\ufffd"]);
  put("b", ["a10", "b", "b"], [0]);
  expect(await find("a1", "a10", "a99", "a", "b", "a100")).toEqual({ a: [1, 10, 99], b: [1, 2] });
  expect(await find("", "\u{1f600}".repeat(500), "\ud800")).toEqual({ a: [100, 101] });
});

test("it follows another engine's compaction and deletes, and reads nothing twice", async () => {
  const { table, put, find, reads } = rig();
  put("a", idsOf("a", 500));
  put("b", idsOf("b", 100));
  expect(await find("a3", "b70")).toEqual({ a: [3], b: [70] });
  table.files.delete("a");
  put("c", idsOf("a", 500).reverse());
  expect(await find("a3", "b70", "b99")).toEqual({ c: [496], b: [70, 99] });
  put("b", idsOf("b", 100), [70]);
  expect(await find("b70", "b0")).toEqual({ b: [0] });
  expect(await find("b70")).toEqual({});
  expect(reads).toEqual(["a", "b", "c", "deleted of b"]);
});
