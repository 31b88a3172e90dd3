import { randomBytes } from "node:crypto";
import { messageOf, RetriableError } from "../../errors.js";
import { sleep, within } from "../../waiting.js";
import type { Instance } from "../group/instance.js";
import { defaultInstanceName } from "../instance-name.js";
import { Backlog } from "./backlog.js";
import type { Board } from "./board.js";
import { Heartbeats } from "./heartbeats.js";
import { type Observation, observeFlows, statesOfFlows } from "./observe.js";
import { type Entry, REPORT_INTERVAL_MS, type Report, subjectOf } from "./report.js";
import { withoutKeys } from "./without-keys.js";

/** How often it looks whether a state has changed, which is reported at once. */
const GLANCE_MS = 1000;
const LAST_REPORT_DEADLINE_MS = 8000;
const MAX_ERROR_CHARACTERS = 2000;

/** Keeps one instance's health in the log. No fault of its own stops the run. */
export class Reporter {
  private readonly identity: Pick<Report, "run" | "instance" | "startedAtMs">;
  private readonly heartbeats: Heartbeats;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private backlogs = new Map<string, Backlog>();
  private lastComplaint = "";

  constructor(
    private readonly instance: Instance,
    private readonly board: Board,
    private readonly observeSinks: () => Observation[],
  ) {
    const { cluster, options } = instance;
    const name = options.name ?? defaultInstanceName();
    this.identity = { run: randomBytes(6).toString("hex"), instance: name, startedAtMs: Date.now() };
    this.heartbeats = new Heartbeats(cluster);
    this.running = this.run();
  }

  /** Leaves the last words, unless the broker is away. */
  async end(phase: "finished" | "stopped"): Promise<void> {
    this.stopping.abort();
    const reporting = this.running.then(() => this.report(phase, this.observe()));
    await within(
      LAST_REPORT_DEADLINE_MS,
      reporting.finally(() => this.heartbeats.close()),
    );
  }

  private async run(): Promise<void> {
    const { instance, stopping } = this;
    const intervalMs = Math.min(REPORT_INTERVAL_MS, instance.cluster.topology.runtime.partition_poll_ms);
    let last = { states: "", atMs: 0 };
    while (!stopping.signal.aborted) {
      const phase = instance.isAssigned && !instance.signal.aborted ? "member" : "outside";
      const states = [
        phase,
        statesOfFlows(instance),
        ...this.observeSinks().map(({ entry }) => [subjectOf(entry), entry.state, entry.tasks]),
      ].join();
      if (states !== last.states || performance.now() - last.atMs >= intervalMs) {
        last = { states, atMs: performance.now() };
        await this.report(phase, this.observe());
      }
      await sleep(GLANCE_MS, stopping.signal);
    }
  }

  private observe(): Observation[] {
    return [...observeFlows(this.instance), ...this.observeSinks()];
  }

  private async report(phase: Report["phase"], observations: readonly Observation[]): Promise<void> {
    const { log, logger } = this.instance.cluster;
    const subjects = observations.map(({ entry }) => subjectOf(entry));
    this.backlogs = new Map(subjects.map((subject) => [subject, this.backlogs.get(subject) ?? new Backlog(log)]));
    this.heartbeats.expire();
    try {
      const entries = await Promise.all(observations.map((observation) => this.measure(observation)));
      await this.board.post({ ...this.identity, atMs: Date.now(), phase, entries });
      this.lastComplaint = "";
    } catch (error) {
      const message = `Health cannot be kept in ${this.board.topic}, so \`cupel status\` will not know it. ${messageOf(error)}`;
      // The tasks tell of an outage.
      logger[error instanceof RetriableError || message === this.lastComplaint ? "debug" : "warn"]({}, message);
      this.lastComplaint = message;
    }
  }

  private async measure(observation: Observation): Promise<Entry> {
    const { entry, positions } = observation;
    const [waitingMs, connector] = await Promise.all([
      this.backlogs.get(subjectOf(entry))?.waitingMs(positions()),
      this.connectorOf(observation),
    ]);
    return {
      ...entry,
      error: entry.error && withoutKeys(entry.error.slice(0, MAX_ERROR_CHARACTERS)),
      waitingMs: waitingMs || undefined,
      connector,
    };
  }

  /** The one that has been silent longest. */
  private async connectorOf({ entry, sources }: Observation): Promise<Entry["connector"]> {
    const heartbeats = await Promise.all(sources.map((source) => this.heartbeats.of(source)));
    const [oldest] = heartbeats.flatMap((heartbeat) => heartbeat ?? []).sort((left, right) => left.atMs - right.atMs);
    // A snapshot sends rows and no heartbeats. Among several sources, a row does not say whose it is.
    const eventAtMs = sources.length === 1 ? (entry.eventAtMs ?? 0) : 0;
    const aliveAtMs = Math.max(oldest?.atMs ?? 0, eventAtMs) || this.identity.startedAtMs;
    return oldest && { topic: oldest.topic, silentMs: Math.max(0, Date.now() - aliveAtMs) };
  }
}
