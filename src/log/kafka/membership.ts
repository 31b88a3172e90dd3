import { randomUUID } from "node:crypto";
import { messageOf, RetriableError } from "../../errors.js";
import type { Logger } from "../../logger.js";
import { Waiters } from "../../waiting.js";
import type { GroupOptions, Membership, TaskId } from "../log.js";
import type { Outcome } from "./apis.js";
import { type Channel, REQUEST_TIMEOUT_MS } from "./channel.js";
import type { Cluster } from "./cluster.js";
import { Code, check, UnreachableError } from "./errors.js";
import { assign, decodeAssignment, encodeSubscription, PROTOCOL_NAME, PROTOCOL_TYPE } from "./group-protocol.js";

/** Heartbeats are also how a member learns of a rebalance, so they go more often than the session needs. */
const MAX_HEARTBEAT_INTERVAL_MS = 1000;
const MIN_REBALANCE_TIMEOUT_MS = 10_000;
const LEAVE_TIMEOUT_MS = 3_000;

interface Confirmation {
  resolve(): void;
  reject(error: unknown): void;
}

/** One member of a consumer group: joins, heartbeats and rejoins on a connection of its own. */
export class KafkaMembership implements Membership {
  private readonly channelKey: string = randomUUID();
  private readonly running: Promise<void>;
  private readonly confirmations: Confirmation[] = [];
  private channel: Channel | undefined;
  private memberId: string = "";
  private generation: number = -1;
  private joined: boolean = false;
  /** True if the group has yet to hear what this member can run now. */
  private hasNewOffer: boolean = false;
  private owned: readonly TaskId[] = [];
  private ended: boolean = false;
  private left: Promise<void> | undefined;
  private readonly resting: Waiters = new Waiters();

  constructor(
    private readonly cluster: Cluster,
    private options: GroupOptions,
    private readonly sessionTimeoutMs: number,
    private readonly logger: Logger,
  ) {
    this.running = this.run();
  }

  async confirm(task: TaskId): Promise<boolean> {
    if (!this.ended) {
      await new Promise<void>((resolve, reject) => {
        this.confirmations.push({ resolve, reject });
        this.resting.wakeAll();
      });
    }
    return !this.ended && this.owned.some(({ flow, partition }) => flow === task.flow && partition === task.partition);
  }

  offer(tasks: Pick<GroupOptions, "tasks" | "warmTasks">): void {
    this.options = { ...this.options, ...tasks };
    this.hasNewOffer = true;
    this.resting.wakeAll();
  }

  leave(): Promise<void> {
    this.left ??= this.leaveNow();
    return this.left;
  }

  private async leaveNow(): Promise<void> {
    this.ended = true;
    this.resting.wakeAll();
    // A join can keep its connection busy for a whole rebalance.
    this.channel?.close(new RetriableError("The member is leaving its group."));
    await this.running;
    if (this.memberId === "") {
      return;
    }
    try {
      const request = { groupId: this.options.group, memberId: this.memberId };
      await (await this.connect()).call("LeaveGroup", request, LEAVE_TIMEOUT_MS);
    } catch (error) {
      this.logger.debug({ error: messageOf(error) }, "Could not leave the group, so its session will run out");
    } finally {
      this.channel?.close(new RetriableError("The member has left its group."));
    }
  }

  private async run(): Promise<void> {
    const intervalMs = Math.min(this.sessionTimeoutMs / 4, MAX_HEARTBEAT_INTERVAL_MS);
    let failing = false;
    while (!this.ended) {
      try {
        await this.cluster.network.retrying(() => this.step());
        failing = false;
        if (this.joined && !this.hasNewOffer && this.confirmations.length === 0) {
          await this.rest(intervalMs);
        }
      } catch (error) {
        if (this.ended) {
          break;
        }
        for (const { reject } of this.confirmations.splice(0)) {
          reject(error);
        }
        if (!(error instanceof RetriableError)) {
          this.ended = true;
          this.options.onFailure(error as Error);
          break;
        }
        if (!failing) {
          this.logger.warn({ group: this.options.group, error: error.message }, "Waiting for the group's coordinator");
        }
        failing = true;
        await this.rest(intervalMs);
      }
    }
    for (const { resolve } of this.confirmations.splice(0)) {
      resolve();
    }
  }

