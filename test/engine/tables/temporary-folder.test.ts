import { Level } from "level";
import { afterEach, expect, test, vi } from "vitest";
import { Sorter } from "../../../src/engine/tables/sorter.js";
import { CupelError } from "../../../src/errors.js";

afterEach(() => vi.restoreAllMocks());

test("a sort that fills the temporary folder names it, and the remedy", async () => {
  const write = () => Promise.reject(new Error("IO error: 000003.log: No space left on device"));
  vi.spyOn(Level.prototype, "batch").mockReturnValue({ put() {}, write } as never);
  const sorter = new Sorter(0);
  const error = await sorter.add([["a", "b"]]).catch((thrown) => thrown);
  await sorter.close();
  expect(error).toBeInstanceOf(CupelError);
  expect(error.message).toMatch(/temporary folder \S+ is full.*TMPDIR/);
});
