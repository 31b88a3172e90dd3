import fc from "fast-check";
import { expect, it } from "vitest";
import { taskOfKey } from "../../src/flow/keys.js";
import { Decimal } from "../../src/values/decimal.js";
import { Instant } from "../../src/values/instant.js";
import { sortableInteger, sortableValue } from "../../src/values/sortable.js";

const settings = { seed: 1, numRuns: 2000 };
const order = (left, right) => (left === right ? 0 : left < right ? -1 : 1);
const decimals = fc
  .tuple(fc.bigInt(-(10n ** 25n), 10n ** 25n), fc.integer({ min: 0, max: 30 }))
  .map(([digits, scale]) => new Decimal(digits, scale));

it("sorts numbers, and text that is a number, numerically", () => {
  const property = fc.property(decimals, decimals, (left, right) => {
    expect(order(sortableValue(left), sortableValue(right.toString()))).toBe(left.compare(right));
  });
  fc.assert(property, settings);
  expect(sortableValue("1.0")).toBe(sortableValue(1));
  expect(sortableValue("1e99999")).toMatch(/^S/);
});

it("sorts timestamps as instants, in any zone", () => {
  const instants = fc.bigInt(-(10n ** 16n), 10n ** 17n).map((micros) => Instant.fromMicros(micros));
  const property = fc.property(instants, instants, (left, right) => {
    expect(order(sortableValue(left), sortableValue(right.toString()))).toBe(left.compare(right));
  });
  fc.assert(property, settings);
  expect(sortableValue("2024-01-01T02:00:00+02:00")).toBe(sortableValue("2024-01-01 00:00:00"));
});

it("sorts joined values from left to right", () => {
  const pairs = fc.tuple(
    fc.string({ unit: "binary", maxLength: 3 }).map((text) => `x${text}`),
    fc.nat(),
  );
  const joined = ([text, number]) => sortableValue(text) + sortableInteger(number);
  const property = fc.property(pairs, pairs, (left, right) => {
    expect(order(joined(left), joined(right))).toBe(order(left[0], right[0]) || order(left[1], right[1]));
  });
  fc.assert(property, settings);
});

it("gives a key the partition that Kafka's partitioner gives its text", async () => {
  const { Partitioners } = await import("kafkajs");
  const partitioner = Partitioners.DefaultPartitioner();
  const partitionMetadata = Array.from({ length: 12 }, (_, partitionId) => ({ partitionId, leader: 1 }));
  const property = fc.property(fc.string({ unit: "grapheme" }), (id) => {
    const key = JSON.stringify({ id });
    expect(taskOfKey(key, 12)).toBe(
      partitioner({ topic: "t", partitionMetadata, message: { key, value: null } } as never),
    );
  });
  fc.assert(property, settings);
});