  private async step(): Promise<void> {
    if (this.ended) {
      return;
    }
    const channel = await this.connect();
    if (!this.ended) {
      this.joined &&= !this.hasNewOffer;
      this.hasNewOffer = false;
      await (this.joined ? this.heartbeat(channel) : this.join(channel));
    }
  }

  private async heartbeat(channel: Channel): Promise<void> {
    // Only those who asked before it was sent: an older answer proves nothing to a process that was frozen since.
    const asked = this.confirmations.length;
    const request = { groupId: this.options.group, memberId: this.memberId, groupGenerationId: this.generation };
    const timeoutMs = Math.min(Math.max(this.sessionTimeoutMs, MIN_REBALANCE_TIMEOUT_MS), REQUEST_TIMEOUT_MS);
    if (this.accepted(await channel.call("Heartbeat", request, timeoutMs))) {
      for (const { resolve } of this.confirmations.splice(0, asked)) {
        resolve();
      }
    }
  }

  private async join(channel: Channel): Promise<void> {
    const groupId = this.options.group;
    const rebalanceTimeout = Math.max(2 * this.sessionTimeoutMs, MIN_REBALANCE_TIMEOUT_MS);
    const timeoutMs = rebalanceTimeout + REQUEST_TIMEOUT_MS;
    const metadata = encodeSubscription(this.options, this.owned);
    const joinRequest = {
      groupId,
      memberId: this.memberId,
      sessionTimeout: this.sessionTimeoutMs,
      rebalanceTimeout,
      protocolType: PROTOCOL_TYPE,
      groupProtocols: [{ name: PROTOCOL_NAME, metadata }],
    };
    const { memberId, generationId, leaderId, members, errorCode } = await channel.call(
      "JoinGroup",
      joinRequest,
      timeoutMs,
    );
    if (errorCode === Code.memberIdRequired) {
      this.memberId = memberId;
      return;
    }
    if (!this.accepted({ errorCode })) {
      return;
    }
    this.memberId = memberId;
    const groupAssignment = leaderId === memberId ? assign(members) : [];
    const synced = await channel.call("SyncGroup", { groupId, memberId, generationId, groupAssignment }, timeoutMs);
    if (this.accepted(synced)) {
      this.generation = generationId;
      this.joined = true;
      this.own(decodeAssignment(synced.memberAssignment));
    }
  }

  /** False if the member has to join again. */
  private accepted(outcome: Outcome): boolean {
    switch (outcome.errorCode) {
      case Code.unknownMemberId:
        this.logger.warn({ group: this.options.group }, "The session with the group ran out. Joining again");
        this.memberId = "";
        this.joined = false;
        this.own([]);
        return false;
      case Code.rebalanceInProgress:
      case Code.illegalGeneration:
        this.joined = false;
        return false;
      default:
        check(outcome, { text: `join the group ${this.options.group}`, needs: "Read" });
        return true;
    }
  }

  private own(tasks: readonly TaskId[]): void {
    this.owned = tasks;
    if (!this.ended) {
      this.options.onAssignment(tasks);
    }
  }

  /** The instance's name is its client id, which Kafka's tools show for each member. */
  private async connect(): Promise<Channel> {
    const coordinator = await this.cluster.coordinatorOf("group", this.options.group);
    const channel = this.cluster.network.ownChannel(coordinator, this.channelKey, this.options.instance);
    if (channel !== this.channel) {
      this.channel?.close(new UnreachableError("The group's coordinator has moved."));
      this.channel = channel;
    }
    return channel;
  }

  private async rest(durationMs: number): Promise<void> {
    await this.resting.wait([], this.ended ? 0 : durationMs);
  }
}
