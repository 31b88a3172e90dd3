import type { Classified } from "../../flow/records/classifier.js";
import type { Nodes } from "../state/nodes.js";

/** A record on its way through the stages. */
export interface Job {
  readonly classified: Classified;
  /** The key of its row in quarantine, if it is fed back from there. */
  readonly quarantinedAs: string | undefined;
}

interface Group {
  readonly jobs: readonly Job[];
  readonly reading: Promise<void> | undefined;
}

/** Taking a group of records through each stage is quicker than taking each record through all stages. */
const GROUP_SIZE = 64;
/** With fewer cold reads in a group, reading ahead costs more than it saves. */
const COLD_GROUP_READS = 8;
/** The store answers between turns of the event loop, first with the heads and then with their frames. */
const GROUPS_AHEAD = 4;

/** Hands on records in order and in groups. While their keys miss the cache, they wait for other threads to read them. */
export class JobQueue {
  private filling: Job[] = [];
  private readonly waiting: Group[] = [];
  private isCold = false;

  constructor(
    private readonly nodes: Pick<Nodes, "coldReads" | "readAhead">,
    private readonly apply: (jobs: readonly Job[]) => void,
  ) {}

  add(job: Job): void {
    if (this.filling.push(job) < GROUP_SIZE) {
      return;
    }
    const keys = this.isCold ? this.filling.map(({ classified }) => classified.key) : undefined;
    this.closeGroup(keys && this.nodes.readAhead(keys));
    this.applyAllBut(this.isCold ? GROUPS_AHEAD : 0);
  }

  untilRead(): Promise<unknown> {
    return Promise.all(this.waiting.map(({ reading }) => reading));
  }

  drain(): void {
    if (this.filling.length > 0) {
      this.closeGroup(undefined);
    }
    this.applyAllBut(0);
  }

  private closeGroup(reading: Promise<void> | undefined): void {
    this.waiting.push({ jobs: this.filling, reading });
    this.filling = [];
  }

  private applyAllBut(count: number): void {
    while (this.waiting.length > count) {
      const { jobs } = this.waiting.shift() as Group;
      const coldReadsBefore = this.nodes.coldReads;
      this.apply(jobs);
      if (jobs.length === GROUP_SIZE) {
        this.isCold = this.nodes.coldReads - coldReadsBefore >= COLD_GROUP_READS;
      }
    }
  }
}
