import { describe, expect, it } from "vitest";
import { FieldReader, FieldWriter } from "../../../src/engine/state/fields.js";
import { changeOrigin, decodeOrigin, encodeOrigin } from "../../../src/engine/state/origin-codec.js";
import { CorruptedError } from "../../../src/errors.js";

describe("fields", () => {
  const counts = [0, 31, 32, 1023, 1024, 2 ** 32, Number.MAX_SAFE_INTEGER];
  const texts = ["", "a", "é€😀", "x".repeat(5000), "😀".repeat(400_000)];

  it("come back as they were written", () => {
    const writer = new FieldWriter();
    for (const count of counts) {
      writer.count(count);
    }
    for (const text of texts) {
      writer.text(text);
      writer.textUnless(text, "a");
    }
    const reader = new FieldReader(writer.toString());
    expect(counts.map(() => reader.count())).toEqual(counts);
    expect(texts.map(() => [reader.text(), reader.textOr("a")])).toEqual(texts.map((text) => [text, text]));
    expect(reader.isAtEnd).toBe(true);
  });

  it("that are cut short anywhere are reported as damage", () => {
    const writer = new FieldWriter();
    writer.text("y".repeat(40));
    const whole = writer.toString();
    for (let length = 0; length < whole.length; length++) {
      expect(() => new FieldReader(whole.slice(0, length)).text()).toThrow(CorruptedError);
    }
  });
});

describe("an origin", () => {
  const plain = {
    recordId: "0-17",
    arrival: "a1b2",
    source: 2,
    receivedAtMs: 1_700_000_000_000,
    operation: "upsert",
    code: "c",
    inserts: true,
    committedAt: "2024-01-01T00:00:00.000000Z",
    position: "N3401!",
    unavailable: [],
  };

  it.each([
    ["without extras", {}],
    ["with quotes and backslashes", { code: 'a"b\\', position: '"20\\' }],
    ["from before 1970", { receivedAtMs: -5 }],
    ["without time or position", { committedAt: undefined, position: undefined }],
    ["with extras", { fileName: 'a "b".csv', line: 3, unavailable: ["blob"] }],
  ])("%s comes back as it was", (_, changes) => {
    const origin = changeOrigin(plain, changes);
    const text = encodeOrigin(origin);
    expect(decodeOrigin(text)).toEqual(origin);
  });
});
