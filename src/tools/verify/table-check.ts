import { findingsIn } from "../../engine/read-back.js";
import { tableColumns } from "../../flow/columns/layout.js";
import { DELETED_FLAG } from "../../flow/headers.js";
import { keyOf } from "../../flow/keys.js";
import { nullFiller } from "../../flow/records/filling.js";
import { showsOneLoad } from "../../flow/records/revisions.js";
import { isKeyedByRow, ROW_KEY } from "../../flow/records/row-key.js";
import type { SilverTable } from "../../flow/topology/plan.js";
import { toCanonical } from "../../values/canonical.js";
import type { Finding } from "../../values/finding.js";
import { parseJson } from "../../values/json-reader.js";
import { UNKNOWN_SCHEMA } from "../../values/schema.js";
import { StoredRow } from "../../values/stored-row.js";
import type { Row } from "../../values/value.js";
import { counted } from "../printers/counts.js";
import { type Doubt, describeDoubt } from "./doubts.js";
import { digestOf } from "./gathering.js";
import { type KeyFacts, NO_ROW, REFUSED, SKIPPED, type TableRows } from "./key-facts.js";
import type { Difference, Outcome } from "./outcome.js";
import { classifiedOf, contentOf } from "./records.js";
import { differingColumns } from "./spelling.js";
import type { Subject } from "./subject.js";

/** One key's rows on both sides, as texts or as digests. */
export interface Sides {
  readonly source: readonly string[];
  readonly table: readonly string[];
}

/** A side's rows, counted and summed up in a way that does not depend on their order. */
class Checksum {
  rows = 0;
  private sum = 0n;

  add(texts: readonly string[]): void {
    for (const text of texts) {
      this.rows++;
      this.sum += text === SKIPPED || text === REFUSED ? 0n : BigInt(`0x${digestOf(text)}`);
    }
  }

  toString(): string {
    return BigInt.asUintN(64, this.sum).toString(16).padStart(16, "0");
  }
}

/** Judges the keys of one silver table, and keeps its totals. */
export class TableCheck {
  readonly name: string;
  /** The columns that are not compared, and in which the table has a value. */
  readonly filled: Set<string> = new Set();
  private readonly inSource = new Checksum();
  private readonly inTable = new Checksum();
  private readonly doubts = new Map<Doubt, number>();
  /** By the setting that has the table keep what the source no longer has. */
  private readonly kept = new Map<string, number>();
  /** False where a key can have several current rows. */
  private readonly hasOneRow: boolean;
  private readonly settings: SilverTable;

  constructor(
    private readonly subject: Subject,
    private readonly index: number,
    /** The silver tables of other flows that its rows have come through. */
    private readonly tablesBefore: readonly SilverTable[],
  ) {
    this.settings = subject.compiled.flow.silver[index] as SilverTable;
    this.name = `${subject.flow.name}.${this.settings.name}`;
    this.hasOneRow = subject.keyColumns.length > 0 && !showsOneLoad(this.settings);
  }

  /** A key that is being written is right if the table has had the source's row at any time since that was read. */
  sidesOf({ sourceRows, tables, latest }: KeyFacts): Sides {
    const rows = tables[this.index] as TableRows;
    const expected = sourceRows.map((row) => row.expected[this.index] as string).filter((text) => text !== NO_ROW);
    const source = this.hasOneRow && expected.length > 1 ? [...new Set(expected)] : expected;
    if (this.hasOneRow && source.length < 2 && rows.passed.includes(source[0] ?? NO_ROW)) {
      return { source, table: source };
    }
    const isLastOnly = this.hasOneRow && this.settings.strategy === "append";
    const last = isLastOnly ? rows.current.get(latest?.rowId ?? "") : undefined;
    const table = isLastOnly ? [last ?? []].flat() : [...rows.current.values()];
    return { source, table: this.wasOvertaken({ source, table }, rows) ? source : table };
  }

  /** True if the source's row has arrived since it was read, and the table shows another that has. */
  private wasOvertaken({ source, table }: Sides, { arrived }: TableRows): boolean {
    // Where the row is the key, a delete may leave a copy that the source does not have.
    const mayBeCopy = source.length === 0 && isKeyedByRow(this.subject.flow);
    const hasArrived = (texts: readonly string[]): boolean => texts.length < 2 && arrived.has(texts[0] ?? NO_ROW);
    return this.hasOneRow && !mayBeCopy && hasArrived(source) && hasArrived(table);
  }

  noteFilled(names: Iterable<string>): void {
    for (const name of names) {
      this.filled.add(name);
    }
  }

  count({ source, table }: Sides): void {
    this.inSource.add(source);
    this.inTable.add(table);
  }

  /** The last word on a key whose sides are texts. Undefined unless it is known to be wrong. */
  judge(facts: KeyFacts, sides: Sides, doubtAboutKey: Doubt | undefined): Difference | undefined {
    const isAmbiguous = this.hasOneRow && sides.source.length > 1;
    const doubt = isAmbiguous ? "ambiguous" : doubtAboutKey;
    const found = areEqual(sides) ? undefined : this.explain(facts, sides);
    if (typeof found === "string" && !isAmbiguous) {
      this.kept.set(found, (this.kept.get(found) ?? 0) + 1);
      return undefined;
    }
    this.count(sides);
    if (found !== undefined && doubt !== undefined) {
      this.doubts.set(doubt, (this.doubts.get(doubt) ?? 0) + 1);
      return undefined;
    }
    return found as Difference | undefined;
  }

