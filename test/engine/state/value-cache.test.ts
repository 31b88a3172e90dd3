import { describe, expect, it } from "vitest";
import { HashIndex } from "../../../src/engine/state/hash-index.js";
import { ModelCodec } from "../../../src/engine/state/model-codec.js";
import { ValueCache } from "../../../src/engine/state/value-cache.js";
import { ByteWriter } from "../../../src/values/byte-writer.js";
import { Random, seeds } from "../random/random.js";

const MEBIBYTE = 1024 * 1024;

function written(text: string) {
  const writer = new ByteWriter();
  writer.utf8(text);
  return writer;
}

function noise(random: Random, length: number) {
  return Array.from({ length }, () => random.pick([..."abcdefghijklmnop\0é€😀"])).join("");
}

describe("the cache", () => {
  it("gives a value back whole or not at all, as values grow, shrink and are pushed out", () => {
    const random = new Random(1);
    const cache = new ValueCache(MEBIBYTE);
    const tasks = [0, 1].map(() => ({ owner: cache.newOwner(), truth: new Map() }));
    const seen = { hits: 0, misses: 0, wrong: 0 };
    for (let step = 0; step < 30_000; step++) {
      const { owner, truth } = random.pick(tasks);
      const key = `k${random.below(1000)}`;
      const cached = cache.get(owner, key);
      seen[cached === undefined ? "misses" : cached === truth.get(key) ? "hits" : "wrong"]++;
      if (random.chance(0.02)) {
        truth.delete(key);
        cache.delete(owner, key);
      } else {
        const length = random.chance(0.02) ? random.below(20_000) : 200 + random.below(30);
        truth.set(key, step + random.pick(["a", "é", "€", "😀"]).repeat(length));
        cache.set(owner, key, written(truth.get(key)));
      }
    }
    expect(seen.wrong).toBe(0);
    expect(Math.min(seen.hits, seen.misses)).toBeGreaterThan(3000);
  });

  it("drops nothing while the live values fit, however often they are replaced", () => {
    const random = new Random(2);
    const cache = new ValueCache(2 * MEBIBYTE);
    const owner = cache.newOwner();
    const truth = new Map();
    for (let step = 0; step < 40_000; step++) {
      const key = `k${random.below(2000)}`;
      truth.set(key, noise(random, random.below(300)));
      cache.set(owner, key, written(truth.get(key)));
    }
    expect([...truth].filter(([key, value]) => cache.get(owner, key) !== value)).toEqual([]);
  });
});

it.each(seeds(3, { share: 0.05 }))("the index finds what a map finds, when most hashes collide (seed %i)", (seed) => {
  const random = new Random(seed);
  const index = new HashIndex();
  const hashOf = (number: number) => (number % 997) - 500;
  const slotOf = (number: number) => {
    let slot = index.find(hashOf(number));
    while (slot >= 0 && index.numberAt(slot) !== number) {
      slot = index.find(hashOf(number), slot);
    }
    return slot;
  };
  const truth = new Set<number>();
  for (let step = 0; step < 10_000; step++) {
    const number = random.below(3000);
    if (truth.delete(number)) {
      index.remove(slotOf(number));
    } else {
      truth.add(number);
      index.add(hashOf(number), number);
    }
  }
  const found = Array.from({ length: 3000 }, (_, number) => number).filter((number) => slotOf(number) >= 0);
  expect(new Set(found)).toEqual(truth);
});

describe("packing by a model", () => {
  function roundTrip(codec: ModelCodec, text: string) {
    const packed = new ByteWriter();
    codec.pack(written(text), packed);
    packed.reserve(8);
    const unpacked = new ByteWriter();
    codec.unpack(packed.words, 0, packed.length, unpacked);
    return { text: unpacked.toString(), packedBytes: packed.length };
  }

  it.each(seeds(3, { share: 0.05 }))("restores any mixture of the model and noise (seed %i)", (seed) => {
    const random = new Random(seed);
    for (const modelLength of [0, 3, 200, 3000]) {
      const model = [...noise(random, modelLength)];
      const codec = new ModelCodec();
      roundTrip(codec, model.join(""));
      for (let round = 0; round < 200; round++) {
        const parts = Array.from({ length: random.below(6) }, () => {
          const start = random.below(modelLength);
          return random.chance(0.5)
            ? model.slice(start, start + random.below(200)).join("")
            : noise(random, random.below(400));
        });
        expect(roundTrip(codec, parts.join("")).text).toBe(parts.join(""));
      }
    }
  });

  it("restores what it packed while its model was shorter", () => {
    const random = new Random(1);
    const codec = new ModelCodec();
    const texts = Array.from({ length: 5000 }, () => `${noise(random, 20)}\0\0\0\0\0\0\0\0`);
    const packed = texts.map((text) => {
      const writer = new ByteWriter();
      codec.pack(written(text), writer);
      return writer;
    });
    const restored = packed.map(({ words, length }) => {
      const writer = new ByteWriter();
      codec.unpack(words, 0, length, writer);
      return writer.toString();
    });
    expect(restored).toEqual(texts);
  });

  it("halves a row that shares its names with the model", () => {
    const row = (id: number) => `"customer_id":${id},"email_address":"u${id}@example.com","created_at":"2024-01-01"`;
    const codec = new ModelCodec();
    roundTrip(codec, row(1));
    expect(roundTrip(codec, row(4711)).packedBytes).toBeLessThan(row(4711).length / 2);
  });
});
