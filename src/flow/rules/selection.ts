import type { Evaluator, Expression } from "../../sql/expression.js";
import { matchField, member } from "../../sql/values/member.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import { Decimal } from "../../values/decimal.js";
import type { Finding } from "../../values/finding.js";
import type { DataType, Field, Schema } from "../../values/schema.js";
import { ANY, hasUntypedPart } from "../../values/types.js";
import { column, type Row, setColumn, type Value } from "../../values/value.js";
import { expressionFailed, type Subject } from "./condition.js";
import { needsType, refineType, SchemaCache } from "./result-types.js";
import type { Output, SelectList } from "./select-list.js";
import type { TypedRow } from "./transform.js";

const MAX_EXACT_DIGITS = 10n ** 15n;

interface PlannedColumn {
  readonly name: string;
  readonly run: Evaluator;
  /** Undefined where a column passes through. */
  readonly expression: Expression | undefined;
  /** Set if the value may need a more exact type than this. */
  readonly openType: DataType | undefined;
}

/** What to do with rows of one schema, key and list of columns. */
interface Plan {
  readonly inputColumns: readonly string[];
  readonly keyColumns: readonly string[];
  readonly columns: readonly PlannedColumn[];
  readonly schema: Schema;
  readonly changesNothing: boolean;
}

interface Plans {
  readonly byColumns: BoundedCache<Plan>;
  latest: Plan | undefined;
}

const NO_COLUMNS: readonly string[] = [];

/** Applies a select list to rows. */
export class Selection {
  private readonly plans = new WeakMap<Schema, Plans>();
  private readonly schemas = new SchemaCache();
  private readonly refinedSchemas = new WeakMap<Schema, SchemaCache>();

  constructor(private readonly list: SelectList) {}

  apply(subject: Subject, keyColumns: readonly string[]): TypedRow | Finding {
    const plan = this.planFor(subject, keyColumns);
    if (plan.changesNothing) {
      return subject;
    }
    const row: Row = {};
    const refined: Field[] = [];
    for (const { name, run, expression, openType } of plan.columns) {
      try {
        let value = run(subject.row, subject);
        if (openType !== undefined && needsType(value)) {
          value = plainIfExact(value);
          if (needsType(value)) {
            refined.push({ name, type: refineType(openType, [value]) });
          }
        }
        setColumn(row, name, value);
      } catch (error) {
        if (expression === undefined) {
          throw error;
        }
        return expressionFailed("select", expression, error);
      }
    }
    return { row, schema: refined.length === 0 ? plan.schema : this.refine(plan.schema, refined) };
  }

  private refine(schema: Schema, refined: readonly Field[]): Schema {
    const cache = this.refinedSchemas.get(schema) ?? new SchemaCache();
    this.refinedSchemas.set(schema, cache);
    return cache.get(JSON.stringify(refined), () => ({
      fields: schema.fields.map((field) => refined.find(({ name }) => name === field.name) ?? field),
      complete: schema.complete,
    }));
  }

  private planFor({ row, schema }: Subject, keyColumns: readonly string[]): Plan {
    let plans = this.plans.get(schema);
    if (plans === undefined) {
      plans = { byColumns: new BoundedCache(), latest: undefined };
      this.plans.set(schema, plans);
    }
    const inputColumns = this.list.hasStar ? Object.keys(row) : NO_COLUMNS;
    const { latest, byColumns } = plans;
    if (latest && areSame(latest.inputColumns, inputColumns) && areSame(latest.keyColumns, keyColumns)) {
      return latest;
    }
    const signature = JSON.stringify([inputColumns, keyColumns]);
    plans.latest = byColumns.get(signature, () => this.plan(schema, inputColumns, keyColumns));
    return plans.latest;
  }

  private plan(source: Schema, inputColumns: readonly string[], keyColumns: readonly string[]): Plan {
    const { list } = this;
    const outputs = list.outputs(inputColumns, keyColumns);
    // The schema's own columns decide the result's, so that rows which lack some of them share one schema.
    const declared = source.fields.map((field) => field.name);
    const fields = list
      .outputs(list.hasStar ? declared : NO_COLUMNS, keyColumns)
      .filter(({ name, item }) => !list.hasStar || item !== undefined || declared.includes(name))
      .map((output) => ({ name: output.name, type: typeOf(output, source) }));
    const made: Schema = { fields, complete: source.complete || !list.hasStar };
    const signature = JSON.stringify(made);
    const isSameSchema = signature === JSON.stringify({ fields: source.fields, complete: source.complete });
    const names = outputs.map(({ name }) => name);
    const passesThrough = outputs.every(({ name, item }) => item === undefined || item.source === name);
    return {
      inputColumns,
      keyColumns,
      columns: outputs.map((output) => plannedColumn(output, source)),
      schema: isSameSchema ? source : this.schemas.get(signature, () => made),
      changesNothing:
        isSameSchema &&
        passesThrough &&
        areSame(names, list.hasStar ? inputColumns : declared) &&
        (list.hasStar || source.complete),
    };
  }
}

function areSame(left: readonly string[], right: readonly string[]): boolean {
  return left === right || (left.length === right.length && left.every((name, index) => name === right[index]));
}

function typeOf({ name, item }: Output, schema: Schema): DataType {
  if (item === undefined) {
    return schema.fields.find((field) => field.name === name)?.type ?? ANY;
  }
  if (item.source !== undefined) {
    return matchField(schema.fields, item.source)?.type ?? ANY;
  }
  try {
    return item.expression.typeIn(schema);
  } catch {
    // Evaluating it reports this for each row.
    return ANY;
  }
}

function plannedColumn(output: Output, schema: Schema): PlannedColumn {
  const { name, item } = output;
  if (item === undefined) {
    return { name, run: (row) => column(row, name), expression: undefined, openType: undefined };
  }
  const { source, expression } = item;
  if (source !== undefined) {
    return { name, run: (row) => member(row, source), expression: undefined, openType: undefined };
  }
  let bound: Evaluator | undefined;
  const run: Evaluator = (row, context) => {
    bound ??= expression.bind(schema);
    return bound(row, context);
  };
  const type = typeOf(output, schema);
  return { name, run, expression, openType: hasUntypedPart(type) ? type : undefined };
}

/** An untyped result takes the form that it would have in JSON, so that its type does not vary from row to row. */
function plainIfExact(value: Value): Value {
  const isShort = value instanceof Decimal && value.unscaled < MAX_EXACT_DIGITS && value.unscaled > -MAX_EXACT_DIGITS;
  return isShort && value.scale <= 15 ? Number(value.unscaled) / 10 ** value.scale : value;
}
