import { stringify } from "yaml";
import { UsageError } from "../../../errors.js";
import type { Log } from "../../../log/log.js";
import type { Logger } from "../../../logger.js";
import type { Spec, VersionId, Written } from "../../catalog/entry.js";
import type { Ledger, LogLine, Version } from "../../catalog/ledger.js";
import { isOutdated, isSame, versionOf } from "../../catalog/select.js";
import { diffFiles, diffSettings } from "../../catalog/spec-diff.js";
import { Store } from "../../catalog/store.js";
import type { Catalog, CatalogEvent, CatalogVersion, VersionDetail } from "../api/catalog.js";
import type { LiveTopology } from "../live-topology.js";
import { effectOf, type TrialRequest } from "../trial/effect.js";

type Queue = "opened" | "requested";

export class CatalogView {
  /** A trial may hold much input in memory, so they take turns. A requested one may be long, and holds up no page. */
  private readonly lastTrials: Record<Queue, Promise<unknown>> = {
    opened: Promise.resolve(),
    requested: Promise.resolve(),
  };

  constructor(
    private readonly log: Log,
    private readonly live: LiveTopology,
    private readonly logger: Logger,
    private readonly takesRequests: boolean,
  ) {}

  /** Newest first. */
  async list(): Promise<Catalog> {
    const ledger = await this.readLedger();
    return {
      sequence: ledger.sequence,
      versions: ledger.versions.map((version) => describeVersion(ledger, version)).reverse(),
      log: ledger.log.map(describeEvent).reverse(),
    };
  }

  /** No result is kept, so none can outlive an erasure or a new row filter. */
  async version(subject: string, number: string, request?: TrialRequest): Promise<VersionDetail> {
    const ledger = await this.readLedger();
    const history = ledger.versions.filter((one) => subjectOf(one) === subject);
    const version = history.find((one) => String(one.version) === number);
    if (version === undefined) {
      const last = history.length === 0 ? "" : ` The last is ${history.length}.`;
      throw new UsageError(`The catalog has no version "${number}" of "${subject}".${last}`);
    }
    const before = specBefore(ledger, version);
    const events = ledger.log.filter((line) => isSame(line, version) && line.version === version.version);
    const { log, live, logger, takesRequests } = this;
    const review = { log, live, logger, takesRequests, ledger, version, request };
    const queue = request === undefined ? "opened" : "requested";
    return {
      sequence: ledger.sequence,
      version: describeVersion(ledger, version),
      settings: diffSettings(before, version.spec).map((change) => {
        return { setting: change.setting, before: yamlOf(change.before), after: yamlOf(change.after) };
      }),
      files: diffFiles(before, version.spec),
      effect: version.status === "staged" ? await this.inTurn(queue, () => effectOf(review)) : undefined,
      log: events.map(describeEvent).reverse(),
    };
  }

  private async readLedger(): Promise<Ledger> {
    return (await Store.open(this.log, this.live.current)).ledger;
  }

  private inTurn<Result>(queue: Queue, trial: () => Promise<Result>): Promise<Result> {
    const result = this.lastTrials[queue].then(trial);
    this.lastTrials[queue] = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}

function subjectOf({ kind, name }: VersionId): string {
  return `${kind} ${name}`;
}

function againstOf(ledger: Ledger, { kind, name, status, basedOn }: Version): number | undefined {
  return status === "staged" ? ledger.activeOf(kind, name)?.version : basedOn;
}

function specBefore(ledger: Ledger, version: Version): Spec | null {
  const against = againstOf(ledger, version);
  return against === undefined ? null : versionOf(ledger, { ...version, version: against }).spec;
}

function describeVersion(ledger: Ledger, one: Version): CatalogVersion {
  const { version, status, author, reason, createdAt, updatedAt, spec } = one;
  const before = specBefore(ledger, one);
  return {
    subject: subjectOf(one),
    version,
    status,
    author,
    reason,
    createdAt,
    updatedAt,
    isOutdated: status === "staged" && isOutdated(ledger, one),
    retires: spec === null,
    against: againstOf(ledger, one),
    changed: [
      ...diffSettings(before, spec).map(({ setting }) => setting),
      ...diffFiles(before, spec).map(({ file }) => file),
    ],
  };
}

function describeEvent(line: LogLine): CatalogEvent {
  const { at, action, version, by, reason } = line;
  return { at, action, subject: subjectOf(line), version, by, reason };
}

function yamlOf(value: Written | undefined): string | undefined {
  return value === undefined ? undefined : stringify(value, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}
