import fc from "fast-check";
import { expect, test } from "vitest";
import { BadInputError } from "../../src/errors.js";
import { envelopeNames } from "../../src/sources/envelopes/registry.js";
import type { Source } from "../../src/sources/source.js";
import { toJson } from "../../src/values/json-writer.js";
import { bytesOf, open } from "./harness.js";
import { SAMPLES, wrapped } from "./samples.js";

const RUNS = Number(process.env.CUPEL_FUZZ_RUNS ?? 1500);
const DECIMAL = { name: "org.apache.kafka.connect.data.Decimal", parameters: { scale: "2" } };
const MESSAGES = [
  ...SAMPLES.map(([, message]) => JSON.stringify(message)),
  wrapped("bytes", DECIMAL, '"/w=="'),
  wrapped("struct", { name: "io.debezium.data.VariableScaleDecimal" }, '{"scale":3,"value":"BNI="}'),
  wrapped("array", { items: { type: "int64", name: "io.debezium.time.MicroTimestamp" } }, "[1]"),
  wrapped(
    "map",
    { keys: { type: "string" }, values: { type: "int64", name: "io.debezium.time.MicroTime" } },
    '{"a":1}',
  ),
];
const TOKEN = /"(?:[^"\\]|\\.)*"|[\w.-]+/g;
const ODD_TOKENS = [
  ...'null true 0 -1 1.5 1e400 1e-400 -9007199254740993 [] {} [null] [[1]] "" "__proto__" "toString" "1e999"'.split(
    " ",
  ),
  ...['{"toString":1}', '{"__proto__":{"op":"c"}}', '"infinity"', '"\\ud800"', '"{"', '"[1]"', "9".repeat(999)],
  ...new Set(MESSAGES.flatMap((message) => message.match(TOKEN) ?? [])),
];
const TYPES = "VARIANT INT DOUBLE DECIMAL(5,2) DATE TIMESTAMP BINARY BOOLEAN STRING ARRAY<DATE> MAP<STRING,INT>";

/** A sound message with a few of its names and values replaced. */
const mutated = fc
  .tuple(
    fc.constantFrom(...MESSAGES),
    fc.array(
      fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(...ODD_TOKENS.slice(0, 23)), fc.constantFrom(...ODD_TOKENS))),
      { maxLength: 3 },
    ),
  )
  .map(([message, edits]) => {
    const count = message.match(TOKEN)?.length ?? 1;
    let index = -1;
    return message.replace(TOKEN, (token) => {
      index++;
      return edits.find(([place]) => place % count === index)?.[1] ?? token;
    });
  });

test.each(envelopeNames())("%s answers any message with changes or a BadInputError", async (envelope) => {
  const sources = await Promise.all(
    TYPES.split(" ").map((type) => open({ topic: "t", envelope, key: ["id"], schema: `v ${type}` })),
  );
  const key = fc.option(fc.oneof(fc.constantFrom(...ODD_TOKENS), fc.constant('{"id":"{"}')));
  let changeCount = 0;
  const property = fc.property(fc.nat(sources.length - 1), mutated, key, (index, value, keyText) => {
    const { decoder } = sources[index] as Source;
    try {
      for (const change of decoder.decode({ key: bytesOf(keyText), value: bytesOf(value) })) {
        changeCount++;
        JSON.parse(toJson([change.row, change.before?.() ?? null, change.time ?? null, decoder.retype(change).row]));
        expect(change.code).toMatch(/^[\w-]*$/);
        expect(change.position ?? "").toMatch(/^[!-\uffff]*$/);
        expect(Number.isFinite(change.time?.epochMillis ?? 0)).toBe(true);
      }
    } catch (error) {
      if (!(error instanceof BadInputError)) {
        throw error;
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: RUNS });
  expect(changeCount).toBeGreaterThan(0);
});