  outcome(): Omit<Outcome, "table" | "against"> {
    const { inSource, inTable } = this;
    return {
      rows: inTable.rows,
      notVerified: [...this.doubts].map(([doubt, keys]) => describeDoubt(doubt, keys)),
      notes: [...this.kept].map(([setting, keys]) => `Left out: ${counted(keys, "key")}, as ${setting} asks.`),
      evidence: {
        "Rows that the table should have": inSource.rows,
        "Rows that it has": inTable.rows,
        "Checksum of the source": String(inSource),
        "Checksum of the table": String(inTable),
      },
    };
  }

  /** For sides that are not equal. The name of a setting, where the difference is what that asks for. */
  private explain(facts: KeyFacts, sides: Sides): Difference | string {
    const [missing] = unmatched(sides.source, sides.table);
    const [extra] = unmatched(sides.table, sides.source);
    if (missing === SKIPPED) {
      return "`skip_when` or `transform`";
    }
    if (facts.sourceRows.length === 0 && this.ignoresDeletes()) {
      return "`deletes: ignore`";
    }
    const isPair = missing !== undefined && extra !== undefined;
    if (isPair && missing !== REFUSED && this.fillsNulls(missing, extra)) {
      return "`ignore_null_updates`";
    }
    const { flow, compiled } = this.subject;
    const { current } = compiled.renames;
    const holding = this.holdingBack(facts);
    const columns = missing === REFUSED ? holding?.affected_fields : isPair && differingColumns(missing, extra);
    const fault = facts.sourceRows[0]?.detail?.fault;
    return {
      flow: flow.name,
      table: this.name,
      key: this.shownKey(facts.key, missing === REFUSED ? undefined : (missing ?? extra)),
      difference: isPair ? "changed" : missing === undefined ? "extra" : "missing",
      columns: current.names((isPair && columns) || []),
      quarantined: holding?.error_code,
      detail: fault && !holding ? `The flow would send the source's row to quarantine, as ${fault}.` : undefined,
    };
  }

  /** Where the whole row is the key, or there is none, only the row can tell people which one is meant. */
  private shownKey(key: string, text: string | undefined): string {
    const { flow, compiled, keyColumns } = this.subject;
    const { current } = compiled.renames;
    const showsRow = keyColumns.length === 0 || (isKeyedByRow(flow) && text !== undefined);
    const row = current.row(parseJson(showsRow ? (text ?? "{}") : key) as Row);
    return keyOf(row, showsRow ? Object.keys(row).filter((name) => name !== ROW_KEY) : current.names(keyColumns));
  }

  private ignoresDeletes(): boolean {
    const { deletes, strategy } = this.settings;
    return (
      (deletes === "ignore" && strategy !== "append") || this.tablesBefore.some((table) => table.deletes === "ignore")
    );
  }

  private fillsNulls(source: string, table: string): boolean {
    const fillers = [...this.tablesBefore, this.settings].flatMap((each) => nullFiller(each.ignore_null_updates) ?? []);
    const stored = (text: string): StoredRow => new StoredRow(text.slice(1, -1), UNKNOWN_SCHEMA);
    const filled = fillers.reduce((row, fill) => fill(row, stored(table)), stored(source));
    return fillers.length > 0 && toCanonical(filled.values()) === table;
  }

  /** Why quarantine holds the record that the table lacks. An older fault, which the source has mended, is no reason. */
  private holdingBack({ held, latest, sourceRows }: KeyFacts): Finding | undefined {
    if (held === undefined) {
      return undefined;
    }
    const detail = sourceRows[0]?.detail;
    const record = classifiedOf(this.subject, held.row, "quarantine");
    const isSourceRow =
      detail === undefined ? held.row.flags.includes(DELETED_FLAG) : record && contentOf(record) === detail.content;
    const isLast = held.origin.arrival >= (latest?.origin.arrival ?? "");
    const isUnfit = record === undefined || detail?.fault !== undefined;
    if (!(isLast && (isSourceRow || isUnfit)) && !(isSourceRow && isUnfit)) {
      return undefined;
    }
    const system = tableColumns(this.subject.manifest.columns, "quarantine");
    const findings = findingsIn(JSON.parse(held.row.value), system);
    return findings.find(({ error_severity }) => error_severity === "fatal");
  }
}

export function areEqual({ source, table }: Sides): boolean {
  return source.length === table.length && (source.length < 2 ? source[0] === table[0] : !unmatched(source, table)[0]);
}

/** Those of the texts that are left when each of the others has taken one that equals it. */
function unmatched(texts: readonly string[], others: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const text of others) {
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return texts.filter((text) => {
    const count = counts.get(text) ?? 0;
    counts.set(text, count - 1);
    return count <= 0;
  });
}
