import { expect, it } from "vitest";
import { Instant } from "../../src/values/instant.js";

it.each([
  ["2024-02-29T23:59:59.999999Z", true],
  ["1969-12-31T00:00:01.000001Z", true],
  ["0000-01-01T19:08:07.123456Z", true],
  ["2023-02-29T00:00:00.000000Z", false],
  ["2024-13-01T00:00:00.000000Z", false],
  ["2024-01-01T24:00:00.000000Z", false],
  ["2024-01-01T00:00:60.000000Z", false],
])("reads %s in its own spelling as in any other", (text, exists) => {
  expect(Instant.parse(text)).toEqual(Instant.parse(text.replace("T", " ")));
  expect(Instant.parse(text)?.toString()).toBe(exists ? text : undefined);
});
