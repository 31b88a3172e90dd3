import { CupelError } from "../../errors.js";
import { silentLogger } from "../../logger.js";
import { loadTransform } from "../../rules/transform.js";
import type { Change } from "../../sources/change.js";
import { checkSourceSettings } from "../../sources/check.js";
import { openSource } from "../../sources/open.js";
import { matchField } from "../../sql/values/member.js";
import { parseDdl } from "../../values/ddl.js";
import { type Field, type Schema, UNKNOWN_SCHEMA } from "../../values/schema.js";
import type { Flow, FlowSource, Topology } from "../plan.js";
import type { Path, Problem, Report } from "../problems.js";
import { checkExpressions } from "./expressions.js";

const SAMPLED_FILES = 20;

/** The checks that read files: row functions must load, and the columns that a flow names must exist. */
export async function inspectFlows(topology: Topology): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const flow of topology.flows) {
    const report: Report = (path, message) => problems.push({ path: ["flows", flow.name, ...path], message });
    const schemas: Schema[] = [];
    for (const [index, source] of flow.sources.entries()) {
      const schema = await reporting(["source", index, "files"], report, schemaOf(topology, flow, source));
      schemas.push(schema ?? UNKNOWN_SCHEMA);
    }
    checkExpressions(flow, merge(schemas), report);
    for (const [index, { transform }] of flow.silver.entries()) {
      if (transform !== undefined) {
        await reporting(["silver", index, "transform"], report, loadTransform(transform, topology.baseDir));
      }
    }
  }
  return problems;
}

/**
 * The declared columns and those at the start of the newest files. They count as all columns if the files have
 * headers or schemas, or if the declaration has the key: without it, it plainly types only a few.
 */
async function schemaOf(topology: Topology, flow: Flow, source: FlowSource): Promise<Schema> {
  if (checkSourceSettings(source).length > 0) {
    return UNKNOWN_SCHEMA;
  }
  const declared = source.schema === undefined ? [] : parseDdl(source.schema);
  const upserts = source.files === undefined ? [] : await sampleUpserts(topology, flow, source);
  const rowColumns = new Set([
    ...upserts.flatMap(({ row }) => Object.keys(row)),
    ...[source.rescued_column ?? []].flat(),
  ]);
  const typed = merge([...new Set(upserts.map(({ schema }) => schema))]);
  const untyped = [...rowColumns].map((name): Field => ({ name, type: { kind: "any" } }));
  const fields = new Map([...untyped, ...typed.fields, ...declared].map((field) => [field.name, field]));
  const declaresKey = flow.key?.every((name) => matchField(declared, name) !== undefined) ?? false;
  return { fields: [...fields.values()], complete: declaresKey || (upserts.length > 0 && typed.complete) };
}

async function sampleUpserts({ baseDir, kafka }: Topology, flow: Flow, source: FlowSource): Promise<Change[]> {
  const { files } = await openSource(source, {
    baseDir,
    key: undefined,
    expectedColumns: [flow.key, flow.sequence_by, flow.modified_at, flow.created_at, flow.change_type?.field].flatMap(
      (names) => names ?? [],
    ),
    schemaRegistry: kafka.schema_registry,
    logger: silentLogger,
  });
  const changes: Change[] = [];
  for (const file of (await files?.list())?.slice(-SAMPLED_FILES) ?? []) {
    for await (const items of files?.read(file) ?? []) {
      changes.push(...items.flatMap(({ outcome }) => (outcome instanceof Error ? [] : outcome)));
      break;
    }
  }
  return changes.filter((change) => change.operation === "upsert");
}

/** A column that has two types counts as untyped. */
function merge(schemas: readonly Schema[]): Schema {
  const fields = new Map<string, Field>();
  for (const field of schemas.flatMap((schema) => schema.fields)) {
    const agrees = (fields.get(field.name) ?? field).type.kind === field.type.kind;
    fields.set(field.name, agrees ? field : { name: field.name, type: { kind: "any" } });
  }
  return { fields: [...fields.values()], complete: schemas.every((schema) => schema.complete) };
}

async function reporting<Result>(path: Path, report: Report, action: Promise<Result>): Promise<Result | undefined> {
  try {
    return await action;
  } catch (error) {
    if (!(error instanceof CupelError)) {
      throw error;
    }
    report(path, error.message);
    return undefined;
  }
}
