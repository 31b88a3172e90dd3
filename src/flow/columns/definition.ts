import { messageOf, UsageError } from "../../errors.js";
import { parseExpression } from "../../sql/expression.js";
import { parseDataType } from "../../values/ddl.js";
import { type DataType, UNKNOWN_SCHEMA } from "../../values/schema.js";
import { compileCast } from "./computed.js";
import type { DraftColumn } from "./convention.js";
import type { ColumnSet, SystemColumn } from "./model.js";
import { fitsLayer, type Layer, ROLES, type Role } from "./roles.js";

type Validity = Pick<ColumnSet, "validity" | "openEnd">;

const ROLE_OF_SETTING: readonly (readonly [keyof DraftColumn, Role])[] = [
  ["expression", "expression"],
  ["value", "constant"],
  ["source_column", "source_end"],
  ["with_source", "business_key"],
];

/** Fills in a column's defaults. Throws `UsageError` if its settings do not fit together. */
export function completeColumn(draft: DraftColumn, layer: Layer, validity: Validity): SystemColumn {
  const { name, role, origin, expression, value } = draft;
  const fault = faultOf(draft, layer, validity);
  if (fault !== undefined) {
    throw columnError(draft, fault);
  }
  return {
    name,
    role,
    type: checkedType(draft, validity),
    nullable: draft.nullable ?? canBeNull(role, validity),
    description: draft.description ?? ROLES[role].description,
    origin,
    ...(expression === undefined ? {} : { expression }),
    ...(value === undefined ? {} : { value }),
    ...(draft.source_column === undefined ? {} : { sourceColumn: draft.source_column }),
    ...(draft.with_source === true ? { withSource: true } : {}),
  };
}

export function columnError({ name, origin }: Pick<SystemColumn, "name" | "origin">, fault: string): UsageError {
  return new UsageError(`System column "${name}" (${origin}): ${fault}`);
}

/** The type that a role's value has before any cast. */
export function naturalType({ role, value }: Pick<DraftColumn, "role" | "value">, { validity }: Validity): DataType {
  if (validity === "sequence" && (role === "valid_from" || role === "valid_until")) {
    return { kind: "any" };
  }
  if (typeof value === "number") {
    return { kind: Number.isSafeInteger(value) ? "bigint" : "double" };
  }
  return typeof value === "boolean" ? { kind: "boolean" } : ROLES[role].type;
}

function checkedType(draft: DraftColumn, validity: Validity): DataType {
  try {
    const { expression, value } = draft;
    const own =
      expression === undefined ? naturalType(draft, validity) : parseExpression(expression).typeIn(UNKNOWN_SCHEMA);
    const type = draft.type === undefined ? own : parseDataType(draft.type);
    const cast = compileCast(own, type);
    if (value !== undefined) {
      cast(value);
    }
    return type;
  } catch (error) {
    throw columnError(draft, messageOf(error));
  }
}

function canBeNull(role: Role, { openEnd }: Validity): boolean {
  return ROLES[role].nullable === true || (role === "valid_until" && openEnd === null);
}

function faultOf(draft: DraftColumn, layer: Layer, validity: Validity): string | undefined {
  const { role } = draft;
  if (!fitsLayer(role, layer)) {
    return `the role ${role} means nothing in ${layer}. Take it out of that list.`;
  }
  for (const [setting, owner] of ROLE_OF_SETTING) {
    if (draft[setting] !== undefined && role !== owner) {
      return `\`${setting}\` belongs to the role ${owner}, not ${role}.`;
    }
    if (draft[setting] === undefined && role === owner && setting !== "with_source") {
      return `the role ${role} needs \`${setting}\`.`;
    }
  }
  if (draft.nullable === false && canBeNull(role, validity)) {
    const remedy = role === "valid_until" ? "Set `open_end`, or remove" : "Remove";
    return `the role ${role} is null in some rows. ${remedy} \`nullable: false\`.`;
  }
  return undefined;
}
