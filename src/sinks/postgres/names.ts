import { xxh64 } from "../../values/hash.js";

const MAX_NAME_BYTES = 63;
const HASH_DIGITS = 12;
const SYSTEM_COLUMNS: readonly string[] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
const UNWRITABLE = /[\0\p{Surrogate}]/gu;

/** The name itself where PostgreSQL takes it. Otherwise its start and a hash, so that no two names fall together. */
export function postgresName(name: string): string {
  const writable = name.replace(UNWRITABLE, "_");
  if (writable === name && name !== "" && Buffer.byteLength(name) <= MAX_NAME_BYTES && !SYSTEM_COLUMNS.includes(name)) {
    return name;
  }
  const characters = [...writable].slice(0, MAX_NAME_BYTES);
  while (Buffer.byteLength(characters.join("")) > MAX_NAME_BYTES - HASH_DIGITS - 1) {
    characters.pop();
  }
  return `${characters.join("")}_${xxh64(JSON.stringify(name)).slice(0, HASH_DIGITS)}`;
}

export function quoted(name: string): string {
  return `"${postgresName(name).replaceAll('"', '""')}"`;
}

/** For messages, in which an odd character may be spelt out. */
export function writableText(text: string): string {
  return text.replace(UNWRITABLE, (character) => JSON.stringify(character).slice(1, -1));
}
