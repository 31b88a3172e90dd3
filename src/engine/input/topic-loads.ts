import { BadInputError, outcomeOf } from "../../errors.js";
import type { Coordinates } from "../../flow/records/delivery.js";
import { millisToText } from "../../flow/records/times.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import { arrivalAtEndOf, loadPlace, type Place } from "../../history/places.js";
import type { Message } from "../../log/log.js";
import { loadEndId, partitionNamed, positionName } from "../../sources/addresses.js";
import type { Change } from "../../sources/change.js";
import { type Expression, parseExpression, SqlError } from "../../sql/expression.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { UNKNOWN_SCHEMA } from "../../values/schema.js";
import { column, isRow, type Row } from "../../values/value.js";
import { LOAD_PREFIX } from "../state/keys.js";
import type { Intake } from "../task/intake.js";
import type { Work } from "../task/work.js";
import { dateOfLoad, loadIdOf } from "./load-names.js";
import { endLoad, endMatters, hidesKey, warnIncomplete } from "./loads.js";

type Outcome = readonly Change[] | BadInputError;

interface LoadState {
  readonly id: string;
  readonly place: Place;
  readonly timeMs: number;
  rows: number;
  hasUnreadableKey: boolean;
  /** The partitions that have carried its marker. */
  readonly endedIn: number[];
  expectedRows: number | undefined;
  hasEnded: boolean;
}

const MAX_OPEN_LOADS = 100;

