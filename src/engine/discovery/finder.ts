import { CupelError, RetriableError, rethrowUnless } from "../../errors.js";
import { ROW_KEY } from "../../flow/records/row-key.js";
import { firstSourceOf, isKeyOpen, withKey, withUnknownKey } from "../../flow/topology/discovery/keys.js";
import { matchOf, matchPattern } from "../../flow/topology/discovery/patterns.js";
import type { Discovery, Draft, Match, Topology, Trouble } from "../../flow/topology/plan.js";
import { nearestName, TopologyError } from "../../flow/topology/problems.js";
import type { FlowSettings } from "../../flow/topology/settings.js";
import type { Log } from "../../log/log.js";
import type { Logger } from "../../logger.js";
import { getOrCreate } from "../../values/collections.js";
import type { Control } from "../control/control.js";
import type { Manifest } from "../control/manifest.js";
import { missingTopics } from "../deploy.js";
import { type KeySample, sampleKey } from "./key-sample.js";
import { settleNames, sourceOf } from "./names.js";
import { nothingMatches } from "./near-topics.js";
import { CupelTopics, isConnectorTopic, isServiceTopic } from "./service-topics.js";

// The list of flows follows from the cluster alone, so all who look agree: the topics that match, and the flows that
// have been created, whose manifests settle which topic has a name and whether it has a key.

const SAMPLES_AT_ONCE = 50;

const finders = new WeakMap<Log, WeakMap<Discovery, Finder>>();

export function discover(
  log: Log,
  control: Control,
  topology: Topology,
  discovery: Discovery,
  logger?: Logger,
): Promise<Topology> {
  const ofLog = getOrCreate(finders, log, () => new WeakMap());
  return getOrCreate(ofLog, discovery, () => new Finder(log, topology, discovery)).look(control, logger);
}

interface Found {
  readonly name: string;
  readonly settings?: FlowSettings | undefined;
  readonly trouble?: Trouble | undefined;
}

/** Keeps what cannot change, so that a look at a cluster where nothing has happened costs little. */
class Finder {
  private readonly cupelTopics = new CupelTopics();
  /** Both by topic. */
  private readonly drafts = new Map<string, Draft | TopologyError>();
  private readonly samples = new Map<string, KeySample>();
  private readonly warned = new Set<string>();
  private last: { readonly outline: string; readonly topology: Topology } | undefined;

  constructor(
    private readonly log: Log,
    private readonly topology: Topology,
    private readonly discovery: Discovery,
  ) {}

  async look(control: Control, logger: Logger | undefined): Promise<Topology> {
    const topics = new Set(await this.log.listTopics());
    if (topics.has(control.topic)) {
      await control.refresh();
    }
    for (const topic of [...this.samples.keys()].filter((topic) => !topics.has(topic))) {
      this.samples.delete(topic);
    }
    const matches = await this.matches(topics, control);
    const { settled, troubles } = settleNames(this.discovery, matches, control);
    const found: Found[] = [];
    for (let from = 0; from < settled.length; from += SAMPLES_AT_ONCE) {
      const some = settled.slice(from, from + SAMPLES_AT_ONCE);
      found.push(...(await Promise.all(some.map((match) => this.examine(match, topics, control)))));
    }
    troubles.push(
      ...found.flatMap(({ trouble }) => trouble ?? []),
      ...(await this.idlePatterns(matches, topics, control)),
    );
    this.warnOfIdleOverrides(matches, logger);

    const flows = new Map(found.flatMap(({ name, settings }) => (settings ? [[name, settings] as const] : [])));
    const outlines = [...flows].map(([name, flow]) =>
      JSON.stringify([name, firstSourceOf(flow).topic, flow.key, flow.silver]),
    );
    const outline = JSON.stringify([outlines.sort(), troubles]);
    if (this.last?.outline !== outline) {
      this.last = { outline, topology: this.discovery.plan(flows, troubles) };
    }
    return this.last.topology;
  }

  /** A flow that has been created stays when its topic goes, until it is dropped or its topic is left out. */
  private async matches(topics: ReadonlySet<string>, control: Control): Promise<Match[]> {
    const { rules, overrides, written } = this.discovery;
    const created = control.newestManifests().flatMap((manifest) => {
      const match = manifest.status === "dropped" ? undefined : matchOf(rules, sourceOf(manifest));
      return match?.flow === manifest.flow && !Object.hasOwn(written, match.flow) ? [match] : [];
    });
    const overridden = [...overrides.values()].flatMap((match) => match ?? []);
    const known = new Map([...created, ...overridden].map((match) => [match.topic, match]));
    const others = [...topics].filter((topic) => !known.has(topic) && !isServiceTopic(topic)).sort();
    const matching = others.flatMap((topic) => matchOf(rules, topic) ?? []);
    const ofCupel = await this.cupelTopics.among(
      this.log,
      matching.map(({ topic }) => topic),
      topics,
      [this.topology.name, control],
    );
    const fresh = matching.filter(({ topic }) => !ofCupel.has(topic));
    const tables = [...known.keys(), ...others.filter((topic) => !ofCupel.has(topic))];
    const drafted = [...known.values(), ...fresh].flatMap((match) => this.settingsOf(match) ?? []);
    const outputs = new Set([...Object.values(written), ...drafted].flatMap(outputsOf));
    const isTable = (match: Match): boolean => {
      const settings = this.settingsOf(match);
      const isDebezium = settings !== undefined && firstSourceOf(settings).envelope.startsWith("debezium");
      return !outputs.has(match.topic) && !(isDebezium && isConnectorTopic(match.topic, tables));
    };
    return [...known.values(), ...fresh.filter(isTable)];
  }

