import { rethrowUnless } from "../../errors.js";
import { type EvaluationContext, type Evaluator, type Expression, SqlError } from "../../sql/expression.js";
import { conversion } from "../../sql/values/cast.js";
import { ANY, BOOLEAN, typeName, typeOfValue } from "../../sql/values/types.js";
import { type Finding, fatalFinding } from "../../values/finding.js";
import type { Schema } from "../../values/schema.js";
import type { Row } from "../../values/value.js";

export interface Subject extends EvaluationContext {
  readonly row: Row;
  readonly schema: Schema;
}

/** Holds only if the expression is TRUE. Throws SqlError. */
export type Condition = (subject: Subject) => boolean;

const textToBoolean = conversion(ANY, BOOLEAN);

export function conditionOf(expression: Expression): Condition {
  let bound: { readonly schema: Schema; readonly run: Evaluator } | undefined;
  return (subject) => {
    if (bound?.schema !== subject.schema) {
      bound = { schema: subject.schema, run: expression.bind(subject.schema) };
    }
    const value = bound.run(subject.row, subject);
    if (typeof value === "boolean" || value === null) {
      return value === true;
    }
    if (typeof value === "string") {
      return textToBoolean(value) === true;
    }
    throw new SqlError("DATATYPE_MISMATCH", `A condition must be boolean, not ${typeName(typeOfValue(value))}.`);
  };
}

/** `role` says where the topology has the expression. Any other error than a SqlError is a bug, and is thrown on. */
export function expressionFailed(role: string, expression: Expression, error: unknown): Finding {
  rethrowUnless(error, SqlError);
  const hasOwnPlace = error.place?.text === expression.text;
  const place = hasOwnPlace ? ` at position ${(error.place?.offset ?? 0) + 1}` : "";
  const cause = hasOwnPlace ? `[${error.errorClass}] ${error.reason}` : error.message;
  return fatalFinding("expression_failed", `${role} (${expression.text}) failed${place}: ${cause}`, expression.columns);
}
