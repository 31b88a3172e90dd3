import { UsageError } from "../../errors.js";
import type { TopologyOptions } from "../../flow/topology/load.js";
import type { Topology } from "../../flow/topology/plan.js";
import { MAX_CATALOG_REASON_LENGTH } from "../../limits.js";
import type { Log } from "../../log/log.js";
import { openLog } from "../../log/open.js";
import { type Logger, silentLogger } from "../../logger.js";
import type { RunWithSinks } from "../../sinks/run.js";
import type { RunOptions } from "../library/run.js";
import { liveTopology } from "./assemble.js";
import { type Definition, readDefinition } from "./definition.js";
import { type DerivedSpecs, specsOf } from "./derived.js";
import type { DiffOptions, VersionDiff } from "./diff.js";
import type { Action, Draft, Item } from "./entry.js";
import type { Ledger, Version } from "./ledger.js";
import { type CatalogContents, readCatalog } from "./read.js";
import { chooseEarlier, requireFormerlyActive, requireReviewable, requireRunnable, requireUpToDate } from "./review.js";
import { chooseActive, chooseStaged, labelOf, versionOf } from "./select.js";
import { Store } from "./store.js";

export interface CatalogOptions extends Omit<TopologyOptions, "offline" | "inspect"> {
  /** By default nothing is logged. */
  readonly logger?: Logger | undefined;
}

export interface CatalogRequest {
  /** Who is acting. Nothing checks this. */
  readonly by: string;
  /** Only an approval may go without. */
  readonly reason?: string | undefined;
  /** Such as `customers`, `customers@3` or `step:monthly`. By default all that the action applies to. */
  readonly names?: readonly string[] | undefined;
}

/** The versions of a topology's flows and steps in one environment. Actions give the versions that they changed. */
export class Catalog {
  private constructor(
    private readonly definition: Definition,
    private readonly log: Log,
    private readonly logger: Logger,
  ) {}

  /** The file says where the catalog is, and holds what is proposed. */
  static async open(file: string, { logger = silentLogger, ...options }: CatalogOptions = {}): Promise<Catalog> {
    const definition = await readDefinition(file, options);
    return new Catalog(definition, await openLog(definition.frame, { access: "read", logger }), logger);
  }

  read(): Promise<CatalogContents> {
    return readCatalog(this.log, this.definition.frame);
  }

  /** Validates and tests the file as it is now, and stages what has changed. */
  async propose(request: CatalogRequest): Promise<Version[]> {
    const { draftProposal } = await import("./stage.js");
    return this.stage("propose", request, (definition, ledger) =>
      draftProposal(definition, ledger, request.names ?? []),
    );
  }

  /** Stages here what is active in another environment. */
  async promote(from: string, request: CatalogRequest): Promise<Version[]> {
    const { file, options } = this.definition;
    if (from === options.env) {
      throw new UsageError("A version is promoted from one environment to another. Name the target with --env.");
    }
    const { draftPromotion } = await import("./stage.js");
    const source = await Catalog.open(file, { ...options, env: from, logger: this.logger });
    const { ledger: sourceLedger } = await source.store().finally(() => source.close());
    const versions = chooseActive(sourceLedger, request.names ?? [], options.group);
    if (versions.length === 0) {
      throw new UsageError(`Nothing is active in ${from}. Approve a version there first.`);
    }
    return this.stage("promote", request, (target, ledger) =>
      draftPromotion(source.definition, target, ledger, versions),
    );
  }

  async diff(names: readonly string[] = [], options: DiffOptions = {}): Promise<VersionDiff[]> {
    const { diffVersions } = await import("./diff.js");
    const { ledger } = await this.store();
    const versions = chooseStaged(ledger, names, this.definition.options.group);
    return diffVersions(this.definition, ledger, versions, options, this.logger);
  }

  approve(request: CatalogRequest): Promise<Version[]> {
    return this.review("approve", request, async (ledger, versions) => {
      for (const version of versions) {
        requireReviewable(this.definition, ledger, version, request.by.trim());
        requireUpToDate(ledger, version);
      }
      await requireRunnable(this.definition, this.log, ledger, versions);
    });
  }

