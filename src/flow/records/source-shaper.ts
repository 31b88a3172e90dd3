import { BadInputError } from "../../errors.js";
import type { RawInput } from "../../formats/input/format.js";
import type { Change } from "../../sources/change.js";
import { type FileFacts, kafkaRow, METADATA_COLUMN, withMetadata } from "../../sources/origin-columns.js";
import { replacesColumns } from "../../sources/settings.js";
import { type Expression, parseExpression } from "../../sql/expression.js";
import { matchName } from "../../sql/values/member.js";
import { type Finding, hasFatal } from "../../values/finding.js";
import { type Condition, conditionOf, expressionFailed } from "../rules/condition.js";
import { SelectList } from "../rules/select-list.js";
import { Selection } from "../rules/selection.js";
import type { FlowSource } from "../topology/plan.js";
import type { Coordinates } from "./delivery.js";
import { millisToText } from "./times.js";

type Shaped = Pick<Change, "row" | "schema" | "keyColumns" | "findings">;

/** Applies one source's `kafka_columns`, `where` and `select`, before the flow sees its rows. */
export class SourceShaper {
  private readonly selection: Selection | undefined;
  private readonly filter: { readonly expression: Expression; readonly holds: Condition } | undefined;
  private readonly readsMetadata: boolean;

  private constructor(private readonly settings: FlowSource) {
    const { select, where } = settings;
    const list = new SelectList({ select });
    const expression = where === undefined ? undefined : parseExpression(where, list.computed);
    const read = [...list.named.flatMap((item) => item.expression.columns), ...(expression?.columns ?? [])];
    this.filter = expression && { expression, holds: conditionOf(expression) };
    this.readsMetadata = settings.files !== undefined && matchName(read, METADATA_COLUMN) !== undefined;
    const except = this.readsMetadata ? [METADATA_COLUMN] : [];
    this.selection =
      list.isEverything && !this.readsMetadata ? undefined : new Selection(new SelectList({ select, except }));
  }

  /** Undefined for a source whose rows stay as they are. */
  static of(settings: FlowSource): SourceShaper | undefined {
    const isNeeded = settings.select !== undefined || settings.where !== undefined || settings.kafka_columns === true;
    return isNeeded ? new SourceShaper(settings) : undefined;
  }

  /** The changes of one message or line. Throws `BadInputError`. */
  decoded(changes: readonly Change[], at: Coordinates, raw: () => RawInput | undefined, file?: FileFacts): Change[] {
    return changes.flatMap((decoded) => {
      if (replacesColumns(this.settings) && hasFatal(decoded.findings)) {
        // Only its bytes can be typed again after a fix, so they go to quarantine.
        throw refusal(decoded.findings.find((finding) => hasFatal([finding])) as Finding);
      }
      let change = decoded;
      if (this.settings.kafka_columns === true) {
        change = { ...change, ...kafkaRow(change, this.settings.remoteTopic ?? this.settings.topic ?? "", at, raw()) };
      } else if (this.readsMetadata) {
        change = { ...change, ...withMetadata(change, at, file) };
      }
      const shaped = change.operation === "truncate" ? change : this.shape(change, change.operation, at);
      // The row before has the source's columns, so it cannot be compared with this one.
      return shaped === undefined ? [] : [{ ...shaped, before: this.selection ? undefined : shaped.before }];
    });
  }

  /** Undefined if `where` skips the row. A delete may have only its key, so it is never skipped. */
  shape<Item extends Shaped>(item: Item, operation: string, { receivedAtMs }: Coordinates): Item | undefined {
    const subject = { row: item.row, schema: item.schema, receivedAt: millisToText(receivedAtMs) };
    if (this.filter !== undefined && operation === "upsert") {
      try {
        if (!this.filter.holds(subject)) {
          return undefined;
        }
      } catch (error) {
        throw refusal(expressionFailed("The source's where", this.filter.expression, error));
      }
    }
    const selected = this.selection?.apply(subject, []) ?? subject;
    if (!("row" in selected)) {
      throw refusal(selected);
    }
    return { ...item, row: selected.row, schema: selected.schema };
  }
}

function refusal({ error_code, error_message }: Finding): BadInputError {
  return new BadInputError(error_code, error_message);
}
