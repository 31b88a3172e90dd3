import { CupelError } from "../../errors.js";
import type { Renames } from "../../flow/renames.js";
import type { IcebergSinkSettings } from "../../flow/topology/sink-settings.js";
import {
  allPartitionFields,
  type PartitionField,
  type PartitionSpec,
  type Schema,
  type TableChange,
  type TableMetadata,
} from "../../formats/iceberg/metadata.js";
import { type Partitioning, partitioningOf, partitionMember, transformOf } from "../../formats/iceberg/partitioning.js";
import { LAST_UPDATED, ROW_ID } from "../../formats/iceberg/read-rows.js";
import { type PartitionTerm, parsePartitionTerm } from "../../formats/iceberg/settings.js";
import { column, isRow, type Row } from "../../values/value.js";
import { type Column, namedColumn } from "../lake/columns.js";
import type { Layout, Wanted } from "../lake/table-format.js";
import { columnsOf, currentSchema, evolveColumns, type IcebergColumn } from "./columns.js";

export const LINEAGE_COLUMNS: readonly Column[] = [ROW_ID, LAST_UPDATED].map((field) => ({
  ...field,
  source: field.name,
  form: "plain",
}));

export interface Arrangement extends Pick<IcebergSinkSettings, "partition_by" | "sort_by"> {
  readonly renames: Renames;
}

export interface IcebergLayout extends Layout {
  readonly columns: readonly IcebergColumn[];
  readonly partitioning: Partitioning;
  /** What gives the table this schema and partition spec. */
  readonly change: TableChange;
}

export function presentLayout(metadata: TableMetadata, arrangement: Arrangement): IcebergLayout {
  const spec = specOf(metadata, metadata["default-spec-id"]);
  const columns = columnsOf(metadata);
  return {
    ...arrange(columns, partitioningOf(spec, [currentSchema(metadata)]), arrangement, false),
    // Only a compaction moves rows as they are. A change is a delete and a new row, which inherits its lineage.
    fileColumns: metadata["format-version"] < 3 ? columns : [...columns, ...LINEAGE_COLUMNS],
    keepsFiles: true,
    change: { requirements: sameStructure(metadata), updates: [] },
  };
}

export function planLayout(metadata: TableMetadata, wanted: Wanted, arrangement: Arrangement): IcebergLayout {
  const { columns, lastColumnId, keepsFiles } = evolveColumns(metadata, wanted, arrangement.renames);
  checkPartitionColumns(metadata, columns);
  const fields = columns.map(({ field }) => field);
  const schemaId = idFor(fields, new Map(metadata.schemas.map((one) => [one["schema-id"], one.fields])));
  const schema: Schema = { type: "struct", "schema-id": schemaId.id, fields };
  // Until there are rows a column's type may be a guess, and a partition field would pin it.
  const specFields = wanted.hasRows
    ? partitionFields(metadata, columns, arrangement.partition_by)
    : specOf(metadata, metadata["default-spec-id"]).fields;
  const specId = idFor(specFields, new Map(metadata["partition-specs"].map((one) => [one["spec-id"], one.fields])));
  const spec: PartitionSpec = { "spec-id": specId.id, fields: specFields };

  // -1 stands for the one that was just added.
  const updates = [
    schemaId.isNew && { action: "add-schema", schema, "last-column-id": lastColumnId },
    schemaId.id !== metadata["current-schema-id"] && {
      action: "set-current-schema",
      "schema-id": schemaId.isNew ? -1 : schemaId.id,
    },
    specId.isNew && { action: "add-spec", spec },
    specId.id !== metadata["default-spec-id"] && {
      action: "set-default-spec",
      "spec-id": specId.isNew ? -1 : specId.id,
    },
  ].filter((update) => update !== false);
  return {
    ...arrange(columns, partitioningOf(spec, [schema]), arrangement, wanted.hasRows),
    fileColumns: columns,
    keepsFiles,
    change: { requirements: sameStructure(metadata), updates },
  };
}

export function specOf(metadata: TableMetadata, id: number): PartitionSpec {
  return metadata["partition-specs"].find((spec) => spec["spec-id"] === id) as PartitionSpec;
}

