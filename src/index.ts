export { Catalog, type CatalogOptions, type CatalogRequest } from "./catalog/catalog.js";
export type { VersionDiff } from "./catalog/diff.js";
export type { Version } from "./catalog/ledger.js";
export { BadInputError, CupelError, UsageError } from "./errors.js";
export {
  forgetKey,
  type OperationOptions,
  type ReplayOptions,
  readStatus,
  replayFlow,
  requeueFlow,
} from "./library/operations.js";
export { type QueryOptions, queryTables, runSteps } from "./library/query.js";
export { readTable, tailTable } from "./library/read.js";
export { type RunOptions, runTopology } from "./library/run.js";
export type { Lineage } from "./lineage/graph.js";
export { lineageOf, traceColumn } from "./lineage/lineage.js";
export type { Logger } from "./logger.js";
export type { TaskStatus } from "./runtime/operations/status.js";
export type { FlowCounts, Run } from "./runtime/run.js";
export type { RunWithSinks, SinkStatus } from "./sinks/run.js";
export type { Envelope, EnvelopeEvent } from "./sources/envelopes/envelope.js";
export { registerEnvelope } from "./sources/envelopes/registry.js";
export type { StepContext, StepFunction } from "./steps/module-api.js";
export type { StepOptions, StepOutcome } from "./steps/options.js";
export type { ReadOptions } from "./tables/events.js";
export type { TableOptions } from "./tables/read-table.js";
export type { RowEvent } from "./tables/typed.js";
export { diffRows } from "./testing/diff.js";
export { TestDriver } from "./testing/driver.js";
export type { TestInput, TestMessage } from "./testing/input.js";
export { runTestFile, type TestResult } from "./testing/run-tests.js";
export { buildTopology, loadTopology, type TopologyOptions } from "./topology/load.js";
export type { Topology } from "./topology/plan.js";
export { type Problem, TopologyError } from "./topology/problems.js";
export type { TopologyInput } from "./topology/settings.js";
export { CalendarDate } from "./values/calendar-date.js";
export { Decimal } from "./values/decimal.js";
export { Instant } from "./values/instant.js";
export { toJson } from "./values/json-writer.js";
export type { Row, Value } from "./values/value.js";
