import { CupelError } from "../../errors.js";
import type { DeltaSinkSettings } from "../../flow/topology/sink-settings.js";
import type { Metadata, TextMap } from "../../formats/delta/actions.js";
import { NULL_PARTITION } from "../../formats/delta/partitions.js";
import { compareValues } from "../../sql/values/compare.js";
import { matchName } from "../../sql/values/member.js";
import { textOf } from "../../values/cast.js";
import type { Field } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import { column, type Row, setColumn, type Value } from "../../values/value.js";
import { ID_COLUMN } from "../sink.js";
import { type Column, columnsText, fromStored, parseColumns, planColumns, toStored } from "./columns.js";
import { UnfitError } from "./stored-values.js";

export const ID_FIELD: Field = { name: ID_COLUMN, type: { kind: "string" } };

export type Arrangement = Pick<DeltaSinkSettings, "partition_by" | "sort_by">;

/** How rows are laid out in one version of a table. */
export class Layout {
  readonly schemaString: string;
  readonly partitionColumns: readonly string[];

  private constructor(
    readonly fields: readonly Column[],
    private readonly partitions: readonly Column[],
    readonly sortedBy: readonly Column[],
  ) {
    this.schemaString = columnsText(fields);
    this.partitionColumns = partitions.map(({ name }) => name);
  }

  static of(metadata: Metadata | undefined): Layout {
    const fields = metadata === undefined ? [] : parseColumns(metadata.schemaString);
    const partitions = metadata?.partitionColumns.flatMap((name) => fields.filter((field) => field.name === name));
    return new Layout(fields, partitions ?? [], []);
  }

  /** The layout for these columns. Until there are rows, a column that the settings name may be unknown. */
  evolve(wanted: readonly Field[], arrangement: Arrangement, hasRows: boolean): Layout {
    const fields = planColumns([...wanted, ID_FIELD], this.fields);
    const sources = wanted.map(({ name }) => name);
    const named = (setting: keyof Arrangement): Column[] =>
      arrangement[setting].flatMap((name) => {
        const source = matchName(sources, name);
        const found = fields.filter((field) => field.source === source);
        if (found.length === 0 && hasRows) {
          throw new CupelError(
            `\`${setting}\` names ${JSON.stringify(name)}, which the sink has no column for. Correct it.`,
          );
        }
        if (found.some(({ type }) => isNested(type) || type.kind === "binary")) {
          throw new CupelError(
            `\`${setting}\` names ${JSON.stringify(name)}, which is nested or binary. Choose another.`,
          );
        }
        return found;
      });
    return new Layout(fields, [...new Set(named("partition_by"))], named("sort_by"));
  }

  /** True if the files of the older layout can stay: columns were added, at most. */
  extends(older: Layout): boolean {
    const hasSamePartitions = JSON.stringify(this.partitionColumns) === JSON.stringify(older.partitionColumns);
    return hasSamePartitions && columnsText(this.fields.slice(0, older.fields.length)) === older.schemaString;
  }

  /** Throws `UnfitError`. */
  store(id: string, row: Row): Row {
    const stored: Row = {};
    for (const field of this.fields) {
      try {
        const value = field.source === ID_COLUMN ? id : toStored(column(row, field.source), field);
        setColumn(stored, field.name, this.partitions.includes(field) ? checkPartition(value) : value);
      } catch (error) {
        throw error instanceof UnfitError
          ? new UnfitError(`In ${JSON.stringify(field.source)}, ${error.message}.`)
          : error;
      }
    }
    return stored;
  }

  /** The row that a stored one stands for. */
  load(stored: Row): Row {
    const entries = this.fields.filter(({ source }) => source !== ID_COLUMN);
    return Object.fromEntries(entries.map((field) => [field.source, fromStored(column(stored, field.name), field)]));
  }

  partitionOf(stored: Row): TextMap {
    const textIn = (value: Value): string | null => (value === null ? null : textOf(value));
    return Object.fromEntries(this.partitionColumns.map((name) => [name, textIn(column(stored, name))]));
  }

  compare(left: Row, right: Row): number {
    for (const { name } of this.sortedBy) {
      const order = compareValues(column(left, name), column(right, name));
      if (order !== 0) {
        return order;
      }
    }
    return 0;
  }
}

function checkPartition(value: Value): Value {
  if (value === "" || value === NULL_PARTITION) {
    throw new UnfitError(`Delta would read the partition value ${JSON.stringify(value)} as null`);
  }
  return value;
}
