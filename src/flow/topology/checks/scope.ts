import { type Expression, parseExpression } from "../../../sql/expression.js";
import { matchName } from "../../../sql/values/member.js";
import type { Schema } from "../../../values/schema.js";
import { attempt, nearMiss, type Path, type Report, suggestion } from "../problems.js";

/** What is known of a row's columns. */
export interface KnownColumns extends Schema {
  /** True if a source declares these columns, and may have more. */
  readonly isDeclared?: boolean | undefined;
}

/** The columns that can be named at one point of a record's way. */
export class Scope {
  constructor(
    private readonly schema: KnownColumns,
    private readonly report: Report,
  ) {}

  name(path: Path, name: string | undefined): void {
    const known = this.schema.fields.map((field) => field.name);
    if (name === undefined || name === "*" || matchName(known, name) !== undefined) {
      return;
    }
    const meant = nearMiss(name, known);
    if (this.schema.complete) {
      this.report(path, `There is no column "${name}". ${suggestion(name, known)}`);
    } else if (this.schema.isDeclared && meant !== undefined) {
      this.report(path, `There is no column "${name}". Did you mean "${meant}"? If both exist, declare both.`);
    } else if (this.schema.isDeclared) {
      this.report(path, `The source's \`schema\` has no column "${name}". If no record has it, it is null.`, "warning");
    }
  }

  names(path: Path, names: readonly string[] = []): void {
    for (const [index, name] of names.entries()) {
      this.name([...path, index], name);
    }
  }

  sql(path: Path, text: string | undefined): void {
    const expression = text === undefined ? undefined : attempt(path, this.report, () => parseExpression(text));
    if (expression !== undefined) {
      this.expression(path, expression);
    }
  }

  expression(path: Path, expression: Expression): void {
    for (const name of expression.columns) {
      this.name(path, name);
    }
    attempt(path, this.report, () => expression.typeIn(this.schema));
  }
}
