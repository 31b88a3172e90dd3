import { CupelError } from "../../errors.js";
import { type Expression, parseExpression } from "../../sql/expression.js";
import { matchName } from "../../sql/values/member.js";
import { type Finding, NO_FINDINGS } from "../../values/finding.js";
import { type Condition, conditionOf, expressionFailed, type Subject } from "./condition.js";
import type { QualityRuleSettings } from "./settings.js";

export interface CheckSubject extends Subject {
  readonly keyColumns: readonly string[];
  readonly isDelete: boolean;
  /** True if the columns that the row lacks were left out as unchanged. */
  readonly isPartial?: boolean;
  /** The columns that hold a placeholder. */
  readonly unavailable: readonly string[];
}

export type Checks = (subject: CheckSubject) => readonly Finding[];

/** A record failed a rule of severity `stop`. */
export class StopRuleError extends CupelError {
  override readonly name: string = "StopRuleError";

  constructor(
    readonly rule: string,
    check: string,
  ) {
    super(
      `A record fails the rule ${rule} (${check}), whose severity is stop. ` +
        "The record is not committed. Change the rule or its severity, then run again.",
    );
  }
}

interface Rule {
  readonly name: string;
  readonly expression: Expression;
  readonly holds: Condition;
  readonly checksDeletes: boolean;
  /** Undefined for `stop`. */
  readonly finding: Finding | undefined;
}

/** Throws SqlError if a check is wrong. */
export function compileChecks(settings: readonly QualityRuleSettings[]): Checks {
  const rules = settings.map(compileRule);
  return (subject) => {
    const isPartial = subject.isDelete || subject.isPartial || subject.unavailable.length > 0;
    let findings = NO_FINDINGS;
    for (const rule of rules) {
      const finding = isPartial && !applies(rule, subject) ? undefined : judge(rule, subject);
      if (finding !== undefined) {
        findings = [...findings, finding];
      }
    }
    return findings;
  };
}

function compileRule({ name, check, severity, on_deletes }: QualityRuleSettings): Rule {
  const expression = parseExpression(check);
  const finding: Finding | undefined =
    severity === "stop"
      ? undefined
      : {
          error_code: name,
          error_message: `The check is not true: ${check}`,
          error_severity: severity,
          affected_fields: expression.columns,
        };
  return { name, expression, holds: conditionOf(expression), checksDeletes: on_deletes === true, finding };
}

function applies(rule: Rule, { row, isDelete, isPartial, keyColumns, unavailable }: CheckSubject): boolean {
  return rule.expression.columns.every(
    (name) =>
      matchName(unavailable, name) === undefined &&
      (!isPartial || isDelete || matchName(Object.keys(row), name) !== undefined) &&
      (!isDelete || rule.checksDeletes || matchName(keyColumns, name) !== undefined),
  );
}

function judge(rule: Rule, subject: Subject): Finding | undefined {
  try {
    if (rule.holds(subject)) {
      return undefined;
    }
  } catch (error) {
    return expressionFailed(`The rule ${rule.name}`, rule.expression, error);
  }
  if (rule.finding === undefined) {
    throw new StopRuleError(rule.name, rule.expression.text);
  }
  return rule.finding;
}