  reject(request: CatalogRequest): Promise<Version[]> {
    return this.review("reject", request, async (ledger, versions) => {
      for (const version of versions) {
        requireReviewable(this.definition, ledger, version, request.by.trim());
      }
    });
  }

  rollback(request: CatalogRequest): Promise<Version[]> {
    return this.review("rollback", request, async (ledger, versions) => {
      versions.forEach(requireFormerlyActive);
      await requireRunnable(this.definition, this.log, ledger, versions);
    });
  }

  /** The active versions. Those named as `NAME@VERSION` take their place, as for the replay that one needs. */
  async topology(instead: readonly string[] = []): Promise<Topology> {
    const { ledger } = await this.store();
    const versions = instead.length === 0 ? [] : chooseActive(ledger, instead, undefined);
    for (const version of versions) {
      if (version.status === "rejected") {
        throw new UsageError(`${labelOf(version)} was rejected, so it can never go live.`);
      }
      if (version.status === "staged") {
        requireUpToDate(ledger, version);
      }
    }
    return liveTopology(this.definition, ledger, versions);
  }

  /** The bronze and silver specs that follow from `FLOW` or `FLOW@VERSION`. Undefined for a step or a retirement. */
  async derivedSpecs(name: string): Promise<DerivedSpecs | undefined> {
    const { ledger } = await this.store();
    const [version] = chooseActive(ledger, [name], undefined);
    return version && specsOf(this.definition, ledger, version);
  }

  /** Runs the active versions, and follows approvals and rollbacks until it is stopped. */
  async run({ once, metrics }: Omit<RunOptions, "logger"> = {}): Promise<RunWithSinks> {
    const { Follower } = await import("./follow.js");
    return Follower.start(this.definition, { logger: this.logger, once, metrics });
  }

  close(): Promise<void> {
    return this.log.close();
  }

  private store(): Promise<Store> {
    return Store.open(this.log, this.definition.frame);
  }

  private async stage(
    action: Action,
    request: CatalogRequest,
    draft: (definition: Definition, ledger: Ledger) => Promise<Draft[]>,
  ): Promise<Version[]> {
    const signature = signatureOf(action, request);
    const { newItems } = await import("./stage.js");
    const store = await this.store();
    const drafts = await draft(await readDefinition(this.definition.file, this.definition.options), store.ledger);
    const { items } = await store.record((ledger) => ({ ...signature, items: newItems(ledger, drafts) }));
    return items.map((item) => versionOf(store.ledger, item));
  }

  private async review(
    action: Action,
    request: CatalogRequest,
    check: (ledger: Ledger, versions: readonly Version[]) => Promise<void>,
  ): Promise<Version[]> {
    const signature = signatureOf(action, request);
    const { names = [] } = request;
    const store = await this.store();
    // Chosen once: after a lost race the same names could mean versions that the person has never seen.
    const chosen =
      action === "rollback"
        ? chooseEarlier(store.ledger, names)
        : chooseStaged(store.ledger, names, this.definition.options.group);
    if (chosen.length === 0) {
      throw new UsageError("No version is waiting for review. `cupel catalog show` lists them all.");
    }
    const items = chosen.map(({ kind, name, version }): Item => ({ kind, name, version }));
    const versionsIn = (ledger: Ledger): Version[] => items.map((item) => versionOf(ledger, item));
    await store.record(async (ledger) => {
      await check(ledger, versionsIn(ledger));
      return { ...signature, items };
    });
    return versionsIn(store.ledger);
  }
}

function signatureOf(action: Action, request: CatalogRequest): { action: Action; by: string; reason: string } {
  const [by, reason] = [request.by.trim(), request.reason?.trim() ?? ""];
  if (by === "") {
    throw new UsageError("Say who you are with --by.");
  }
  if (reason === "" && action !== "approve") {
    throw new UsageError("Say why with --reason.");
  }
  if (Math.max(by.length, reason.length) > MAX_CATALOG_REASON_LENGTH) {
    throw new UsageError(`A name or reason may have up to ${MAX_CATALOG_REASON_LENGTH} characters. Shorten it.`);
  }
  return { action, by, reason };
}
