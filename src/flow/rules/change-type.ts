import { BadInputError } from "../../errors.js";
import { quote } from "../../sql/error.js";
import { parseExpression } from "../../sql/expression.js";
import { member } from "../../sql/values/member.js";
import { toCanonical } from "../../values/canonical.js";
import type { Schema } from "../../values/schema.js";
import type { Row, Value } from "../../values/value.js";
import { type Condition, conditionOf, expressionFailed } from "./condition.js";
import type { ChangeTypeSettings } from "./settings.js";

export type ChangeType = "upsert" | "delete" | "truncate" | "ignore";

/** Throws BadInputError. */
export type ChangeTypeReader = (row: Row, schema: Schema, receivedAt: string) => ChangeType;

const CHANGE_TYPES: readonly ChangeType[] = ["upsert", "delete", "truncate", "ignore"];

/** A code for a delete, a truncate or an ignored row comes first, then `truncate_when`, then `delete_when`. */
export function compileChangeType(settings: ChangeTypeSettings | undefined): ChangeTypeReader {
  if (settings === undefined) {
    return () => "upsert";
  }
  const { field, upsert } = settings;
  const byCode = new Map(CHANGE_TYPES.flatMap((type) => (settings[type] ?? []).map((code) => [codeText(code), type])));
  const truncates = compileCondition("truncate_when", settings.truncate_when);
  const deletes = compileCondition("delete_when", settings.delete_when);
  return (row, schema, receivedAt) => {
    const code = field === undefined ? null : member(row, field);
    const listed = code === null ? undefined : byCode.get(codeText(code));
    if (listed !== undefined && listed !== "upsert") {
      return listed;
    }
    if (truncates?.({ row, schema, receivedAt })) {
      return "truncate";
    }
    if (deletes?.({ row, schema, receivedAt })) {
      return "delete";
    }
    if (listed === undefined && field !== undefined && upsert !== undefined) {
      const shown = code === null ? "null" : quote(typeof code === "string" ? code : toCanonical(code));
      throw new BadInputError("unknown_change_type", `${field} is ${shown}. Add that code to a list in change_type.`);
    }
    return "upsert";
  };
}

/** A CSV file has 1 and true as text, so codes are compared as text. */
function codeText(code: Value): string {
  return (typeof code === "string" ? code : toCanonical(code)).toLowerCase();
}

function compileCondition(role: string, text: string | undefined): Condition | undefined {
  if (text === undefined) {
    return undefined;
  }
  const expression = parseExpression(text);
  const holds = conditionOf(expression);
  return (subject) => {
    try {
      return holds(subject);
    } catch (error) {
      const finding = expressionFailed(role, expression, error);
      throw new BadInputError(finding.error_code, finding.error_message);
    }
  };
}
