export type { TaskStatus } from "./engine/operations/status.js";
export type { FlowCounts, Run } from "./engine/run.js";
export type { ReadOptions } from "./engine/tables/events.js";
export type { TableOptions } from "./engine/tables/read-table.js";
export type { RowEvent } from "./engine/tables/typed.js";
export { BadInputError, CupelError, UsageError } from "./errors.js";
export type { TopologyOptions } from "./flow/topology/load.js";
export type { Topology } from "./flow/topology/plan.js";
export { type Problem, TopologyError } from "./flow/topology/problems.js";
export type { TopologyInput } from "./flow/topology/settings.js";
export type { Logger } from "./logger.js";
export type { RunWithSinks, SinkStatus } from "./sinks/run.js";
export type { Envelope, EnvelopeEvent } from "./sources/envelopes/envelope.js";
export { registerEnvelope } from "./sources/envelopes/registry.js";
export { Catalog, type CatalogOptions, type CatalogRequest } from "./tools/catalog/catalog.js";
export type { VersionDiff } from "./tools/catalog/diff.js";
export type { Version } from "./tools/catalog/ledger.js";
export { buildTopology, loadTopology } from "./tools/library/load.js";
export {
  dropFlow,
  forgetKey,
  type OperationOptions,
  pauseFlow,
  type ReplayOptions,
  readHealth,
  readStatus,
  replayFlow,
  requeueFlow,
  resumeFlow,
} from "./tools/library/operations.js";
export { type QueryOptions, queryTables, runSteps } from "./tools/library/query.js";
export { readTable, tailTable } from "./tools/library/read.js";
export { type RunOptions, runTopology } from "./tools/library/run.js";
export type { Lineage } from "./tools/lineage/graph.js";
export { lineageOf, traceColumn } from "./tools/lineage/lineage.js";
export type { StepContext, StepFunction } from "./tools/steps/module-api.js";
export type { StepOptions, StepOutcome } from "./tools/steps/options.js";
export { diffRows } from "./tools/testing/diff.js";
export { TestDriver } from "./tools/testing/driver.js";
export type { TestInput, TestMessage } from "./tools/testing/input.js";
export { runTestFile, type TestResult } from "./tools/testing/run-tests.js";
export { CalendarDate } from "./values/calendar-date.js";
export { Decimal } from "./values/decimal.js";
export { Instant } from "./values/instant.js";
export { toJson } from "./values/json-writer.js";
export type { Row, Value } from "./values/value.js";