/** The loads of one source topic. A single task reads all its partitions, so that loads have one order and one count. */
export class TopicLoads {
  private readonly settings: FlowSource;
  private readonly endsWhen: Expression | undefined;

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
    private readonly source: number,
  ) {
    this.settings = work.context.compiled.flow.sources[source] as FlowSource;
    this.endsWhen = this.settings.load_end && parseExpression(this.settings.load_end.when);
  }

  take(at: Coordinates, partition: number, message: Message, outcome: Outcome): void {
    const { intake } = this;
    const row = outcome instanceof BadInputError ? plainRow(message) : outcome[0]?.row;
    const load = outcomeOf(() => this.loadOf(at, message, row));
    const isMarker = row !== undefined && this.isMarker(row, at);
    if (load instanceof BadInputError) {
      const carriesNothing = !(outcome instanceof BadInputError) && outcome.length === 0;
      if (!carriesNothing) {
        intake.dispatch(intake.examine(at, outcome instanceof BadInputError ? outcome : load, () => message));
        this.blameLoadIn(partition);
      }
      return;
    }
    if (isMarker) {
      this.noteMarker(load, partition, row);
    } else {
      const receivedAtMs = this.settings.dated_names ? load.timeMs : at.receivedAtMs;
      const inLoad = { ...at, receivedAtMs, load: { id: load.id, place: load.place }, line: load.rows + 1 };
      const input = intake.examine(inLoad, outcome, () => message);
      intake.dispatch(input);
      // The sender counts the rows that the flow's settings skip, too.
      load.rows += outcome instanceof BadInputError ? 1 : outcome.length;
      load.hasUnreadableKey ||= hidesKey(input);
    }
    this.enter(load, partition);
    this.endIfComplete(load, at);
    this.work.state.putJson(this.stateKey(load.id), load);
  }

  /** Says which loads are still waiting for their end. */
  warnOfOpenLoads(): void {
    for (const name of this.work.checkpoint.openLoads.filter((open) => open.startsWith(`${this.source} `))) {
      warnIncomplete(this.work, name.slice(name.indexOf(" ") + 1), "its end has not arrived");
    }
  }

  private loadOf(at: Coordinates, message: Message, row: Row | undefined): LoadState {
    const id = loadIdOf(this.settings, row, (name) => message.header(name)?.toString() ?? null);
    const known = this.work.state.getJson<LoadState>(this.stateKey(id));
    if (known !== undefined) {
      return known;
    }
    const date = dateOfLoad(this.settings, id);
    const timeMs = date?.epochMillis ?? at.receivedAtMs;
    const place = loadPlace(date?.epochMillis ?? this.highestTimestampMs(at), at.arrival);
    return {
      id,
      place,
      timeMs,
      rows: 0,
      hasUnreadableKey: false,
      endedIn: [],
      expectedRows: undefined,
      hasEnded: false,
    };
  }

  private highestTimestampMs({ receivedAtMs }: Coordinates): number {
    const { positions } = this.work.checkpoint;
    const ofSource = Object.entries(positions).filter(([name]) => partitionNamed(name).source === this.source);
    return Math.max(receivedAtMs, ...ofSource.map(([, position]) => position.highestTimestampMs));
  }

  private isMarker(row: Row, at: Coordinates): boolean {
    try {
      return this.endsWhen?.bind(UNKNOWN_SCHEMA)(row, { receivedAt: millisToText(at.receivedAtMs) }) === true;
    } catch (error) {
      if (!(error instanceof SqlError)) {
        throw error;
      }
      this.work.context.compiled.warnOnce(
        `load_end.when fails on some messages, which count as rows: ${error.errorClass}.`,
      );
      return false;
    }
  }

  private noteMarker(load: LoadState, partition: number, row: Row): void {
    const countColumn = this.settings.load_end?.count;
    const count = countColumn === undefined ? null : column(row, countColumn);
    const countText = typeof count === "string" ? count.trim() : toJson(count);
    if (/^\d+(\.0*)?$/.test(countText)) {
      load.expectedRows = Number(countText);
    } else if (count !== null) {
      this.work.context.compiled.warnOnce(
        "load_end.count is no number of rows in some markers. Such a load ends once every partition has carried its marker.",
      );
    }
    if (!load.endedIn.includes(partition)) {
      load.endedIn.push(partition);
    }
  }

  private enter(load: LoadState, partition: number): void {
    const { checkpoint } = this.work;
    const name = positionName(this.source, partition);
    load.hasUnreadableKey ||= checkpoint.partitionLoads[name] === null;
    checkpoint.partitionLoads[name] = load.id;
    const openName = `${this.source} ${load.id}`;
    if (!load.hasEnded && endMatters(this.work, this.source) && !checkpoint.openLoads.includes(openName)) {
      checkpoint.openLoads = [...checkpoint.openLoads, openName].slice(-MAX_OPEN_LOADS);
    }
  }

  /** A message that names no load belongs to the one that its partition is in, or else to the next. */
  private blameLoadIn(partition: number): void {
    const { checkpoint, state } = this.work;
    const name = positionName(this.source, partition);
    const id = checkpoint.partitionLoads[name];
    const load = id === undefined || id === null ? undefined : state.getJson<LoadState>(this.stateKey(id));
    if (load === undefined || load.hasEnded || (load.endedIn.includes(partition) && load.expectedRows === undefined)) {
      checkpoint.partitionLoads[name] = null;
    } else {
      state.putJson(this.stateKey(load.id), { ...load, hasUnreadableKey: true });
    }
  }

  private endIfComplete(load: LoadState, at: Coordinates): void {
    const { checkpoint, context } = this.work;
    const { id, place, rows, expectedRows } = load;
    const partitions = context.partitionCount(this.settings.topic ?? "");
    const isComplete = expectedRows === undefined ? load.endedIn.length >= partitions : rows >= expectedRows;
    if (load.hasEnded || !isComplete) {
      return;
    }
    load.hasEnded = true;
    checkpoint.openLoads = checkpoint.openLoads.filter((name) => name !== `${this.source} ${id}`);
    const endAt = {
      ...at,
      recordId: loadEndId(at.recordId),
      arrival: arrivalAtEndOf(at.arrival),
      receivedAtMs: load.timeMs,
      load: { id, place },
    };
    const flaw = load.hasUnreadableKey ? "one of its messages is too large, or its key cannot be read" : undefined;
    endLoad(this.work, this.intake, { at: endAt, name: id, rows, flaw });
  }

  private stateKey(id: string): string {
    return `${LOAD_PREFIX}${this.source} ${id}`;
  }
}

/** A marker need not have the envelope of the rows. */
function plainRow({ value }: Message): Row | undefined {
  const parsed = value === null || value.length > 65_536 ? undefined : outcomeOf(() => parseJson(value.toString()));
  return isRow(parsed) ? parsed : undefined;
}