function arrange(
  columns: readonly IcebergColumn[],
  partitioning: Partitioning,
  { sort_by }: Arrangement,
  hasRows: boolean,
): Pick<IcebergLayout, "columns" | "partitioning" | "sortedBy" | "partitionedBy" | "partitionOf"> {
  const members = partitioning.fields.map(({ "field-id": id, "source-id": sourceId, apply }) => {
    const name = columns.find(({ field }) => field.id === sourceId)?.name ?? "";
    return { member: partitionMember(id), name, apply };
  });
  return {
    columns,
    partitioning,
    partitionedBy: columns.filter((one) => members.some(({ name }) => name === one.name)),
    sortedBy: sort_by.flatMap((name) => namedColumn(columns, "sort_by", name, hasRows) ?? []),
    partitionOf(stored: Row): Row {
      const partition: Row = {};
      for (const { member, name, apply } of members) {
        const value = column(stored, name);
        partition[member] = value === null ? null : apply(value);
      }
      return partition;
    },
  };
}

/** A field that any earlier spec had keeps its id and its name. */
function partitionFields(
  metadata: TableMetadata,
  columns: readonly IcebergColumn[],
  terms: readonly string[],
): PartitionField[] {
  const earlier = allPartitionFields(metadata);
  const fields: PartitionField[] = [];
  let lastId = metadata["last-partition-id"];
  for (const term of terms) {
    const { column: named, transform } = parsePartitionTerm(term) as PartitionTerm;
    const source = namedColumn(columns, "partition_by", named, true) as IcebergColumn;
    if (transformOf(transform, source.type) === undefined) {
      throw new CupelError(
        `Iceberg cannot partition by ${term}, since the column is of type ${source.type.kind}. ` +
          "Declare its type in the source's `schema`, cast it in the sink's `select`, or change `partition_by`.",
      );
    }
    const sourceId = source.field.id;
    const isSame = (field: PartitionField): boolean => field["source-id"] === sourceId && field.transform === transform;
    if (!fields.some(isSame)) {
      const name = partitionName(source, transform, [...columns, ...earlier, ...fields]);
      fields.push(earlier.findLast(isSame) ?? { "source-id": sourceId, "field-id": ++lastId, name, transform });
    }
  }
  return fields;
}

/** Only a field that holds a column as it is may share its name. */
function partitionName(source: Column, transform: string, others: readonly { readonly name: string }[]): string {
  let name = transform === "identity" ? source.name : `${source.name}_${transform.replace(/\[(\d+)\]/, "_$1")}`;
  while (others.some((other) => other.name === name && other !== source)) {
    name += "_";
  }
  return name;
}

/** Engines fail to open a table once any of its partition specs, even an unused one, has lost a column. */
function checkPartitionColumns(metadata: TableMetadata, columns: readonly IcebergColumn[]): void {
  const sourceIds = new Set(allPartitionFields(metadata).map((field) => field["source-id"]));
  const isLost = (id: number): boolean => sourceIds.has(id) && !columns.some(({ field }) => field.id === id);
  const lost = currentSchema(metadata).fields.find(({ id }) => isLost(id));
  if (lost !== undefined) {
    throw new CupelError(
      `The column ${JSON.stringify(lost.name)} has gone or changed its type, ` +
        "which Iceberg does not allow of one that has partitioned the table. " +
        "Keep it as it was with the sink's `select`, or drop the table to have it written anew.",
    );
  }
}

/** The id that the catalog will give a schema or a spec with these fields: that of an equal one, or else the next. */
function idFor(fields: object, known: ReadonlyMap<number, object>): { id: number; isNew: boolean } {
  const text = JSON.stringify(fields, sameSpelling);
  const equal = [...known].findLast(([, other]) => JSON.stringify(other, sameSpelling) === text);
  return { id: equal?.[0] ?? Math.max(...known.keys()) + 1, isNew: equal === undefined };
}

/** Catalogs differ in the order of members, in nulls, and in the spaces within a decimal type. */
function sameSpelling(key: string, json: unknown): unknown {
  if (isRow(json)) {
    return Object.fromEntries(Object.entries(json).sort(([left], [right]) => (left < right ? -1 : 1)));
  }
  return typeof json === "string" && key !== "name" ? json.replaceAll(" ", "") : (json ?? undefined);
}

function sameStructure(metadata: TableMetadata): TableChange["requirements"] {
  return [
    { type: "assert-current-schema-id", "current-schema-id": metadata["current-schema-id"] },
    { type: "assert-last-assigned-field-id", "last-assigned-field-id": metadata["last-column-id"] },
    { type: "assert-default-spec-id", "default-spec-id": metadata["default-spec-id"] },
    { type: "assert-last-assigned-partition-id", "last-assigned-partition-id": metadata["last-partition-id"] },
  ];
}
