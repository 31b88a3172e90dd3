import { BoundedCache } from "../../values/bounded-cache.js";
import type { DataType, Schema } from "../../values/schema.js";
import { ANY, BIGINT, BOOLEAN, DOUBLE, hasUntypedPart, isIntegral, MAX_PRECISION, STRING } from "../../values/types.js";
import type { Row } from "../../values/value.js";
import type { Columns } from "../columns.js";
import { meaningOf } from "../meanings.js";
import { ID_COLUMN, type PackedRow } from "../sink.js";
import { type PackedColumn, RowTemplate } from "./row-template.js";
import {
  decimalPacker,
  integerPacker,
  type PackToken,
  packBoolean,
  packDate,
  packDouble,
  packEmptyList,
  packNothing,
  packTime,
  textPacker,
} from "./tokens.js";

// Nearly every row has the columns of the one before it, and values that those columns hold already. Such a row goes
// from its JSON straight to the bytes that Parquet stores. Parsing is the definition: a row is packed only if parsing it
// would change no column and would store the same values.

/** In one batch. Each has buffers of its own, which stay when a column changes and it is given up. */
const MAX_TEMPLATES = 32;

/** Packs the rows of one batch. */
export class Packer {
  private templates = new BoundedCache<RowTemplate | undefined>();
  private templateCount = 0;
  private readonly lastUsed = new Map<Schema, RowTemplate | undefined>();
  private columnsVersion: number;

  constructor(private readonly columns: Columns) {
    this.columnsVersion = columns.version;
  }

  pack(id: string, json: string, schema: Schema): PackedRow | undefined {
    return this.lastUsed.get(schema)?.pack(id, json);
  }

  /** For a row that was parsed, once the columns have observed it. */
  learn(row: Row, schemaId: string, schema: Schema): void {
    if (this.columns.version !== this.columnsVersion) {
      this.columnsVersion = this.columns.version;
      this.templates = new BoundedCache();
      this.lastUsed.clear();
      return;
    }
    const names = Object.keys(row);
    const template = this.templates.get(schemaId + JSON.stringify(names), () => this.templateFor(names, schema));
    this.lastUsed.set(schema, template);
  }

  private templateFor(names: readonly string[], schema: Schema): RowTemplate | undefined {
    if (names.includes(ID_COLUMN) || this.templateCount++ >= MAX_TEMPLATES) {
      return undefined;
    }
    const declared = new Map(schema.fields.map(({ name, type }) => [name, type]));
    const columns = names.map((name): PackedColumn => {
      const type = this.columns.typeOf(name);
      const holds = (other: DataType): boolean => this.columns.holds(name, other);
      const pack = type && packerFor(declared.get(name) ?? ANY, type, holds);
      return pack === undefined ? { name, type: undefined, pack: packNothing } : { name, type, pack };
    });
    return new RowTemplate(schema, columns);
  }
}

/** `holds` is asked for the types that `typeOfCell` gives the values that the result takes. */
function packerFor(declared: DataType, column: DataType, holds: (type: DataType) => boolean): PackToken | undefined {
  if (declared.kind === "any") {
    return meaningOf(column) === undefined ? untypedPacker(column, holds) : packerFor(column, column, holds);
  }
  if (!holds(declared)) {
    return undefined;
  }
  if (isIntegral(declared) && isIntegral(column)) {
    return integerPacker(declared, column);
  }
  if (declared.kind === "decimal" && column.kind === "decimal") {
    const isStoredSo = declared.scale !== undefined && (column.precision ?? Number.NaN) <= MAX_PRECISION;
    return isStoredSo && column.scale !== undefined ? decimalPacker(declared.scale ?? 0, column) : undefined;
  }
  switch (declared.kind === column.kind ? column.kind : undefined) {
    case "string":
      return textPacker(declared);
    case "boolean":
      return packBoolean;
    case "double":
      return packDouble;
    case "date":
      return packDate;
    case "timestamp":
      return packTime;
    case "array":
      return hasUntypedPart(column) ? undefined : packEmptyList;
    default:
      return undefined;
  }
}

function untypedPacker(column: DataType, holds: (type: DataType) => boolean): PackToken | undefined {
  switch (column.kind) {
    case "string":
      return holds(STRING) ? textPacker(STRING) : undefined;
    case "boolean":
      return holds(BOOLEAN) ? packBoolean : undefined;
    case "bigint":
      return holds(BIGINT) ? integerPacker(BIGINT, BIGINT) : undefined;
    case "double":
      return holds(BIGINT) && holds(DOUBLE) ? packDouble : undefined;
    default:
      return undefined;
  }
}
