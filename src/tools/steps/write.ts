import { CupelError } from "../../errors.js";
import type { Step } from "../../flow/topology/plan.js";
import { quoteName, quoteText } from "../../sql/query-text.js";
import { Instant } from "../../values/instant.js";
import { typeSql, writeParquet } from "../query/parquet.js";
import type { QueryResult } from "../query/result.js";
import type { Period } from "./period.js";
import type { Part, StepStore, TableState } from "./store.js";

const PERIOD_COLUMN = "month_year";

export interface Write {
  readonly step: Step;
  readonly table: string;
  readonly period: Period | undefined;
}

/** Throws if the write would be a second one of a period that allows one. */
export async function refuseRepeat(store: StepStore, { step, table, period }: Write): Promise<void> {
  const parts = step.snapshot_mode === "refuse" ? ((await store.stateOf(table))?.parts ?? []) : [];
  if (parts.some((part) => part.period === period?.month_year)) {
    throw new CupelError(
      `${table} already has the period ${period?.month_year}. To run it again, set \`snapshot_mode: replace\`.`,
    );
  }
}

/** All or nothing. The caller holds the store's lock. */
export async function writeTable(store: StepStore, write: Write, result: QueryResult): Promise<void> {
  const { step, table, period } = write;
  const { database, rowCount } = result;
  const before = (await store.stateOf(table)) ?? { parts: [] };
  const lacksPeriod =
    step.write_mode === "snapshot" && !result.columns.some((name) => name.toLowerCase() === PERIOD_COLUMN);
  const relation = lacksPeriod
    ? `(SELECT *, ${period?.month_year} AS ${PERIOD_COLUMN} FROM ${result.relation})`
    : result.relation;
  const columns = await database.columnsOf(relation);
  const valueCounts = await database.counts(
    `SELECT ${columns.map(({ name }) => `count(${quoteName(name)})`).join(", ")} FROM ${relation}`,
  );
  const { file, path } = await store.newPart(table);
  try {
    await writeParquet(database, relation, path);
    const part: Part = {
      file,
      rowCount,
      columns: columns.map(({ name, type }, index) => ({
        name,
        type: typeSql(type),
        hasValues: valueCounts[index] !== 0,
      })),
      step: step.name,
      stepVersion: step.specVersion,
      period: period?.month_year,
      writtenAt: new Instant(Date.now()).toString(),
    };
    // A part that cannot be read back would spoil the whole table.
    const casts = part.columns.map(({ name, type }) => `CAST(${quoteName(name)} AS ${type})`);
    await database.run(`SELECT ${casts.join(", ")} FROM read_parquet(${quoteText(path)}) LIMIT 1`);
    await store.commit(table, file, stateAfter(before, part, step));
  } finally {
    await store.sweep(table);
  }
}

function stateAfter({ parts, archive }: TableState, part: Part, step: Step): TableState {
  switch (step.write_mode) {
    case "overwrite":
      return { parts: [part], archive };
    case "append":
      return { parts: [...parts, part], archive };
    case "archive":
      return {
        parts: [part],
        archive: [...(archive ?? []), ...parts.map((old) => ({ ...old, archivedAt: part.writtenAt }))],
      };
    case "snapshot":
      return { parts: [...parts.filter((old) => old.period !== part.period), part], archive };
  }
}
