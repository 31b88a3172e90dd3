import { isUtf8 } from "node:buffer";
import { expect, it } from "vitest";
import { replaceByHash, startHash } from "../../../src/engine/lane/bytes/hash.js";
import { putDecimal, putSortableInteger } from "../../../src/engine/lane/bytes/numbers.js";
import {
  bytes,
  clearScratch,
  NO_SPAN,
  putBytes,
  putText,
  scratch,
  spanFrom,
  spanOf,
  startOf,
  textOf,
} from "../../../src/engine/lane/bytes/scratch.js";
import { putDate, putTime } from "../../../src/engine/lane/bytes/times.js";
import { afterUnits, unitsIn } from "../../../src/engine/lane/bytes/units.js";
import { AvroValue } from "../../../src/engine/lane/formats/avro-values.js";
import { JsonValue } from "../../../src/engine/lane/formats/json-values.js";
import { AvroSchema } from "../../../src/formats/avro/avro-schema.js";
import { compileConnectType } from "../../../src/formats/input/connect-schema.js";
import { logicalType } from "../../../src/formats/typing/logical-types.js";
import { CalendarDate } from "../../../src/values/calendar-date.js";
import { Decimal } from "../../../src/values/decimal.js";
import { xxh64 } from "../../../src/values/hash.js";
import { Instant } from "../../../src/values/instant.js";
import { endOfValue } from "../../../src/values/json-bytes.js";
import { parseJson, tryParseJson } from "../../../src/values/json-reader.js";
import { toJson } from "../../../src/values/json-writer.js";
import { sortableInteger } from "../../../src/values/sortable.js";
import { Random, SEEDS_TIMEOUT, seeds } from "../random/random.js";
import { KINDS, mutated, ODD_AVRO, ODD_JSON } from "./values.js";

const randoms = () => seeds(2, { share: 0.1 }).map((seed) => new Random(seed));

/** As an earlier record may leave it. */
function fillScratchWithDigits() {
  clearScratch();
  bytes.fill("7", scratch.length, scratch.length + 4096);
}

function written(put: () => unknown) {
  fillScratchWithDigits();
  const start = scratch.length;
  put();
  return textOf(spanFrom(start));
}

function* inputsOf(kind, format: "json" | "avro") {
  for (const random of randoms()) {
    const cells = [...kind.edges, ...Array.from({ length: 100 }, () => kind.usual(random))];
    for (const input of [...cells.map((cell) => cell[format]), ...(format === "json" ? ODD_JSON : ODD_AVRO)]) {
      yield* [Buffer.from(input), mutated(random, input), mutated(random, mutated(random, input))];
    }
  }
}

/** What the reader takes for one whole value, the general decoder must too, and must give the same JSON. */
function expectSameReading(reader, inputs: Iterable<Buffer>, decode: (token: Buffer) => unknown) {
  let accepted = 0;
  for (const input of inputs) {
    fillScratchWithDigits();
    const start = putBytes(input);
    const end = reader.endOf(start);
    if (end === start + input.length) {
      const token = spanOf(start, end);
      const json = reader.spell(token);
      const found = json === NO_SPAN ? toJson(reader.decode(token)) : textOf(json);
      expect(found, input.toString("hex")).toBe(toJson(decode(input)));
      accepted++;
    }
  }
  expect(accepted).toBeGreaterThan(100);
}

it.each(Object.keys(KINDS))("JSON of the type %s is spelt as it is decoded", SEEDS_TIMEOUT, (name) => {
  const { convert, encoding } = compileConnectType(JSON.parse(JSON.stringify(KINDS[name].connect)), 2);
  expectSameReading(new JsonValue(convert, encoding), inputsOf(KINDS[name], "json"), (token) => {
    expect(isUtf8(token)).toBe(true);
    const value = parseJson(String(token));
    return value === null || convert === undefined ? value : convert(value);
  });
});

it.each(Object.keys(KINDS))("Avro of the type %s is spelt as it is decoded", SEEDS_TIMEOUT, (name) => {
  const avro = new AvroSchema([JSON.stringify(KINDS[name].avro)], logicalType);
  expectSameReading(new AvroValue(avro.root, avro.partReader(avro.root, 0)), inputsOf(KINDS[name], "avro"), (token) => {
    const { value, end } = avro.read(token, 0);
    expect(end).toBe(token.length);
    return value;
  });
});

it("a scan passes only what the parser takes, and all of that within its own limits", SEEDS_TIMEOUT, () => {
  const isPastLimits = (text: string) => /\d{90}|\[{16}|e[+-]?\d{3}/i.test(text) || text !== text.trim();
  for (const input of inputsOf(KINDS.text, "json")) {
    const isSound = isUtf8(input) && tryParseJson(String(input)) !== undefined;
    const isPassed = endOfValue(input, 0) === input.length;
    if (isPassed || !isPastLimits(String(input))) {
      expect(isPassed, String(input)).toBe(isSound);
    }
  }
});

it("numbers and times are written as their namesakes write them", SEEDS_TIMEOUT, () => {
  const [firstDay, lastDay] = [-719_162, 2_932_896];
  for (const random of randoms()) {
    for (let round = 0; round < 1000; round++) {
      const power = random.pick([2 ** random.below(53), 10 ** random.below(16)]);
      const integer = random.pick([power, power - 1, random.below(power), Number.MAX_SAFE_INTEGER]);
      const [signed, scale] = [random.pick([integer, 0 - integer]), random.below(21)];
      const day = random.pick([
        firstDay,
        lastDay,
        -1,
        11_016,
        firstDay + random.below(lastDay - firstDay),
        random.below(30_000),
      ]);
      const [millis, micros] = [
        day * 86_400_000 + random.pick([0, 86_399_999, random.below(86_400_000)]),
        random.below(1000),
      ];
      expect(written(() => putSortableInteger(integer))).toBe(sortableInteger(integer));
      expect(written(() => putDecimal(signed, scale))).toBe(new Decimal(BigInt(signed), scale).toString());
      expect(written(() => putDate(day))).toBe(new CalendarDate(day).toString());
      expect(written(() => putTime(millis, micros))).toBe(new Instant(millis, 1000 * micros).toString());
    }
  }
});

it("text is counted and cut as a string is", SEEDS_TIMEOUT, () => {
  for (const random of randoms()) {
    for (let round = 0; round < 500; round++) {
      const draw = () => Array.from({ length: random.below(12) }, () => random.pick([..."aaaaé€😀"])).join("");
      const [front, back] = [draw(), draw()];
      fillScratchWithDigits();
      const span = putText(front + back);
      const start = startOf(span);
      expect(unitsIn(span)).toBe(front.length + back.length);
      expect(afterUnits(start, front.length)).toBe(start + Buffer.byteLength(front));
    }
  }
});

it("bytes of every length, wherever they start, have the library's hash", () => {
  const [random] = randoms();
  for (let length = 0; length < 600; length++) {
    const text = Array.from({ length }, () => random.pick([..."abcdefgh01234567é€😀"])).join("");
    fillScratchWithDigits();
    putText("x".repeat(length % 9));
    const start = startHash();
    putText(text);
    expect(textOf(replaceByHash(start))).toBe(xxh64(text));
  }
});
