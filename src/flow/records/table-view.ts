import type { Entry } from "../../history/entry.js";
import type { View } from "../../history/rules.js";
import { MILLIS_PER_DAY } from "../../values/calendar-date.js";
import { type Finding, hasFatal, NO_FINDINGS, warningFinding } from "../../values/finding.js";
import type { Schema } from "../../values/schema.js";
import { StoredRow } from "../../values/stored-row.js";
import { column, type Row, setColumn } from "../../values/value.js";
import { compileProjection, type Projection } from "../rules/projection.js";
import type { SilverTable } from "../topology/plan.js";
import type { Collisions } from "./collisions.js";
import { ColumnFitter } from "./column-fitter.js";
import type { ColumnList } from "./column-list.js";
import { type ColumnTest, trackedTest } from "./content.js";
import { columnsInProjection } from "./named-columns.js";
import { Shapes } from "./shapes.js";
import { millisToText } from "./times.js";

export interface ViewContext {
  readonly baseDir: string;
  readonly columns: ColumnList;
  readonly collisions: Collisions;
  readonly isContent: ColumnTest;
  warnOnce(message: string): void;
}

const FAR_FUTURE_DAYS = 30;
const IN_THE_FUTURE: Finding = warningFinding(
  "time_in_future",
  `The record's time is more than ${FAR_FUTURE_DAYS} days after it was received. No later version can begin before it.`,
);
const SKIPPED: View = { kind: "skipped", findings: NO_FINDINGS };

/** What one silver table, under one revision of its settings, makes of a row. */
export class TableView {
  readonly isTracked: ColumnTest;
  private readonly shapes: Shapes;
  private readonly fitter: ColumnFitter;
  private readonly tracksAllContent: boolean;
  private future = { receivedDay: Number.NaN, beginsAt: "" };

  private constructor(
    table: SilverTable,
    private readonly projection: Projection,
    private readonly context: ViewContext,
  ) {
    const named = new Set(columnsInProjection(table).map((name) => name.toLowerCase()));
    this.isTracked = trackedTest(table, context.isContent, projection.computedColumns);
    this.shapes = new Shapes(this.isTracked);
    this.fitter = new ColumnFitter(table, context.columns, named, context.warnOnce);
    this.tracksAllContent = table.track === undefined && table.track_except === undefined;
  }

  static async compile(table: SilverTable, context: ViewContext): Promise<TableView> {
    return new TableView(table, await compileProjection(table, context.baseDir), context);
  }

  get canFail(): boolean {
    return !this.projection.isIdentity;
  }

  view(entry: Entry, filled: StoredRow, content: string, keyColumns: readonly string[]): View {
    const row = this.fitter.fit(filled.values());
    if (this.projection.isIdentity) {
      const isAsArrived = row === filled.values() && this.tracksAllContent;
      return isAsArrived
        ? { kind: "shown", row: filled, tracked: content, findings: this.withTimeWarning(entry, NO_FINDINGS) }
        : this.shown(entry, row, filled.schema, NO_FINDINGS);
    }
    const receivedAt = millisToText(entry.origin.receivedAtMs);
    const result = this.projection.apply({ row, schema: filled.schema, receivedAt, keyColumns });
    switch (result.kind) {
      case "skipped":
        return SKIPPED;
      case "outside":
        return result;
      case "failed":
        return { kind: "failed", findings: [result.finding] };
      case "shown":
        return hasFatal(result.findings)
          ? { kind: "skipped", findings: result.findings }
          : this.shown(entry, result.row, result.schema, result.findings);
    }
  }

  /** A delete has no columns to compute with, so where the table computes any, it shows its key alone. */
  deletedRow({ row, origin }: Entry, keyColumns: readonly string[]): StoredRow {
    if (this.projection.isIdentity && origin.operation !== "delete") {
      return StoredRow.of(this.fitter.fit(row.values()), row.schema);
    }
    const key: Row = {};
    for (const name of keyColumns) {
      setColumn(key, name, column(row.values(), name));
    }
    return StoredRow.of(key, row.schema);
  }

  private shown(entry: Entry, row: Row, schema: Schema, findings: readonly Finding[]): View {
    const { collisions } = this.context;
    const shape = this.shapes.of(row);
    if (collisions.occurIn(shape)) {
      return this.shown(entry, collisions.renameRow(row), collisions.renameSchema(schema), findings);
    }
    const { members, hash } = shape.serialise(row);
    const stored = new StoredRow(members, schema, row);
    return { kind: "shown", row: stored, tracked: hash, findings: this.withTimeWarning(entry, findings) };
  }

  private withTimeWarning(entry: Entry, findings: readonly Finding[]): readonly Finding[] {
    const receivedDay = Math.floor(entry.origin.receivedAtMs / MILLIS_PER_DAY);
    if (receivedDay !== this.future.receivedDay) {
      this.future = { receivedDay, beginsAt: millisToText((receivedDay + 1 + FAR_FUTURE_DAYS) * MILLIS_PER_DAY) };
    }
    return entry.stamp === undefined && entry.time >= this.future.beginsAt ? [...findings, IN_THE_FUTURE] : findings;
  }
}
