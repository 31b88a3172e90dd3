import type { Action, Entry, Item, Kind, Spec, VersionId } from "./entry.js";

export type Status = "staged" | "active" | "inactive" | "rejected";

export interface Version extends VersionId {
  readonly status: Status;
  readonly author: string;
  readonly reason: string;
  /** ISO times. The second is that of the last change of status. */
  readonly createdAt: string;
  readonly updatedAt: string;
  /** The version that was active when this one was staged. */
  readonly basedOn: number | undefined;
  readonly origin: string | undefined;
  /** Null for a version that retires the flow or step. */
  readonly spec: Spec | null;
}

export interface LogLine extends VersionId {
  readonly action: Action;
  readonly at: string;
  readonly by: string;
  readonly reason: string;
}

/** The versions and their log, as they follow from the entries. */
export class Ledger {
  readonly log: LogLine[] = [];
  private readonly histories = new Map<string, Version[]>();
  private readonly entryIds = new Set<string>();

  /** The number of the last entry that took effect. */
  get sequence(): number {
    return this.entryIds.size;
  }

  /** By flow or step, in the order of their first versions. */
  get versions(): Version[] {
    return [...this.histories.values()].flat();
  }

  get active(): Version[] {
    return this.versions.filter(({ status }) => status === "active");
  }

  historyOf(kind: Kind, name: string): readonly Version[] {
    return this.histories.get(`${kind} ${name}`) ?? [];
  }

  activeOf(kind: Kind, name: string): Version | undefined {
    return this.historyOf(kind, name).find(({ status }) => status === "active");
  }

  hasTakenEffect(entryId: string): boolean {
    return this.entryIds.has(entryId);
  }

  /** An entry whose writer had not seen the one before it was decided on old facts, and has no effect. */
  apply(entry: Entry): void {
    if (entry.sequence !== this.sequence + 1) {
      return;
    }
    this.entryIds.add(entry.id);
    const { action, at, by, reason } = entry;
    for (const item of entry.items) {
      const { kind, name, version } = item;
      this.histories.set(`${kind} ${name}`, this.historyAfter(entry, item));
      this.log.push({ kind, name, version, action, at, by, reason });
    }
  }

  private historyAfter({ action, at, by, reason }: Entry, item: Item): Version[] {
    const { kind, name, version, spec = null, origin } = item;
    const history = this.historyOf(kind, name);
    if (action === "propose" || action === "promote") {
      const basedOn = this.activeOf(kind, name)?.version;
      const facts = { author: by, reason, createdAt: at, updatedAt: at, basedOn, origin };
      return [...history, { kind, name, version, status: "staged", ...facts, spec }];
    }
    return history.map((one): Version => {
      if (one.version === version) {
        return { ...one, status: action === "reject" ? "rejected" : "active", updatedAt: at };
      }
      return one.status === "active" && action !== "reject" ? { ...one, status: "inactive", updatedAt: at } : one;
    });
  }
}
