import { Sorter } from "../../engine/tables/sorter.js";
import { isKeyedByRow } from "../../flow/records/row-key.js";
import { MAX_SORT_MEMORY_BYTES } from "../../limits.js";
import { counted } from "../printers/counts.js";
import { allowForFiles, untilCaughtUp, untilDelivered } from "./catch-up.js";
import { ComparedColumns } from "./columns.js";
import type { Doubt } from "./doubts.js";
import { Gathering } from "./gathering.js";
import type { KeyFacts } from "./key-facts.js";
import type { Findings, Outcome } from "./outcome.js";
import { Positions } from "./positions.js";
import type { Reader } from "./reader.js";
import { isNewer, type Reading, type Repairs } from "./repair.js";
import type { Subject } from "./subject.js";
import { areEqual, type Sides, TableCheck } from "./table-check.js";
import type { Mark } from "./truth.js";

export interface ComparisonOptions {
  /** Columns to leave out. */
  readonly ignore: readonly string[];
  /** How long a quiet feed is given to deliver. */
  readonly waitMs: number;
}

/** How often a key that differs is checked again while it keeps changing. */
const MAX_RECHECKS = 3;

/** One look at the keys that are suspect. */
interface Recheck extends Reading {
  readonly isLast: boolean;
}

/**
 * Compares a flow's silver tables with its source. The first look takes every key, and trusts only equality. A key that
 * differs is read from the source again, and judged once the flow has caught up with that reading.
 */
export class Comparison {
  private readonly checks: readonly TableCheck[];
  private readonly positions: Positions;
  private readonly isLive: boolean;
  private suspects = new Sorter(MAX_SORT_MEMORY_BYTES);
  private suspectCount = 0;
  private recheckedCount = 0;
  private erasedCount = 0;
  private isCaughtUp = true;

  constructor(
    private readonly subject: Subject,
    private readonly readers: readonly Reader[],
    private readonly options: ComparisonOptions,
    private readonly findings: Findings,
    private readonly repairs?: Repairs,
  ) {
    this.checks = subject.flow.silver.map(
      (_, index) => new TableCheck(subject, index, readers[0]?.path.tablesBefore ?? []),
    );
    this.positions = new Positions(subject, readers);
    this.isLive = readers.some(({ table }) => table.isLive);
  }

  /** Reports the differences, and gives an outcome for each table. */
  async run(against: string): Promise<Outcome[]> {
    try {
      await this.lookAtAll();
      this.recheckedCount = this.suspectCount;
      for (let round = 1; this.suspectCount > 0; round++) {
        await this.lookAgain(round);
      }
    } finally {
      await this.suspects.close();
    }
    return this.checks.map((check, index) => this.outcomeOf(check, index, against));
  }

  private async lookAtAll(): Promise<void> {
    const gathering = new Gathering(this.subject, undefined);
    try {
      await this.positions.markSource();
      await this.readAll(this.readers, gathering, this.columns());
      await this.positions.markSource();
      await this.judge(gathering, undefined);
    } finally {
      await gathering.close();
    }
  }

  /** What the flow had published before the source is read is older than the source's rows. The rest may be newer. */
  private async lookAgain(round: number): Promise<void> {
    const startedAtMs = Date.now();
    // An erasure that comes after this stops the repair itself.
    await this.subject.cluster.control.refresh();
    await this.repairs?.noteMarkers();
    const gathering = new Gathering(this.subject, await this.positions.markFlow());
    const { suspects, isLive } = this;
    this.suspects = new Sorter(MAX_SORT_MEMORY_BYTES);
    this.suspectCount = 0;
    try {
      const columns = this.columns();
      const incomparable = this.incomparableCount();
      const timeMs = Math.min(...(await this.positions.markSource()).map(({ time }) => time.epochMillis));
      await this.readSuspects(suspects, gathering, columns);
      this.isCaughtUp = await this.catchUp(await this.positions.markSource(), round);
      const { inRecords: omissions, lacksEmptyText } = columns;
      const recheck = { timeMs, startedAtMs, isLive, omissions, lacksEmptyText, isLast: round >= MAX_RECHECKS };
      // After a value that cannot be compared, the two sides have not left out the same columns.
      await this.judge(gathering, this.incomparableCount() === incomparable ? recheck : undefined);
    } finally {
      await Promise.all([gathering.close(), suspects.close()]);
    }
  }

  private async readAll(readers: readonly Reader[], gathering: Gathering, columns: ComparedColumns): Promise<void> {
    for (const reader of readers) {
      for await (const rows of reader.all()) {
        await gathering.addSourceRows(rows, columns.spellers);
      }
    }
  }

  private async readSuspects(suspects: Sorter, gathering: Gathering, columns: ComparedColumns): Promise<void> {
    const asking = this.readers.filter((reader) => reader.canLookUp);
    for await (const entries of suspects.sorted()) {
      const keys = entries.map(([key]) => key);
      await gathering.addSuspects(keys);
      for (const reader of asking) {
        for await (const rows of reader.lookUp(keys)) {
          await gathering.addSourceRows(rows, columns.spellers);
        }
      }
    }
    const others = this.readers.filter((reader) => !asking.includes(reader));
    await this.readAll(others, gathering, columns);
  }

