import type { RowTyper } from "../formats/typing/row-typer.js";
import { toCanonical } from "../values/canonical.js";
import { NO_FINDINGS } from "../values/finding.js";
import { column, type Row, setColumn } from "../values/value.js";
import type { Change } from "./change.js";
import type { EnvelopeEvent } from "./envelopes/envelope.js";
import { NO_COLUMNS, type Placeholders } from "./envelopes/placeholders.js";
import type { MessageKey } from "./message-keys.js";

/** Does for the events of every envelope what they have in common: keys, placeholders and types. */
export class ChangeBuilder {
  constructor(
    private readonly flowKey: readonly string[] | undefined,
    private readonly placeholders: Placeholders | undefined,
  ) {}

  /** Adds the event's change to `changes`, or two if it moves a row to another key. */
  add(changes: Change[], event: EnvelopeEvent, key: MessageKey | undefined, typer: RowTyper, table?: string): void {
    const keyColumns = event.keyColumns?.toSorted() ?? key?.columns;
    const { operation, before } = event;
    if (operation === "delete" && key !== undefined) {
      addKey(event.row, key.row);
    }
    if (operation === "upsert" && before !== undefined && this.movesKey(before, event.row, keyColumns)) {
      changes.push(
        this.change({ ...event, operation: "delete", row: { ...before }, inserts: false }, keyColumns, typer, table),
      );
      changes.push(this.change({ ...event, before: undefined, inserts: true }, keyColumns, typer, table));
    } else {
      changes.push(this.change(event, keyColumns, typer, table));
    }
  }

  private change(
    event: EnvelopeEvent,
    keyColumns: readonly string[] | undefined,
    typer: RowTyper,
    table?: string,
  ): Change {
    const { operation, row, before } = event;
    const unavailable = this.unavailableIn(row);
    let findings = typer.apply(row, unavailable);
    if (operation === "delete" && findings.length > 0) {
      // A delete's other columns may be invented, and must not stop it.
      const key = this.flowKey ?? keyColumns ?? [];
      const onKey = findings.filter((finding) => finding.affected_fields.some((name) => key.includes(name)));
      findings = onKey.length === 0 ? NO_FINDINGS : onKey;
    }
    return {
      operation,
      row,
      schema: typer.schema,
      keyColumns,
      code: event.code,
      inserts: event.inserts === true,
      before: before === undefined ? undefined : () => this.typedCopy(before, typer),
      time: event.time,
      position: event.position,
      table,
      snapshot: event.snapshot,
      unavailable,
      findings,
    };
  }

  private typedCopy(row: Row, typer: RowTyper): Row {
    const copy = { ...row };
    typer.apply(copy, this.unavailableIn(copy));
    return copy;
  }

  private unavailableIn(row: Row): readonly string[] {
    return this.placeholders?.columnsIn(row) ?? NO_COLUMNS;
  }

  private movesKey(before: Row, after: Row, keyColumns: readonly string[] | undefined): boolean {
    const key = this.flowKey ?? keyColumns ?? NO_COLUMNS;
    let differs = false;
    for (const name of key) {
      const [oldValue, newValue] = [column(before, name), column(after, name)];
      if (oldValue === null || newValue === null) {
        return false;
      }
      differs ||= oldValue !== newValue && toCanonical(oldValue) !== toCanonical(newValue);
    }
    return differs && ![...this.unavailableIn(before), ...this.unavailableIn(after)].some((name) => key.includes(name));
  }
}

/** The message's key wins, since a delete's columns may be invented. */
function addKey(row: Row, key: Row): void {
  for (const [name, value] of Object.entries(key)) {
    if (value !== null || !Object.hasOwn(row, name)) {
      setColumn(row, name, value);
    }
  }
}
