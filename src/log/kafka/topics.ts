import { rethrowUnless } from "../../errors.js";
import type { Logger } from "../../logger.js";
import { OffsetOutOfRangeError, type Position, type TopicSpec } from "../log.js";
import { CREATE_TOPICS_WITH_DEFAULTS } from "./apis.js";
import type { Channel } from "./channel.js";
import type { Cluster } from "./cluster.js";
import { byTopic } from "./collections.js";
import { Code, check, errorFor, UnsupportedError } from "./errors.js";
import type { Offsets } from "./offsets.js";
import type { KafkaSettings } from "./settings.js";
import { CONCESSIONS } from "./topic-limits.js";

const ADMIN_TIMEOUT_MS = 25_000;
const BROKER_DEFAULT = -1;
const USUAL_REPLICAS = 3;
/** The ways in which services refuse a setting. */
const REFUSALS: ReadonlySet<number> = new Set([Code.policyViolation, Code.invalidConfig, Code.invalidRequest]);
/** The controller refuses a request that makes more than 10,000 records: one for each topic, partition and setting. */
const MAX_RECORDS_PER_REQUEST = 2_000;

/** Creates, trims and deletes topics. */
export class Topics {
  private hasWarnedOfTrimming: boolean = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly offsets: Offsets,
    private readonly settings: KafkaSettings,
    private readonly logger: Logger,
  ) {}

  /** Existing topics are not asked for again, so a user who may not create any can run on prepared ones. */
  async create(specs: readonly TopicSpec[]): Promise<void> {
    const { network } = this.cluster;
    const existing = await network.retrying(() => this.cluster.describe(specs.map((spec) => spec.name)));
    const missing = new Map(specs.filter((spec) => !existing.has(spec.name)).map((spec) => [spec.name, spec]));
    let unready: string[] = [];
    // The brokers have the next chunk to work on while one is waited for.
    for (const chunk of this.chunks([...missing.values()])) {
      await network.retrying(() => this.requestCreation(chunk));
      await this.awaitLeaders(unready);
      unready = chunk.map(({ name }) => name);
    }
    await this.awaitLeaders(unready);
  }

  async delete(names: readonly string[]): Promise<void> {
    const { network } = this.cluster;
    const topics = [...(await network.retrying(() => this.cluster.describe(names))).keys()];
    if (topics.length === 0) {
      return;
    }
    await network.retrying(async () => {
      const controller = await this.controller();
      const { topicErrors } = await controller.call("DeleteTopics", { topics, timeout: ADMIN_TIMEOUT_MS });
      for (const outcome of topicErrors.filter(({ errorCode }) => errorCode !== Code.unknownTopicOrPartition)) {
        check(outcome, { text: `delete the topic ${outcome.topic}`, needs: "Delete" });
      }
    });
    await network.retrying(async () => {
      const [left] = (await this.cluster.describe(topics)).keys();
      if (left !== undefined) {
        throw errorFor({ errorCode: Code.requestTimedOut }, { text: `delete the topic ${left}`, needs: "Delete" });
      }
    });
  }

  async trim(position: Position): Promise<void> {
    const { network } = this.cluster;
    const trimming = network.retrying(async () => {
      const channel = network.channel(await this.cluster.leaderOf(position), "admin");
      const topics = byTopic([position], ({ partition, offset }) => ({ partition, offset }));
      const response = await channel.call("DeleteRecords", { topics, timeout: ADMIN_TIMEOUT_MS });
      const outcome = response.topics[0]?.partitions[0];
      if (outcome?.errorCode === Code.offsetOutOfRange) {
        throw new OffsetOutOfRangeError(position);
      }
      check(outcome, { text: `trim the topic ${position.topic}`, needs: "Delete" });
    });
    await trimming.catch((error: unknown) => {
      rethrowUnless(error, UnsupportedError);
      if (!this.hasWarnedOfTrimming) {
        this.hasWarnedOfTrimming = true;
        this.logger.warn(
          { topic: position.topic },
          `The broker cannot trim topics, so ${position.topic} and its like keep what has been read, also of keys that ` +
            "`cupel forget` erases. Give them a retention.ms longer than Cupel is ever stopped.",
        );
      }
    });
  }

  private *chunks(specs: readonly TopicSpec[]): Generator<TopicSpec[]> {
    let chunk: TopicSpec[] = [];
    let records = 0;
    for (const spec of specs) {
      chunk.push(spec);
      records += 1 + spec.partitions + Object.keys({ ...spec.config, ...this.settings.topic_config }).length;
      if (records >= MAX_RECORDS_PER_REQUEST || spec === specs.at(-1)) {
        yield chunk;
        chunk = [];
        records = 0;
      }
    }
  }

  /** Asks for less until the broker agrees. The user's own settings are asked for every time. */
  private async requestCreation(specs: readonly TopicSpec[]): Promise<void> {
    const controller = await this.controller();
    const replicationFactor = this.settings.replication_factor ?? (await this.defaultReplicas(controller));
    let refused = specs;
    for (const concede of CONCESSIONS) {
      const topics = refused.map(({ name, partitions, config }) => {
        const entries = Object.entries({ ...concede(config), ...this.settings.topic_config });
        const configEntries = entries.map(([setting, value]) => ({ name: setting, value: String(value) }));
        return { topic: name, numPartitions: partitions, replicationFactor, configEntries };
      });
      const { topicErrors } = await controller.call("CreateTopics", { topics, timeout: ADMIN_TIMEOUT_MS });
      const again = new Set<string>();
      for (const outcome of topicErrors) {
        if (REFUSALS.has(outcome.errorCode) && concede !== CONCESSIONS.at(-1)) {
          again.add(outcome.topic);
        } else if (outcome.errorCode !== Code.topicAlreadyExists) {
          check(outcome, { text: `create the topic ${outcome.topic}`, needs: "Create" });
        }
      }
      refused = refused.filter(({ name }) => again.has(name));
      if (refused.length === 0) {
        return;
      }
    }
  }

  private async defaultReplicas(controller: Channel): Promise<number> {
    const hasDefault = (await controller.versionOf("CreateTopics")) >= CREATE_TOPICS_WITH_DEFAULTS;
    return hasDefault ? BROKER_DEFAULT : Math.min(USUAL_REPLICAS, this.cluster.brokerCount);
  }

  /** A topic is confirmed before the brokers have heard of it, and listed before its leaders have opened it. */
  private async awaitLeaders(names: readonly string[]): Promise<void> {
    if (names.length === 0) {
      return;
    }
    const states = await this.cluster.network.retrying(async () => {
      const found = await this.cluster.describe(names);
      const late = names.find((name) => !found.has(name));
      if (late !== undefined) {
        throw errorFor({ errorCode: Code.leaderNotAvailable }, { text: `create the topic ${late}`, needs: "Create" });
      }
      return found;
    });
    const partitions = [...states].flatMap(([topic, { leaders }]) =>
      leaders.map((_, partition) => ({ topic, partition })),
    );
    // One goes ahead, so that thousands do not retry while the broker makes their folders.
    for (const some of [partitions.slice(-1), partitions]) {
      await Promise.all(some.map((partition) => this.offsets.bounds(partition)));
    }
  }

  /** Under KRaft any broker passes these on, but under ZooKeeper only the controller takes them. */
  private async controller(): Promise<Channel> {
    return this.cluster.network.channel(await this.cluster.currentController(), "admin");
  }
}