  private async catchUp(marks: readonly Mark[], round: number): Promise<boolean> {
    const { waitMs } = this.options;
    let isCaughtUp = true;
    for (const [index, { path, feed, table }] of this.readers.entries()) {
      const first = path.chain[0]?.subject ?? path.subject;
      if (table.isLive) {
        isCaughtUp &&= await untilDelivered(first, feed, table, marks[index] as Mark, waitMs);
      } else if (round === 1) {
        await allowForFiles(first, waitMs);
      }
      for (const { subject } of path.chain) {
        isCaughtUp &&= await untilCaughtUp(subject);
      }
    }
    return isCaughtUp;
  }

  /** Without a `recheck`, every key that differs is a suspect. */
  private async judge(gathering: Gathering, recheck: Recheck | undefined): Promise<void> {
    await this.positions.markFlow();
    await this.subject.cluster.control.refresh();
    const { spellers } = this.columns();
    await gathering.addTables(spellers);
    for (const [index, check] of this.checks.entries()) {
      check.noteFilled(spellers[index]?.filled ?? []);
    }
    for await (const chunk of gathering.keys()) {
      const suspects: string[] = [];
      for (const facts of chunk) {
        const sides = this.checks.map((check) => check.sidesOf(facts));
        if (sides.every(areEqual)) {
          this.checks.forEach((check, index) => {
            check.count(sides[index] as Sides);
          });
        } else if (recheck === undefined || (isMoving(facts, recheck) && !recheck.isLast)) {
          suspects.push(facts.key);
        } else {
          await this.conclude(facts, sides, recheck);
        }
      }
      this.suspectCount += suspects.length;
      await this.suspects.add(suspects.map((key) => [key, ""]));
    }
  }

  /** For a key that still differs. */
  private async conclude(facts: KeyFacts, sides: readonly Sides[], reading: Reading): Promise<void> {
    if (isErased(facts)) {
      this.erasedCount++;
      return;
    }
    const doubt = this.doubtAbout(facts, reading);
    const differences = this.checks.flatMap((check, index) => check.judge(facts, sides[index] as Sides, doubt) ?? []);
    for (const difference of differences) {
      await this.findings.difference(difference);
    }
    if (differences.some(({ quarantined }) => quarantined === undefined)) {
      await this.repairs?.add(facts, reading);
    } else if (differences.length > 0) {
      this.repairs?.decline("quarantine holds the record back, and `cupel requeue` feeds it in after a fix");
    }
  }

  private doubtAbout(facts: KeyFacts, reading: Reading): Doubt | undefined {
    if (this.isLive && !this.isCaughtUp) {
      return "behind";
    }
    if (isMoving(facts, reading)) {
      return "moving";
    }
    if (isKeyedByRow(this.subject.flow) && reading.omissions.size > 0) {
      return "partial";
    }
    if (facts.sourceRows.length > 0) {
      return undefined;
    }
    if (this.readers.some(({ refused }) => refused.size > 0)) {
      return "unread";
    }
    return this.readers.some(({ path }) => path.chain.some((step) => step.hasUnknownSkips)) ? "skipped" : undefined;
  }

  private columns(): ComparedColumns {
    return new ComparedColumns(this.subject, this.readers, this.options.ignore);
  }

  private incomparableCount(): number {
    return this.readers.reduce((sum, { table }) => sum + table.incomparable.size, 0);
  }

  private outcomeOf(check: TableCheck, index: number, against: string): Outcome {
    const { readers, erasedCount } = this;
    const own = check.outcome();
    const columns = this.columns();
    const ofColumns = columns.sentencesOn(index, check.filled);
    const refusals = readers.flatMap(({ refused }) => [...refused]);
    const unread = refusals.map(
      ([code, rows]) =>
        `Quarantine would take ${counted(rows, "row")} of the source, as ${code}, before this flow knows the key.`,
    );
    const notes = [
      erasedCount > 0 && `Left out: ${counted(erasedCount, "key")} that \`cupel forget\` has erased.`,
      !this.isLive && !this.isCaughtUp && "The flow has input that it has not read yet.",
      columns.lacksEmptyText && "Empty text counts as null, as CSV may not tell them apart.",
    ];
    return {
      table: check.name,
      against,
      rows: own.rows,
      notVerified: [...ofColumns.notVerified, ...unread, ...own.notVerified],
      notes: [...ofColumns.notes, ...own.notes, ...notes.filter((note) => note !== false)],
      evidence: {
        "Rows read from the source": readers.reduce((sum, { rowCount }) => sum + rowCount, 0),
        ...own.evidence,
        "Keys checked again": this.recheckedCount,
        ...this.positions.evidenceFor(this.subject.flow.silver[index]?.topic ?? ""),
      },
    };
  }
}

/** A forgotten key is missing on purpose, unless the feed has brought it back. An erasure upstream arrives as a delete. */
function isErased({ sourceRows, latest, alive }: KeyFacts): boolean {
  const erased = sourceRows[0]?.detail?.erased;
  return erased !== undefined && (erased === "upstream" ? alive : latest) === undefined;
}

/** A replica can be read at a time before a change that the flow had already. */
function isMoving({ hasMoved, latest }: KeyFacts, reading: Reading): boolean {
  return hasMoved || (reading.isLive && latest !== undefined && isNewer(latest.origin, reading));
}
