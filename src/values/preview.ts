import { toJson } from "./json-writer.js";
import type { Value } from "./value.js";

const MAX_CHARACTERS = 60;

/** A value as it is shown in a message: short, and with control characters escaped. */
export function preview(value: Value): string {
  const text = toJson(value);
  return text.length > MAX_CHARACTERS ? `${[...text.slice(0, MAX_CHARACTERS)].slice(0, -1).join("")}…` : text;
}
