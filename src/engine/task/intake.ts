import { BadInputError, CupelError, outcomeOf } from "../../errors.js";
import { taskOfKey } from "../../flow/keys.js";
import type { Classified } from "../../flow/records/classifier.js";
import { type Coordinates, type Delivery, deliveryOf } from "../../flow/records/delivery.js";
import { StopRuleError } from "../../flow/rules/checks.js";
import type { RawInput } from "../../formats/input/format.js";
import { MAX_FLOW_COLUMNS } from "../../limits.js";
import type { Change } from "../../sources/change.js";
import { fatalFinding } from "../../values/finding.js";
import { toJson } from "../../values/json-writer.js";
import { encodeInbox } from "../inbox.js";
import { ColumnWatch } from "./column-watch.js";
import type { Processor } from "./processor.js";
import type { Refusal } from "./quarantine.js";
import { describeCoordinates } from "./raw-row.js";
import { HaltError, type Work } from "./work.js";

/** One message or line, decoded and classified. Nothing has been changed for it yet. */
export interface Input {
  readonly at: Coordinates;
  readonly raw: () => RawInput | undefined;
  readonly accepted: Classified[];
  readonly refused: Refusal[];
}

const TOO_MANY_COLUMNS = `The flow's records would have more than ${MAX_FLOW_COLUMNS} columns between them. Nest the varying names in one column.`;

/** Takes in what the sources deliver: refuses what is unfit, and sends each record to the task of its key. */
export class Intake {
  private readonly columns: ColumnWatch;

  constructor(
    private readonly work: Work,
    private readonly processor: Processor,
  ) {
    this.columns = new ColumnWatch(work.context);
  }

  examine(at: Coordinates, decoded: readonly Change[] | BadInputError, raw: Input["raw"], onlyPart?: number): Input {
    const input: Input = { at, raw, accepted: [], refused: [] };
    const shaper = this.work.context.compiled.shapers[at.source];
    const outcome =
      shaper === undefined || decoded instanceof BadInputError
        ? decoded
        : outcomeOf(() => shaper.decoded(decoded, at, raw, this.work.checkpoint.file));
    if (outcome instanceof BadInputError) {
      input.refused.push(refusalOf(input, outcome, undefined, undefined));
      return input;
    }
    for (const [part, change] of outcome.entries()) {
      if (onlyPart === undefined || part === onlyPart) {
        this.classifyInto(input, deliveryOf(change, at, part), outcome.length > 1 ? part : undefined);
      }
    }
    return input;
  }

  /** For a record that was decoded before, by this flow or, if it `isFromSource`, by the one that it reads. */
  examineDelivery(delivery: Delivery, isFromSource: boolean = false): Input {
    const { origin, row } = delivery;
    const raw = (): RawInput => ({ key: null, value: Buffer.from(toJson(row)) });
    const { source, recordId, arrival, receivedAtMs, load, fileName, line } = origin;
    const input: Input = {
      at: { source, recordId, arrival, receivedAtMs, load, fileName, line },
      raw,
      accepted: [],
      refused: [],
    };
    const shaper = isFromSource ? this.work.context.compiled.shapers[source] : undefined;
    const operation = delivery.mode === "withdraw" ? "delete" : origin.operation;
    const shaped = shaper === undefined ? delivery : outcomeOf(() => shaper.shape(delivery, operation, input.at));
    if (shaped instanceof BadInputError) {
      input.refused.push(refusalOf(input, shaped, undefined, undefined));
    } else if (shaped !== undefined) {
      this.classifyInto(input, shaped, undefined);
    }
    return input;
  }

  /** True if `reportColumns` must be awaited before `dispatch`. It rarely is, and an await per record is costly. */
  hasNewColumns(input: Input): boolean {
    return input.accepted.some((record) => this.columns.isNews(record));
  }

  async reportColumns(input: Input): Promise<void> {
    for (const record of input.accepted) {
      if (this.columns.isNews(record) && !(await this.columns.report(record))) {
        input.accepted.length = 0;
        input.refused.length = 0;
        input.refused.push(
          refusalOf(input, new BadInputError("too_many_columns", TOO_MANY_COLUMNS), undefined, undefined),
        );
      }
    }
  }

  /** `isRouted`: the input came through the route topic, so what touches every key has reached the others already. */
  dispatch(input: Input, isRouted: boolean = false, quarantinedAs?: string): void {
    for (const [index, classified] of input.accepted.entries()) {
      try {
        this.deliver(classified, isRouted, quarantinedAs);
      } catch (error) {
        throw error instanceof StopRuleError ? stopped(error, input, index === 0) : error;
      }
    }
    for (const refusal of input.refused) {
      this.processor.publisher.quarantine.refuse(refusal);
    }
  }

  private deliver(classified: Classified, isRouted: boolean, quarantinedAs: string | undefined): void {
    const { context, partition } = this.work;
    const { tasks } = context.manifest;
    if (classified.key === "") {
      for (let task = 0; task < tasks && !isRouted; task++) {
        if (task !== partition) {
          this.route(classified.delivery, task);
        }
      }
      this.processor.applyMarker(classified);
      return;
    }
    const task = taskOfKey(classified.key, tasks);
    if (task === partition) {
      this.processor.applyRecord(classified, quarantinedAs);
      return;
    }
    this.route(classified.delivery, task);
    if (quarantinedAs !== undefined) {
      this.processor.publisher.quarantine.retract(quarantinedAs);
    }
  }

  private route(delivery: Delivery, task: number): void {
    const { batch, context } = this.work;
    const message = encodeInbox({ type: "delivery", delivery }, context.control.schemas);
    batch.outbox.to(context.manifest.topics.route, task).add(null, message);
  }

  private classifyInto(input: Input, delivery: Delivery, part: number | undefined): void {
    const { classifier, shapes } = this.work.context.compiled;
    try {
      const classified = classifier.classify(delivery);
      if (classified !== undefined) {
        input.accepted.push(classified);
      }
    } catch (error) {
      if (!(error instanceof BadInputError)) {
        throw error;
      }
      if (!this.processor.isForgotten({ delivery, shape: shapes.of(delivery.row) })) {
        input.refused.push(refusalOf(input, error, part, classifier.keyIfKnown(delivery)));
      }
    }
  }
}

function refusalOf(
  { at, raw }: Input,
  error: BadInputError,
  part: number | undefined,
  key: string | undefined,
): Refusal {
  return { at, raw: raw(), part, key, finding: fatalFinding(error.code, error.message) };
}

/** If part of the message has been applied, the batch cannot be committed. */
function stopped(error: StopRuleError, { at }: Input, isUntouched: boolean): CupelError {
  const message = `Stopped at ${describeCoordinates(at)}. ${error.message}`;
  return isUntouched ? new HaltError(message) : new CupelError(message);
}
