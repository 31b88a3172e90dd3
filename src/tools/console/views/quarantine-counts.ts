import { statusOfTasks } from "../../../engine/operations/status.js";
import { ownTable } from "../../../engine/tables/resolve.js";
import { rowFilterOf } from "../../../engine/tables/row-filter.js";
import { groupBy, sumOf } from "../../../values/collections.js";
import type { QuarantineCount, QuarantineCounts } from "../api/quarantine.js";
import type { Indexes } from "../index/indexes.js";

/** From the tasks' checkpoints, so that no flow's rows need be read. */
export async function quarantineCountsView(indexes: Indexes): Promise<QuarantineCounts> {
  const { topology, log } = indexes;
  const [control, statuses] = await Promise.all([indexes.control(), statusOfTasks(topology, log)]);
  const tasksByFlow = groupBy(statuses, ({ flow }) => flow);
  const flows = topology.flows.map((flow): QuarantineCount => {
    const tasks = tasksByFlow.get(flow.name) ?? [];
    const table = ownTable(flow, "quarantine");
    const unread = control.manifestOf(flow.name) && tasks.find(({ partition }) => partition === null);
    return {
      flow: flow.name,
      table: table.name,
      count: sumOf(tasks, ({ quarantined }) => quarantined),
      isFiltered: rowFilterOf(table) !== undefined,
      doubt: unread?.note ?? undefined,
    };
  });
  return { flows: flows.sort((left, right) => right.count - left.count) };
}
