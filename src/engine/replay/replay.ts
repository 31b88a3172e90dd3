import { CupelError, UsageError } from "../../errors.js";
import { Renames } from "../../flow/renames.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import { named } from "../../flow/topology/problems.js";
import { Control, type ControlEntry } from "../control/control.js";
import { decodingOf, type Manifest } from "../control/manifest.js";
import { type FlowCounts, noCounts } from "../counts.js";
import { type Cluster, draftManifest, requireManifest } from "../deploy.js";
import { asEditions, settingsOf } from "../editions.js";
import { copyErasures, defaultReplayName } from "../erasures.js";
import { misfits } from "../fingerprint.js";
import { fence, holding, propose, readersOf, requireHold } from "../holds.js";
import { carryOutErasures } from "../operations/forget.js";
import { clusterOf, isRunning, type OperationOptions } from "../operations/settle.js";
import { deployedFlow, scratchName, tableTopics, topicSpecs, topicsOf, withTopicsUnder } from "../topics.js";
import { requireEncodable } from "./encodable.js";
import { addsProtection, afterProtecting, requireProtectable } from "./protection-guards.js";
import { type Original, type ReplayStart, rebuild } from "./rebuild.js";
import { remadeTopicsOf } from "./remade-topics.js";
import { publishDifference } from "./swap.js";

export interface ReplayPlace {
  /** Rewrites the live topics. Otherwise the flow is built beside them. */
  readonly inPlace?: boolean | undefined;
  /** Beside: the name to build under. By default the topology's, with `-replay`. */
  readonly as?: string | undefined;
  /** Beside: allows an earlier replay under that name to be replaced. */
  readonly overwrite?: boolean | undefined;
}

type ReplayOptions = OperationOptions & ReplayPlace & { readonly from: ReplayStart };

export interface ReplayResult {
  /** The `--name` under which the tables are now. */
  readonly name: string;
  readonly counts: FlowCounts;
}

/** Rebuilds one flow under today's settings. */
export async function replay(topology: Topology, flowName: string, options: ReplayOptions): Promise<ReplayResult> {
  const cluster = await clusterOf(options.log, topology, options.logger);
  const planned = named(cluster.topology.flows, flowName, "flow");
  const needsOriginal = options.inPlace === true || options.from.kind === "bronze";
  const manifest = needsOriginal ? requireManifest(cluster.control, planned) : cluster.control.manifestOf(flowName);
  // Bronze holds rows as they were decoded then, and the messages that follow must match them.
  const keepsDecoding = options.from.kind === "bronze" && manifest !== undefined;
  const flow = keepsDecoding ? { ...planned, decoding: decodingOf(manifest) } : planned;
  requireProtectable({ cluster, flow, manifest }, options.from);
  warnOfWiderKey({ cluster, flow, manifest });
  if (options.inPlace && manifest !== undefined) {
    const counts = await replayInPlace({ cluster, flow, manifest }, options);
    // Those that were made meanwhile.
    await carryOutErasures(cluster, flow, options.state);
    return { name: topology.name, counts };
  }
  const name = options.as ?? defaultReplayName(topology.name);
  return { name, counts: await replayBeside({ cluster, flow, manifest }, name, options) };
}

async function replayBeside(original: Original, name: string, options: ReplayOptions): Promise<FlowCounts> {
  const { log, logger, topology } = original.cluster;
  if (name === topology.name || !/^[\w-]{1,100}$/.test(name)) {
    throw new UsageError("A replay beside needs a name of its own, made of letters, digits, _ and -.");
  }
  const flow = withTopicsUnder(name, original.flow);
  const control = await Control.create(log, name);
  const earlier = control.manifestOf(flow.name);
  if (earlier !== undefined && !(options.overwrite && earlier.isReplay)) {
    const remedy = earlier.isReplay ? "Add --yes to replace it, or choose" : "Choose";
    throw new UsageError(`The flow ${flow.name} exists under the name ${name}. ${remedy} another name with --as.`);
  }
  await requireStopped(original.cluster, name, flow);
  const tasks = flow.partitions ?? original.manifest?.tasks ?? 1;
  const version = control.nextVersionOf(flow.name);
  const manifest: Manifest = {
    ...draftManifest(name, flow, tasks, 1),
    version,
    isReplay: true,
    keyOrder: keyOrderOf(original),
  };
  const source = original.cluster.control;
  if (original.manifest !== undefined) {
    await source.append([{ type: "replay", flow: flow.name, name }]);
  }
  await inherit(flow, source, control);
  await control.append([{ type: "manifest", manifest }]);
  const requireMandate = (): Promise<void> => Promise.resolve();
  const cluster: Cluster = { log, logger, control, topology: { ...topology, name, flows: [flow] } };
  const target = {
    cluster,
    deployment: { flow, manifest },
    requireMandate,
    group: name,
    state: options.state,
    replaces: false,
  };
  const counts = await rebuild(original, target, options.from);

  // A `forget` leaves the tasks alone until the flow is live. So either it sees that, or its erasure is seen here.
  await propose(cluster, { ...manifest, version: version + 1, status: "live" });
  await copyErasures(flow.name, await Control.read(log, topology.name), control);
  await carryOutErasures(cluster, flow, options.state);
  return counts;
}

