import { RAW_FLAG } from "../../flow/headers.js";
import type { Naming } from "../../flow/renames.js";
import type { Schema } from "../../values/schema.js";
import { cellJoiner, NULL_CELL, splitCells } from "../tables/cells.js";

interface RowText {
  readonly value: string | null;
  readonly schema: Schema;
}

/** It works on the text, so every value keeps its spelling. */
export function renamedRow(message: RowText & { readonly flags: string }, naming: Naming): RowText {
  if (message.value === null || message.flags.includes(RAW_FLAG)) {
    return message;
  }
  const cells = splitCells(message.value);
  const schema = naming.schema(message.schema);
  if (!naming.changes([...cells.keys()])) {
    return { value: message.value, schema };
  }
  const renamed = new Map<string, string>();
  for (const [name, cell] of cells) {
    const target = naming.name(name);
    renamed.set(target, cell === NULL_CELL ? (renamed.get(target) ?? cell) : cell);
  }
  return { schema, value: cellJoiner([...renamed.keys()])([...renamed.values()]) };
}

/** Avro gives a row every column that its subject ever had, so an old name that is null beside the new one is none. */
export function hasFormerName(json: string, naming: Naming): boolean {
  const cells = splitCells(json);
  return [...cells].some(
    ([name, cell]) => naming.changes([name]) && (cell !== NULL_CELL || !cells.has(naming.name(name))),
  );
}
