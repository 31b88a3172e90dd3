import fc from "fast-check";
import { expect, test } from "vitest";
import { type AssignableMember, assignTasks, taskKey } from "../../src/log/assignment.js";
import type { TaskId } from "../../src/log/log.js";

const RUNS = { seed: 1, numRuns: 300 };

const tasksOf = (sizes: number[]): TaskId[] =>
  sizes.flatMap((size, flow) => Array.from({ length: size }, (_, partition) => ({ flow: `f${flow}`, partition })));
const member = (id: string, tasks: TaskId[], ownedTasks: TaskId[] = [], warmTasks: TaskId[] = []) => ({
  id,
  tasks,
  ownedTasks,
  warmTasks,
});
const spreadOf = (counts: number[]) => Math.max(...counts) - Math.min(...counts);
const owning = (members: AssignableMember[], assigned: Map<string, TaskId[]>) =>
  members.map((each) => ({ ...each, ownedTasks: assigned.get(each.id) ?? [] }));

const anyTasks = fc.array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 7 }).map(tasksOf);
const groups = (alike: boolean) =>
  anyTasks
    .chain((all) => {
      const some = fc.subarray(all);
      return fc.array(fc.tuple(alike ? fc.constant(all) : some, some, some), { minLength: 1, maxLength: 6 });
    })
    .map((rows) => rows.map((row, index) => member(`m${index}`, ...row)));

test("every task goes to exactly one member that can run it, and none could go to a lighter one", () => {
  fc.assert(
    fc.property(groups(false), (members) => {
      const assigned = assignTasks(members);
      const wanted = new Set(members.flatMap((each) => each.tasks.map(taskKey)));
      expect([...assigned.values()].flat().map(taskKey).sort()).toEqual([...wanted].sort());
      for (const owner of members) {
        const tasks = assigned.get(owner.id) ?? [];
        expect(owner.tasks).toEqual(expect.arrayContaining(tasks));
        for (const other of members.filter((each) => (assigned.get(each.id)?.length ?? 0) + 2 <= tasks.length)) {
          expect(tasks.filter((task) => other.tasks.map(taskKey).includes(taskKey(task)))).toEqual([]);
        }
      }
    }),
    RUNS,
  );
});

test("members that are alike differ by at most one task, overall and in each flow", () => {
  fc.assert(
    fc.property(groups(true), (members) => {
      const shares = [...assignTasks(members).values()];
      expect(spreadOf(shares.map((tasks) => tasks.length))).toBeLessThanOrEqual(1);
      for (const flow of new Set(shares.flat().map((task) => task.flow))) {
        const counts = shares.map((tasks) => tasks.filter((task) => task.flow === flow).length);
        expect(spreadOf(counts)).toBeLessThanOrEqual(1);
      }
    }),
    RUNS,
  );
});

test("a rebalance that changes nothing moves nothing, and the order of the input does not matter", () => {
  fc.assert(
    fc.property(groups(false), (members) => {
      const assigned = assignTasks(members);
      expect(assignTasks(owning(members, assigned))).toEqual(assigned);
      const reversed = members.toReversed().map((each) => ({ ...each, tasks: each.tasks.toReversed() }));
      expect(assignTasks(reversed)).toEqual(assigned);
    }),
    RUNS,
  );
});

test("after a restart of the whole group, members get back the tasks on their disks", () => {
  fc.assert(
    fc.property(groups(true), (members) => {
      const before = assignTasks(members);
      const after = assignTasks(members.map(({ id, tasks }) => member(id, tasks, [], before.get(id))));
      expect(after).toEqual(before);
    }),
    RUNS,
  );
});

test("an owner is preferred to a member that only has the state", () => {
  const tasks = tasksOf([1]);
  expect(assignTasks([member("a", tasks, [], tasks), member("b", tasks, tasks)]).get("b")).toEqual(tasks);
});

test.each([[[12]], [[4, 4, 4]], [Array(200).fill(6)]])(
  "a new member takes its share and nothing else moves",
  (sizes) => {
    const tasks = tasksOf(sizes);
    const members = ["a", "b", "c"].map((id) => member(id, tasks));
    const before = assignTasks(members);
    const after = assignTasks([...owning(members, before), member("d", tasks)]);
    expect(after.get("d")).toHaveLength(tasks.length / 4);
    for (const { id } of members) {
      expect(before.get(id)).toEqual(expect.arrayContaining(after.get(id) ?? []));
    }
  },
);

test("load passes through a member in between when the lightest cannot run the heaviest's tasks", () => {
  const all = tasksOf([3, 3]);
  const [first, second] = [all.slice(0, 3), all.slice(3)];
  const members = [member("a", first, first), member("b", all, second.slice(1)), member("c", second)];
  expect([...assignTasks(members).values()].map((tasks) => tasks.length)).toEqual([2, 2, 2]);
});