/** Gives a copy of a flow what the flows that it reads publish, and the keys that must not come back. */
export async function inherit(flow: Flow, from: Control, to: Control): Promise<void> {
  const upstream = [...new Set(flow.sources.flatMap((source) => source.flow?.split(".")[0] ?? []))];
  const manifests = upstream.flatMap((name): ControlEntry[] => {
    const manifest = from.manifestOf(name);
    const version = to.nextVersionOf(name);
    return manifest === undefined
      ? []
      : [{ type: "manifest", manifest: { ...manifest, version, isReplay: false, heldBy: undefined } }];
  });
  const schemas = upstream.length === 0 ? [] : from.schemas.entries();
  const erased = from.erased.all.filter(({ topic }) => flow.sources.some((source) => source.topic === topic));
  await to.append([
    ...manifests,
    ...schemas.map(([id, schema]): ControlEntry => ({ type: "schema", id, schema })),
    ...erased.map((stretch): ControlEntry => ({ type: "erased", stretch })),
  ]);
  await copyErasures(flow.name, from, to);
}

async function replayInPlace(original: Original & { manifest: Manifest }, options: ReplayOptions): Promise<FlowCounts> {
  const { cluster, flow, manifest } = original;
  const { control, topology } = cluster;
  const reasons = manifest.rebuilt === undefined ? [] : misfits(control, manifest.rebuilt, flow);
  if (reasons.length > 0) {
    throw new UsageError(
      `An interrupted replay of ${flow.name} must first be finished with its own settings: ${reasons.join("; ")}.`,
    );
  }
  if (flow.output.format !== manifest.output) {
    throw new UsageError(
      `The topics of ${flow.name} hold ${manifest.output}, and a topic cannot change its format. Replay beside them.`,
    );
  }
  // From here on the flow runs under the replay's settings, unless an instance brings newer ones meanwhile.
  const edition = await asEditions(cluster, [settingsOf(flow)]);
  if (edition.length > 0 && (await isRunning(cluster.log, topology.name, flow.name))) {
    const message = `${flow.name} is running under other settings. After the replay it runs only on instances that have this topology.`;
    cluster.logger.warn({ flow: flow.name }, message);
  }
  return holding(cluster, manifest, async (held) => {
    if (held.rebuilt !== undefined) {
      cluster.logger.warn({ flow: flow.name }, `Finishing the interrupted replay of ${flow.name}.`);
      await takePlace(cluster, flow, held, held.rebuilt, edition);
      return noCounts(flow.name);
    }
    const group = scratchName(topology.name);
    const generation = held.generation + 1;
    const topics = topicsOf(topology.name, withTopicsUnder(group, flow), generation);
    const draft = draftManifest(topology.name, flow, held.tasks, generation);
    const rebuilt: Manifest = { ...draft, status: "live", output: "json", topics, keyOrder: keyOrderOf(original) };
    const deployment = { flow: deployedFlow(flow, rebuilt), manifest: rebuilt };
    const requireMandate = (): Promise<void> => requireHold(cluster, held);
    const target = { cluster, deployment, requireMandate, group, state: options.state, replaces: true };
    const counts = await rebuild({ ...original, manifest: held }, target, options.from);
    await requireEncodable(cluster, flow, rebuilt);
    await takePlace(cluster, flow, held, rebuilt, edition);
    return counts;
  });
}

/** The live topics get the rebuilt rows, and the flow adopts the rebuilt changelog. */
async function takePlace(
  cluster: Cluster,
  flow: Flow,
  held: Manifest,
  rebuilt: Manifest,
  edition: readonly ControlEntry[],
): Promise<void> {
  const { log, topology, control } = cluster;
  const topics = topicsOf(topology.name, flow, rebuilt.generation);
  // This is stored before the topics change, since a replay that finishes this one could no longer find it out.
  const remadeTopics = await remadeTopicsOf(log, held, tableTopics(topics), rebuilt.generation);
  const version = held.version + 1;
  const replacing = await propose(cluster, { ...held, version, status: "replacing", rebuilt, remadeTopics });
  const live: Manifest = { ...rebuilt, version: version + 1, output: held.output, topics, remadeTopics };
  await control.append(edition);
  await Promise.all(readersOf(control, replacing).map((reader) => fence(cluster, reader)));
  await log.createTopics(topicSpecs(live));
  const isProtecting = addsProtection(control, replacing, flow);
  const stretches = await publishDifference(
    cluster,
    flow,
    live,
    rebuilt,
    () => requireHold(cluster, replacing),
    isProtecting,
  );
  await propose(cluster, { ...live, clearStretches: isProtecting ? stretches : replacing.clearStretches });
  await log.deleteTopics([...tableTopics(rebuilt.topics), replacing.topics.changelog, replacing.topics.route]);
  if (isProtecting) {
    await afterProtecting(cluster, flow, live);
  }
}

/** A change feed has told of its rows by the old key, and may never have sent what the other columns held before. */
function warnOfWiderKey(original: Original): void {
  const { cluster, flow } = original;
  const { first } = new Renames(flow.renames);
  const old = keyOrderOf(original);
  const added = old === undefined ? [] : (flow.key ?? []).filter((name) => !old.includes(first.name(name)));
  if (added.length > 0 && flow.sources.some(({ envelope }) => envelope !== "none")) {
    cluster.logger.warn(
      { flow: flow.name },
      `The key of ${flow.name} gains ${added.join(", ")}. Where an earlier update changed that, or a delete did not carry it, ` +
        "the old row stays alive. To end those rows, set `snapshots: full` and take a new snapshot.",
    );
  }
}

function keyOrderOf({ cluster, manifest }: Original): readonly string[] | undefined {
  return manifest && (cluster.control.keyOf(manifest.incarnation).first?.columns ?? manifest.keyOrder);
}

async function requireStopped({ log }: Cluster, group: string, flow: Flow): Promise<void> {
  if (await isRunning(log, group, flow.name)) {
    throw new CupelError(
      `The group ${group} is running ${flow.name}. Stop its instances first. One that was killed counts until its session times out.`,
    );
  }
}
