import { CupelError } from "../../errors.js";
import type { ParquetField } from "../../formats/parquet/elements.js";
import { matchName } from "../../sql/values/member.js";
import type { DataType, Field } from "../../values/schema.js";
import { isNested, MAX_PRECISION } from "../../values/types.js";
import { OPEN_SCALE } from "../lake-types.js";
import { ID_COLUMN } from "../sink.js";

const UNUSABLE_CHARACTERS = /[\0\p{Surrogate}]/gu;

/** A column of a lake's table, and how it holds a column of the rows. */
export interface Column extends ParquetField {
  /** The name that the rows have for it. */
  readonly source: string;
  /** `json` is text for any value. `padded` is a decimal whose zeros at the end mean nothing. */
  readonly form: "plain" | "json" | "padded";
}

/** The name that a table can have for one. A struct with a member whose name would change is stored as JSON. */
export type Naming = (name: string) => string;

export function usableName(name: string): string {
  return name.replace(UNUSABLE_CHARACTERS, "_") || "_";
}

/** Existing columns keep their names and their order, and new ones go at the end. */
export function planColumns(
  fields: readonly Field[],
  existing: readonly Column[],
  naming: Naming = usableName,
): Column[] {
  const types = new Map(fields.map(({ name, type }) => [name, type]));
  const names = new Map(existing.filter(({ source }) => types.has(source)).map(({ source, name }) => [source, name]));
  // Engines tell names apart without regard to case.
  const taken = new Set([...names.values()].map((name) => name.toLowerCase()));
  const isFree = (name: string, source: string): boolean => {
    const rightful = name.toLowerCase() === ID_COLUMN ? ID_COLUMN : name;
    return !taken.has(name.toLowerCase()) && (rightful === source || !types.has(rightful));
  };
  for (const { name: source } of fields.filter(({ name }) => !names.has(name))) {
    const usable = naming(source);
    let name = usable;
    for (let number = 2; !isFree(name, source); number++) {
      name = `${usable}_${number}`;
    }
    taken.add(name.toLowerCase());
    names.set(source, name);
  }
  return [...names].map(([source, name]) => ({ name, source, ...storage(types.get(source) as DataType, naming) }));
}

/** The column that a setting such as `sort_by` names. Until there are rows it may be unknown. */
export function namedColumn(
  columns: readonly Column[],
  setting: string,
  name: string,
  hasRows: boolean,
): Column | undefined {
  const sources = columns.map(({ source }) => source);
  const source = matchName(sources, name);
  const found = columns.find((column) => column.source === source);
  if (found === undefined && hasRows) {
    throw new CupelError(`\`${setting}\` names ${JSON.stringify(name)}, which the sink has no column for. Correct it.`);
  }
  if (found !== undefined && (isNested(found.type) || found.type.kind === "binary")) {
    throw new CupelError(`\`${setting}\` names ${JSON.stringify(name)}, which is nested or binary. Choose another.`);
  }
  return found;
}

function storage(type: DataType, naming: Naming): Pick<Column, "type" | "form"> {
  const stored = storedType(type, naming);
  if (stored === undefined) {
    return { type: { kind: "string" }, form: type.kind === "decimal" ? "plain" : "json" };
  }
  return { type: stored, form: type.kind === "decimal" && type.scale === undefined ? "padded" : "plain" };
}

/** Undefined where a lake has no such type. */
function storedType(type: DataType, naming: Naming): DataType | undefined {
  switch (type.kind) {
    case "any":
      return undefined;
    case "decimal": {
      const { precision = MAX_PRECISION, scale = OPEN_SCALE } = type;
      const digits = type.scale === undefined ? MAX_PRECISION : Math.max(precision, scale);
      return Math.max(precision, digits) > MAX_PRECISION ? undefined : { kind: "decimal", precision: digits, scale };
    }
    case "array": {
      const element = storedType(type.element, naming);
      return element && { kind: "array", element };
    }
    case "map": {
      const value = storedType(type.value, naming);
      return value && { kind: "map", value };
    }
    case "struct":
      return structType(type.fields, naming);
    default:
      return type;
  }
}

function structType(members: readonly Field[], naming: Naming): DataType | undefined {
  const fields = members.flatMap(({ name, type }): Field[] => {
    const stored = storedType(type, naming);
    return stored === undefined || naming(name) !== name ? [] : [{ name, type: stored }];
  });
  const distinctNames = new Set(fields.map(({ name }) => name.toLowerCase()));
  return members.length > 0 && distinctNames.size === members.length ? { kind: "struct", fields } : undefined;
}