  private async examine(match: Match, topics: ReadonlySet<string>, control: Control): Promise<Found> {
    const { flow: name, topic } = match;
    const troubled = (kind: Trouble["kind"], message: string, settings?: FlowSettings): Found => {
      return { name, settings, trouble: { name, kind, message } };
    };
    const draft = this.draftOf(match);
    if (draft instanceof TopologyError) {
      return troubled("faulty", draft.problems.map(({ path, message }) => `${path.join(".")}: ${message}`).join(" "));
    }
    const manifest = control.manifestOf(name);
    if (!isKeyOpen(draft) || manifest !== undefined) {
      const columns = manifest && isKeyOpen(draft) ? storedKey(control, manifest) : undefined;
      return { name, settings: (columns && withKey(draft, columns)) ?? draft.settings };
    }
    if (!topics.has(topic)) {
      const { error, remedy } = missingTopics(this.topology, [topic]);
      return troubled("missing", `${error} ${remedy}`, withUnknownKey(draft));
    }
    let sample: KeySample;
    try {
      sample = this.samples.get(topic) ?? (await sampleKey(this.log, this.topology, firstSourceOf(draft.settings)));
    } catch (error) {
      rethrowUnless(error, CupelError);
      return troubled(error instanceof RetriableError ? "missing" : "faulty", error.message, withUnknownKey(draft));
    }
    if (sample === "empty") {
      return troubled("empty", `It begins with the first row in ${topic}, which shows its key.`, withUnknownKey(draft));
    }
    if (sample === "unreadable") {
      const remedy = `Correct the source's settings, set its \`key\` under \`flows\`, or add the topic to \`except\`.`;
      return troubled(
        "faulty",
        `No message in ${topic} can be read, so its key is not known. ${remedy}`,
        withUnknownKey(draft),
      );
    }
    this.samples.set(topic, sample);
    const settings = withKey(draft, sample);
    const remedy = "Under `flows`, give it a `key` or `strategy: append`.";
    return settings
      ? { name, settings }
      : troubled("faulty", `The messages in ${topic} have no key, which its strategy needs. ${remedy}`);
  }

  private async idlePatterns(
    matches: readonly Match[],
    topics: ReadonlySet<string>,
    control: Control,
  ): Promise<Trouble[]> {
    const patterns = new Set(this.discovery.rules.flatMap((rule) => rule.topics));
    const idle = [...patterns].filter((pattern) => !matches.some(({ topic }) => matchPattern(pattern, topic)));
    if (idle.length === 0) {
      return [];
    }
    const listed = [...topics].filter((topic) => !isServiceTopic(topic));
    const ofCupel = await this.cupelTopics.among(this.log, listed, topics, [this.topology.name, control]);
    const candidates = listed.filter((topic) => !ofCupel.has(topic));
    return idle.map((pattern) => ({
      name: pattern,
      kind: "missing",
      message: nothingMatches(this.topology, pattern, candidates),
    }));
  }

  private warnOfIdleOverrides(matches: readonly Match[], logger: Logger | undefined): void {
    const names = matches.map(({ flow }) => flow);
    for (const flow of logger === undefined ? [] : this.discovery.overrides.keys()) {
      if (!names.includes(flow) && !this.warned.has(flow)) {
        this.warned.add(flow);
        const meant = nearestName(flow, names);
        const advice = meant === undefined ? "" : ` Did you mean "${meant}"?`;
        logger?.warn(
          { flow },
          `No topic gives a flow called ${flow} yet, so \`flows.${flow}\` overrides nothing.${advice}`,
        );
      }
    }
  }

  private draftOf(match: Match): Draft | TopologyError {
    return getOrCreate(this.drafts, match.topic, () => {
      try {
        return this.discovery.draft(match);
      } catch (error) {
        rethrowUnless(error, TopologyError);
        return error;
      }
    });
  }

  private settingsOf(match: Match): FlowSettings | undefined {
    const draft = this.draftOf(match);
    return draft instanceof TopologyError ? undefined : draft.settings;
  }
}

/** Undefined for a flow that takes its key from messages that it has yet to see. */
function storedKey(control: Control, { fingerprint, incarnation }: Manifest): readonly string[] | undefined {
  const written: string[] | null = JSON.parse(fingerprint.key ?? "null");
  if (written !== null) {
    return written[0] === ROW_KEY ? [] : written;
  }
  const appends = Object.entries(fingerprint).some(([name, json]) => name.endsWith(".strategy") && json === '"append"');
  const isDebezium = fingerprint["source[0].envelope"] === '"debezium"';
  return appends && !isDebezium ? [] : control.keyOf(incarnation).first?.columns;
}

/** The topics that a flow writes under names of the user's choice. */
function outputsOf({ topics, silver, sinks }: FlowSettings): string[] {
  const ofSinks = sinks.map(({ kafka }) => (kafka?.cluster === undefined ? kafka?.topic : undefined));
  return [topics.bronze, topics.quarantine, ...[silver].flat().map(({ topic }) => topic), ...ofSinks].flatMap(
    (topic) => topic ?? [],
  );
}
