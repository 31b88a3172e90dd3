import { BadInputError } from "../errors.js";
import { type Declaration, RowTyper } from "../formats/typing/row-typer.js";
import { BoundedCache } from "../values/bounded-cache.js";
import { toCanonical } from "../values/canonical.js";
import { preview } from "../values/preview.js";
import type { Field } from "../values/schema.js";
import { ANY, inferType } from "../values/types.js";
import { column, pickColumns } from "../values/value.js";
import type { Change } from "./change.js";
import type { MessageKey, MessageKeys } from "./message-keys.js";

/**
 * Keys and values have converters of their own, so a key may spell a value otherwise than its row does. A tombstone
 * would then delete a key that no row has. An earlier message, which has both, shows how keys must be read.
 */
export class TombstoneTyper {
  private readonly typers = new BoundedCache<RowTyper>();
  /** The last message that had both a key and a sound row. */
  private example: { readonly keyBytes: Buffer; readonly change: Change } | undefined;

  constructor(
    private readonly keys: MessageKeys,
    private readonly keyInputs: readonly string[] | undefined,
    private readonly declaration: Declaration,
  ) {}

  learnFrom(keyBytes: Buffer | null, change: Change | undefined): void {
    if (keyBytes !== null && change?.operation === "upsert" && change.findings.length === 0) {
      this.example = { keyBytes, change };
    }
  }

  get hasExample(): boolean {
    return this.example !== undefined;
  }

  /** Throws `BadInputError` if no reading of the example's key names its row. */
  typerFor(key: MessageKey): RowTyper {
    const { example } = this;
    const exampleKey = example && this.keys.readIfPossible(example.keyBytes, undefined);
    if (example === undefined || exampleKey === undefined) {
      return this.typer(key, []);
    }
    const { row, schema } = example.change;
    const names = Object.keys(exampleKey.row).filter(
      (name) => column(row, name) !== null && this.keyInputs?.includes(name) !== false,
    );
    const typesInRow = names.map((name): Field => {
      const type = schema.fields.find((field) => field.name === name)?.type ?? inferType(column(row, name));
      return { name, type: type ?? ANY };
    });
    const keyInRow = pickColumns(row, names);
    for (const fields of [[], typesInRow]) {
      const typed = pickColumns(exampleKey.row, names);
      this.typer(exampleKey, fields).apply(typed, []);
      if (toCanonical(pickColumns(typed, names)) === toCanonical(keyInRow)) {
        return this.typer(key, fields);
      }
    }
    throw new BadInputError(
      "invalid_key",
      `A null value deletes the message's key, but these keys do not name their rows: ${preview(exampleKey.row)} ` +
        `came with the row ${preview(keyInRow)}. Write keys with the same converter as values, or declare the key's ` +
        "types in `schema`.",
    );
  }

  private typer({ schema }: MessageKey, fields: readonly Field[]): RowTyper {
    const wire = { fields: schema?.fields ?? [], complete: false };
    return this.typers.get(
      JSON.stringify([wire.fields, fields]),
      () => new RowTyper(wire, { ...this.declaration, fields: [...fields, ...this.declaration.fields] }),
    );
  }
}
