import { z } from "zod";
import { CupelError } from "../../errors.js";
import { groupBy } from "../../values/collections.js";
import { assignTasks } from "../assignment.js";
import type { GroupOptions, TaskId } from "../log.js";
import type { JoinedMember, MemberAssignment } from "./apis.js";
import { WireReader, WireWriter } from "./wire.js";

/** With a consumer's type and layout, Kafka's tools show the group and its lag. Tasks travel as user data. */
export const PROTOCOL_TYPE = "consumer";
export const PROTOCOL_NAME = "cupel";
const CONSUMER_LAYOUT_VERSION = 0;
const VERSION = 1;

/** Each flow with its partitions. */
const taskList = z.array(z.tuple([z.string(), z.array(z.int())]));
const version = z.literal(VERSION);
const subscription = z.object({ version, tasks: taskList, owned: taskList, warm: taskList });
const assignment = z.object({ version, tasks: taskList });

type TaskList = z.output<typeof taskList>;

export function encodeSubscription(options: GroupOptions, owned: readonly TaskId[]): Buffer {
  return wrap({ version: VERSION, tasks: pack(options.tasks), owned: pack(owned), warm: pack(options.warmTasks) });
}

/** The group leader's part of a rebalance. */
export function assign(members: readonly JoinedMember[]): MemberAssignment[] {
  const assigned = assignTasks(
    members.map(({ memberId, memberMetadata }) => {
      const { tasks, owned, warm } = unwrap(memberMetadata, subscription);
      return { id: memberId, tasks: unpack(tasks), ownedTasks: unpack(owned), warmTasks: unpack(warm) };
    }),
  );
  return members.map(({ memberId }) => ({
    memberId,
    memberAssignment: wrap({ version: VERSION, tasks: pack(assigned.get(memberId) ?? []) }),
  }));
}

export function decodeAssignment(bytes: Buffer): TaskId[] {
  return bytes.length === 0 ? [] : unpack(unwrap(bytes, assignment).tasks);
}

function pack(tasks: readonly TaskId[]): TaskList {
  const flows = groupBy(tasks, (task) => task.flow);
  return [...flows].map(([flow, ofFlow]) => [flow, ofFlow.map((task) => task.partition)]);
}

function unpack(list: TaskList): TaskId[] {
  return list.flatMap(([flow, partitions]) => partitions.map((partition) => ({ flow, partition })));
}

/** With no topics listed, a subscription and an assignment have the same layout. */
function wrap(userData: object): Buffer {
  const writer = new WireWriter().int16(CONSUMER_LAYOUT_VERSION).int32(0);
  return Buffer.concat(writer.bytes(Buffer.from(JSON.stringify(userData))).finish());
}

function unwrap<Data>(bytes: Buffer, shape: z.ZodType<Data>): Data {
  try {
    const reader = new WireReader(bytes);
    reader.skip(2 + 4);
    return shape.parse(JSON.parse(reader.bytes().toString()));
  } catch {
    throw new CupelError(
      "Another member of the group speaks a protocol that this version of Cupel does not know. Upgrade this instance.",
    );
  }
}
