import { type Declaration, RowTyper, TYPE_MISMATCH } from "../formats/typing/row-typer.js";
import type { Spelling } from "../formats/typing/spelling.js";
import { BoundedCache } from "../values/bounded-cache.js";
import { tryParseJson } from "../values/json-reader.js";
import type { Field } from "../values/schema.js";
import { column, isRow, type Row, setColumn } from "../values/value.js";
import type { Change } from "./change.js";

/** Applies today's declared types to changes that were typed earlier. */
export class Retyper {
  private readonly typers = new BoundedCache<RowTyper>();
  private readonly schemaTexts = new WeakMap<object, string>();

  constructor(private readonly declaration: Declaration) {}

  retype(change: Change, spelling: Spelling | undefined): Change {
    const row = { ...change.row };
    const mismatches = change.findings.filter((finding) => finding.error_code === TYPE_MISMATCH);
    const untyped = [...mismatches.flatMap((finding) => finding.affected_fields), ...this.restoreRescued(row)];
    const typer = this.typerFor(change, untyped, spelling);
    return { ...change, row, schema: typer.schema, findings: typer.apply(row, change.unavailable) };
  }

  /** The `untyped` columns hold what arrived, whatever type the earlier schema gave them. */
  private typerFor({ schema }: Change, untyped: readonly string[], spelling: Spelling | undefined): RowTyper {
    const schemaText = this.schemaTexts.get(schema) ?? JSON.stringify(schema);
    this.schemaTexts.set(schema, schemaText);
    const isPlain = untyped.length === 0 && spelling === undefined;
    return this.typers.get(isPlain ? schemaText : schemaText + JSON.stringify([untyped, spelling]), () => {
      const fields = schema.fields.map(
        (field): Field => (untyped.includes(field.name) ? { name: field.name, type: { kind: "any" } } : field),
      );
      return new RowTyper({ fields, complete: schema.complete }, this.declaration, spelling);
    });
  }

  /** Puts rescued values back in their columns, since they may fit now, and names them. */
  private restoreRescued(row: Row): string[] {
    const name = this.declaration.settings.rescued_column;
    const text = name === undefined ? null : column(row, name);
    const rescued = typeof text === "string" ? tryParseJson(text) : undefined;
    if (name === undefined || !isRow(rescued)) {
      return [];
    }
    const isOurs = (each: string): boolean => each === name || (Object.hasOwn(row, each) && row[each] === null);
    if (!Object.keys(rescued).every(isOurs)) {
      return [];
    }
    setColumn(row, name, null);
    for (const [each, value] of Object.entries(rescued)) {
      setColumn(row, each, value);
    }
    return Object.keys(rescued);
  }
}
