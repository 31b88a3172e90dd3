import { join } from "node:path";
import { CupelError } from "../../errors.js";
import type { Contents, Partition } from "../embedded/contents.js";
import { EmbeddedLog } from "../embedded/embedded-log.js";
import type { Storage } from "../embedded/storage.js";
import type { Fetched, FetchOptions, GroupMember, Membership, Position, Producer } from "../log.js";
import { explained } from "./faults.js";
import { JOURNAL_FILE, SEGMENTS_FOLDER } from "./file-storage.js";
import { JournalFollower } from "./journal-follower.js";
import { readMembers } from "./members-file.js";
import { Segments } from "./segments.js";

const POLL_MS = 50;

/** Sees what another process has committed. It creates and locks nothing, and is empty until there is a log. */
export class ReadOnlyLog extends EmbeddedLog {
  private readonly journal: JournalFollower;
  private fetches: number = 0;
  private timer: NodeJS.Timeout | undefined;
  private wokenAt: { contents: Contents; soundBytes: number } | undefined;

  constructor(private readonly folder: string) {
    const journal = new JournalFollower(join(folder, JOURNAL_FILE));
    super(readOnlyStorage(folder, journal), {});
    this.journal = journal;
  }

  /** All waiting fetches share one timer, and none runs without them. */
  override async fetch(positions: readonly Position[], options: FetchOptions): Promise<Fetched[]> {
    this.fetches++;
    this.timer ??= setInterval(() => this.poll(), POLL_MS);
    try {
      return await super.fetch(positions, options);
    } finally {
      if (--this.fetches === 0) {
        clearInterval(this.timer);
        this.timer = undefined;
      }
    }
  }

  override async describeGroup(group: string): Promise<GroupMember[]> {
    return readMembers(this.folder, group);
  }

  override openProducer(): Promise<Producer> {
    return refuse();
  }

  override joinGroup(): Promise<Membership> {
    return refuse();
  }

  private poll(): void {
    try {
      this.journal.refresh();
    } catch {
      // Woken, each fetch meets the fault itself and reports it.
      this.wokenAt = undefined;
    }
    const { contents, soundBytes } = this.journal;
    if (this.wokenAt?.contents !== contents || this.wokenAt.soundBytes !== soundBytes) {
      this.wokenAt = { contents, soundBytes };
      this.fetcher.waiters.wakeAll();
    }
  }
}

async function refuse(): Promise<never> {
  throw new CupelError("The local log was opened for reading only. Open it with write access.");
}

function readOnlyStorage(folder: string, journal: JournalFollower): Storage {
  const segments = new Segments(join(folder, SEGMENTS_FOLDER));
  return {
    contents(): Contents {
      try {
        journal.refresh();
      } catch (error) {
        throw explained(error, folder);
      }
      return journal.contents;
    },
    read: (partition: Partition, offset: number, maxBytes: number): Buffer =>
      segments.read(partition, offset, maxBytes),
    write: refuse,
    rewrite: refuse,
    pause: refuse,
    close: async (): Promise<void> => journal.close(),
  };
}
