import type { DeltaSinkSettings } from "../../flow/topology/sink-settings.js";
import type { Metadata } from "../../formats/delta/actions.js";
import { NULL_PARTITION } from "../../formats/delta/partitions.js";
import { type DeltaField, parseSchema, schemaText } from "../../formats/delta/schema.js";
import { textOf } from "../../values/cast.js";
import type { DataType } from "../../values/schema.js";
import { column, type Row, setColumn } from "../../values/value.js";
import { type Column, type Naming, namedColumn, planColumns, usableName } from "../lake/columns.js";
import { UnfitError } from "../lake/stored-values.js";
import type { Layout, Wanted } from "../lake/table-format.js";

/** Spark alters no table that has these in a name, except under column mapping, which many readers lack. */
const RESERVED_CHARACTERS = /[ ,;{}()\n\t=]/g;

export type Arrangement = Pick<DeltaSinkSettings, "partition_by" | "sort_by">;

/** How rows are laid out in one version of a Delta table. */
export class DeltaLayout implements Layout {
  readonly fileColumns: readonly Column[];
  readonly keepsFiles: boolean;
  readonly schemaString: string;
  readonly partitionColumns: readonly string[];

  private constructor(
    readonly columns: readonly Column[],
    readonly partitionedBy: readonly Column[],
    readonly sortedBy: readonly Column[],
    older: DeltaLayout | undefined,
  ) {
    this.fileColumns = columns.filter((field) => !partitionedBy.includes(field));
    this.schemaString = columnsText(columns);
    this.partitionColumns = partitionedBy.map(({ name }) => name);
    this.keepsFiles = older === undefined || this.extends(older);
  }

  static of(metadata: Metadata | undefined, { sort_by }: Arrangement): DeltaLayout {
    const columns = metadata === undefined ? [] : parseColumns(metadata.schemaString);
    const partitions = metadata?.partitionColumns.flatMap((name) => columns.filter((field) => field.name === name));
    const sortedBy = sort_by.flatMap((name) => namedColumn(columns, "sort_by", name, false) ?? []);
    return new DeltaLayout(columns, partitions ?? [], sortedBy, undefined);
  }

  evolve({ fields, replacesAll, hasRows }: Wanted, arrangement: Arrangement): DeltaLayout {
    const columns = planColumns(fields, replacesAll ? [] : this.columns, namingAfter(this.columns));
    const named = (setting: keyof Arrangement): Column[] =>
      arrangement[setting].flatMap((name) => namedColumn(columns, setting, name, hasRows) ?? []);
    return new DeltaLayout(columns, [...new Set(named("partition_by"))], named("sort_by"), this);
  }

  /** True if the files of the older layout can stay: columns were added, at most. */
  extends(older: DeltaLayout): boolean {
    const hasSamePartitions = JSON.stringify(this.partitionColumns) === JSON.stringify(older.partitionColumns);
    return hasSamePartitions && columnsText(this.columns.slice(0, older.columns.length)) === older.schemaString;
  }

  /** As text, which is how the log has them. */
  partitionOf(stored: Row): Row {
    const partition: Row = {};
    for (const { name, source } of this.partitionedBy) {
      const value = column(stored, name);
      if (value === "" || value === NULL_PARTITION) {
        throw new UnfitError(
          `In ${JSON.stringify(source)}, Delta would read the partition value ${JSON.stringify(value)} as null.`,
        );
      }
      setColumn(partition, name, value === null ? null : textOf(value));
    }
    return partition;
  }
}

/** A name that the table has stays, since queries depend on it. */
function namingAfter(columns: readonly Column[]): Naming {
  const present = new Set(namesIn({ kind: "struct", fields: columns }));
  return (name) =>
    present.has(usableName(name)) ? usableName(name) : usableName(name).replace(RESERVED_CHARACTERS, "_");
}

function namesIn(type: DataType): string[] {
  switch (type.kind) {
    case "struct":
      return type.fields.flatMap((field) => [field.name, ...namesIn(field.type)]);
    case "array":
      return namesIn(type.element);
    case "map":
      return namesIn(type.value);
    default:
      return [];
  }
}

function columnsText(columns: readonly Column[]): string {
  return schemaText(
    columns.map(({ name, type, source, form }): DeltaField => {
      // As JSON, since the rows' name may be one that readers cannot parse.
      const named: Row = source === name ? {} : { "cupel.source": JSON.stringify(source) };
      return { name, type, metadata: form === "plain" ? named : { ...named, "cupel.form": form } };
    }),
  );
}

function parseColumns(text: string): Column[] {
  return parseSchema(text).map(({ name, type, metadata = {} }) => {
    const { "cupel.source": source, "cupel.form": form } = metadata;
    return {
      name,
      type,
      source: typeof source === "string" ? JSON.parse(source) : name,
      form: form === "json" || form === "padded" ? form : "plain",
    };
  });
}
