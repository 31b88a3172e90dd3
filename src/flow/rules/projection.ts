import { messageOf } from "../../errors.js";
import { type Expression, parseExpression } from "../../sql/expression.js";
import { matchName } from "../../sql/values/member.js";
import { type Finding, fatalFinding } from "../../values/finding.js";
import type { Schema } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import { compileChecks } from "./checks.js";
import { conditionOf, expressionFailed, type Subject } from "./condition.js";
import { SelectList } from "./select-list.js";
import { Selection } from "./selection.js";
import type { ProjectionSettings } from "./settings.js";
import { loadTransform } from "./transform.js";

export interface ProjectionInput extends Subject {
  readonly keyColumns: readonly string[];
}

export type Projected =
  | { readonly kind: "skipped" }
  | { readonly kind: "outside" }
  | { readonly kind: "failed"; readonly finding: Finding }
  | { readonly kind: "shown"; readonly row: Row; readonly schema: Schema; readonly findings: readonly Finding[] };

/** What one silver table makes of an upsert. */
export interface Projection {
  /** True if it shows every row as it is, with no findings. */
  readonly isIdentity: boolean;
  /** True if a row function runs. What that changes, `computedColumns` and `lineage` cannot see. */
  readonly hasTransform: boolean;
  /** The outputs of `select` that are more than a source column under its own name. */
  readonly computedColumns: readonly string[];
  /** Throws StopRuleError. */
  apply(input: ProjectionInput): Projected;
  /** The output columns in order, each with the input columns that it is made from. */
  lineage(inputColumns: readonly string[], keyColumns?: readonly string[]): Map<string, string[]>;
}

/** Passes the row on, perhaps changed, or ends its way. */
type Stage = (input: ProjectionInput) => ProjectionInput | Projected;

const SKIPPED: Projected = { kind: "skipped" };
const OUTSIDE: Projected = { kind: "outside" };
const NO_COLUMNS: readonly string[] = [];

/** Throws SqlError or UsageError if the settings are wrong. */
export async function compileProjection(settings: ProjectionSettings, baseDir: string): Promise<Projection> {
  const list = new SelectList(settings);
  const checks = compileChecks(settings.quality);
  const stages: Stage[] = [];
  if (settings.skip_when !== undefined) {
    stages.push(filterStage("skip_when", parseExpression(settings.skip_when), true, SKIPPED));
  }
  if (settings.transform !== undefined) {
    stages.push(await transformStage(settings.transform, baseDir));
  }
  // `where` computes the aliases that it needs itself, so the others cannot fail for a row that is outside.
  if (settings.where !== undefined) {
    stages.push(filterStage("where", parseExpression(settings.where, list.computed), false, OUTSIDE));
  }
  if (!list.isEverything) {
    stages.push(selectStage(new Selection(list)));
  }
  return {
    isIdentity: stages.length === 0 && settings.quality.length === 0,
    hasTransform: settings.transform !== undefined,
    computedColumns: list.computedColumns,
    apply(input: ProjectionInput): Projected {
      let current = input;
      for (const stage of stages) {
        const result = stage(current);
        if (result !== current && !("receivedAt" in result)) {
          return result;
        }
        current = result as ProjectionInput;
      }
      const { row, schema, receivedAt, keyColumns } = current;
      const findings = checks({ row, schema, receivedAt, keyColumns, isDelete: false, unavailable: NO_COLUMNS });
      return { kind: "shown", row, schema, findings };
    },
    lineage: (inputColumns, keyColumns = []) =>
      new Map(
        list.outputs(inputColumns, keyColumns).map(({ name, item }) => {
          const inputs = item?.expression.columns.map((read) => matchName(inputColumns, read) ?? read) ?? [name];
          return [name, [...new Set(inputs)]];
        }),
      ),
  };
}

function filterStage(role: string, expression: Expression, endsIf: boolean, ending: Projected): Stage {
  const holds = conditionOf(expression);
  return (input) => {
    try {
      return holds(input) === endsIf ? ending : input;
    } catch (error) {
      return { kind: "failed", finding: expressionFailed(role, expression, error) };
    }
  };
}

async function transformStage(path: string, baseDir: string): Promise<Stage> {
  const transform = await loadTransform(path, baseDir);
  return (input) => {
    const { receivedAt, keyColumns } = input;
    try {
      const result = transform(input, keyColumns);
      return result === null ? SKIPPED : { row: result.row, schema: result.schema, receivedAt, keyColumns };
    } catch (error) {
      const finding = fatalFinding("transform_failed", `The transform ${path} failed: ${messageOf(error)}`);
      return { kind: "failed", finding };
    }
  };
}

function selectStage(selection: Selection): Stage {
  return (input) => {
    const { receivedAt, keyColumns } = input;
    const result = selection.apply(input, keyColumns);
    return "row" in result
      ? { row: result.row, schema: result.schema, receivedAt, keyColumns }
      : { kind: "failed", finding: result };
  };
}
