// Nobody has approved a staged version, and opening its page has it tried. That trial must reach no further than the
// flows that the console serves. One that would, with its code, its input or its logins, waits for a request.

import { tablesOf } from "../../../engine/tables/resolve.js";
import type { Flow, FlowSource } from "../../../flow/topology/plan.js";
import type { Ledger } from "../../catalog/ledger.js";
import { isSame, labelOf } from "../../catalog/select.js";
import { readsFlow } from "../../catalog/upstream.js";
import { flowIn, type TrialPlan } from "./plan.js";
import { newSecrets } from "./written-reach.js";

/** What the trial would do that nobody has approved, each in words that follow "it would". */
export function unapprovedActs(ledger: Ledger, plan: TrialPlan): string[] {
  const versions = [plan.version, ...plan.companions];
  if (plan.version.kind === "step") {
    const programOf = (name: string): string | undefined => plan.after.steps.find((one) => one.name === name)?.program;
    const isRun = ({ kind, name }: (typeof versions)[number]): boolean =>
      kind === "step" && programOf(name) === programOf(plan.version.name);
    return versions.filter(isRun).map((step) => `run the query or module of ${labelOf(step)}`);
  }
  return plan.tried.flatMap((flow) => {
    const version = versions.find((one) => isSame(one, { kind: "flow", name: flow.name }));
    const secrets = version === undefined ? [] : newSecrets(ledger, version);
    return [
      ...newFunctions(plan, flow).map((table) => `run the new or changed row function of ${flow.name}.${table}`),
      ...flow.sources.filter((source) => !isServed(plan, flow, source)).map((source) => `read ${inputInWords(source)}`),
      ...secrets.map((setting) => `use \`${setting}\` of ${flow.name}`),
    ];
  });
}

/** True if the flow has this very input already, in the catalog or in the console's topology. */
export function isOwnInput({ served, before }: TrialPlan, { name }: Flow, source: FlowSource): boolean {
  const own = [served, before].flatMap((topology) => flowIn(topology, name)?.sources ?? []);
  return own.some((other) => inputOf(other) === inputOf(source));
}

/** A module's path holds a digest of the version's files, so the same path is the same code. */
function newFunctions({ before }: TrialPlan, flow: Flow): string[] {
  const approved = new Set(before.flows.flatMap(({ silver }) => silver.map(({ transform }) => transform)));
  const fresh = flow.silver.filter(({ transform }) => transform !== undefined && !approved.has(transform));
  return fresh.map(({ name }) => name);
}

function isServed(plan: TrialPlan, flow: Flow, source: FlowSource): boolean {
  const tables = plan.served.flows.flatMap(tablesOf);
  return (
    isOwnInput(plan, flow, source) ||
    plan.tried.some((other) => readsFlow(source, other)) ||
    tables.some(({ name, topic }) => name === source.flow && topic === source.topic)
  );
}

function inputOf({ topic, remoteTopic, files, delta, table, cluster }: FlowSource): string {
  return JSON.stringify([remoteTopic ?? topic, files, delta, table, cluster?.brokers]);
}

function inputInWords({ topic, remoteTopic, files, delta, table, cluster }: FlowSource): string {
  const part = table === undefined ? "" : `the table \`${table}\` in `;
  if (files !== undefined) {
    return `${part}${delta === undefined ? "the files" : "the Delta table"} \`${files}\``;
  }
  const place = cluster === undefined ? "" : ` at \`${cluster.brokers.join(",")}\``;
  return `${part}the topic \`${remoteTopic ?? topic}\`${place}`;
}
