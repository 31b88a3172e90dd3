import type { Declaration, RowTyper } from "../formats/typing/row-typer.js";
import { matchName, member } from "../sql/values/member.js";
import { toCanonical } from "../values/canonical.js";
import { NO_FINDINGS } from "../values/finding.js";
import { column, type Row, setColumn, type Value } from "../values/value.js";
import type { Change } from "./change.js";
import type { EnvelopeEvent } from "./envelopes/envelope.js";
import { withoutColumns } from "./envelopes/parts.js";
import { NO_COLUMNS, type Placeholders } from "./envelopes/placeholders.js";
import { type FlowKey, plainKey } from "./flow-key.js";
import type { MessageKey } from "./message-keys.js";

/** Does for the events of every envelope what they have in common: keys, placeholders and types. */
export class ChangeBuilder {
  constructor(
    private readonly flowKey: FlowKey | undefined,
    private readonly placeholders: Placeholders | undefined,
    private readonly declaration: Declaration,
  ) {}

  /** Adds the event's change to `changes`, or two if it moves a row to another key. */
  add(changes: Change[], event: EnvelopeEvent, key: MessageKey | undefined, typer: RowTyper, table?: string): void {
    const keyColumns = event.keyColumns?.toSorted() ?? key?.columns;
    const keyOrder = event.keyColumns ?? key?.order;
    const { operation, before } = event;
    if (operation === "delete" && key !== undefined) {
      addKey(event.row, key);
      this.warnOfInventedKey(event.row, key);
    }
    if (operation === "upsert" && before !== undefined && this.declaration.decoding >= 2) {
      this.placeholders?.fillFrom(before, event.row);
    }
    if (operation === "upsert" && before !== undefined && this.movesKey(before, event.row, keyColumns, typer)) {
      changes.push(
        this.change({ ...event, operation: "delete", row: { ...before }, inserts: false }, keyColumns, typer, table),
      );
      changes.push(this.change({ ...event, before: undefined, inserts: true }, keyColumns, typer, table, keyOrder));
    } else {
      changes.push(this.change(event, keyColumns, typer, table, keyOrder));
    }
  }

  private change(
    event: EnvelopeEvent,
    keyColumns: readonly string[] | undefined,
    typer: RowTyper,
    table?: string,
    keyOrder?: readonly string[],
  ): Change {
    const { operation, row, before } = event;
    const unavailable = this.unavailableIn(row);
    let findings = typer.apply(row, unavailable);
    if (operation === "delete" && findings.length > 0) {
      // A delete's other columns may be invented, and must not stop it.
      const key = this.flowKey?.allNames ?? this.flowKey?.inputs ?? keyColumns ?? [];
      const onKey = findings.filter((finding) => finding.affected_fields.some((name) => key.includes(name)));
      findings = onKey.length === 0 ? NO_FINDINGS : onKey;
    }
    return {
      operation,
      row,
      schema: typer.schema,
      keyColumns,
      keyOrder,
      code: event.code,
      inserts: event.inserts === true,
      before: before === undefined ? undefined : () => this.typedCopy(before, typer),
      image: before === undefined || operation !== "upsert" ? undefined : () => this.imageOf(before, event, typer),
      time: event.time,
      position: event.position,
      table,
      snapshot: event.snapshot,
      unavailable,
      findings,
    };
  }

  private imageOf(before: Row, { oldColumns }: EnvelopeEvent, typer: RowTyper): Row {
    const unavailable = this.unavailableIn(before);
    const isUnsent = (name: string): boolean => unavailable.includes(name) || oldColumns?.includes(name) === false;
    const image = withoutColumns(before, isUnsent);
    typer.apply(image, NO_COLUMNS);
    return image;
  }

  private typedCopy(row: Row, typer: RowTyper): Row {
    const copy = { ...row };
    typer.apply(copy, this.unavailableIn(copy));
    return copy;
  }

  private unavailableIn(row: Row): readonly string[] {
    return this.placeholders?.columnsIn(row) ?? NO_COLUMNS;
  }

  private movesKey(before: Row, after: Row, keyColumns: readonly string[] | undefined, typer: RowTyper): boolean {
    const inputs = this.flowKey?.allNames ?? this.flowKey?.inputs ?? keyColumns ?? NO_COLUMNS;
    const differing = inputs.filter((name) => !areEqual(member(before, name), member(after, name)));
    if (differing.length === 0) {
      return false;
    }
    const unavailable = [...this.unavailableIn(before), ...this.unavailableIn(after)];
    const isUnknown = (name: string): boolean =>
      member(before, name) === null ||
      matchName(Object.keys(after), name) === undefined ||
      matchName(unavailable, name) !== undefined;
    if (differing.some(isUnknown)) {
      return false;
    }
    const key = this.flowKey ?? plainKey(inputs);
    const [oldKey, newKey] = [before, after].map((row) => key.of(this.typedCopy(row, typer), typer.schema));
    return oldKey !== undefined && oldKey !== newKey;
  }

  private warnOfInventedKey(row: Row, { columns }: MessageKey): void {
    if (this.placeholders === undefined || columns === undefined) {
      return;
    }
    const name = this.flowKey?.inputs.find((each) => {
      const value = column(row, each);
      return (value === "" || value === 0) && !columns.includes(each);
    });
    if (name !== undefined) {
      this.declaration.warnOnce(
        `A delete has an empty value or zero in "${name}", which \`key\` needs and the table's key lacks. If the ` +
          "connector invented it, the row stays alive. In PostgreSQL, give the table REPLICA IDENTITY FULL.",
      );
    }
  }
}

function areEqual(left: Value, right: Value): boolean {
  return left === right || toCanonical(left) === toCanonical(right);
}

/** The message's key wins, since a delete's columns may be invented. A loose one only fills gaps. */
function addKey(row: Row, key: MessageKey): void {
  for (const [name, value] of Object.entries(key.row)) {
    if (column(row, name) === null || (value !== null && key.isLoose !== true)) {
      setColumn(row, name, value);
    }
  }
}
