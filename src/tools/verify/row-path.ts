import { isErasedInClear } from "../../engine/task/erased-in-clear.js";
import { BadInputError, outcomeOf, rethrowUnless } from "../../errors.js";
import { keylessKey, keyOf } from "../../flow/keys.js";
import { ProtectedSource } from "../../flow/protect/protected-source.js";
import type { Classified } from "../../flow/records/classifier.js";
import { type Coordinates, type Delivery, deliveryOf } from "../../flow/records/delivery.js";
import type { Validation } from "../../flow/records/entries.js";
import { isKeyedByRow } from "../../flow/records/row-key.js";
import { selectedKey } from "../../flow/records/selected-key.js";
import type { Shaper } from "../../flow/records/source-shaper.js";
import type { ViewInputs } from "../../flow/records/table-view.js";
import { StopRuleError } from "../../flow/rules/checks.js";
import type { TypedRow } from "../../flow/rules/transform.js";
import type { SilverTable } from "../../flow/topology/plan.js";
import type { Entry } from "../../history/entry.js";
import { NO_ARRIVAL } from "../../history/places.js";
import type { View } from "../../history/rules.js";
import { repairId } from "../../sources/addresses.js";
import type { Change } from "../../sources/change.js";
import { type Finding, fatalFinding, hasFatal, NO_FINDINGS } from "../../values/finding.js";
import { pickColumns } from "../../values/value.js";
import type { Subject } from "./subject.js";
import type { TruthRow } from "./truth.js";

/**
 * What a table is to show of a row. It is `outside` its `where`, or `skipped` by its settings, or `refused` by a rule
 * or an expression.
 */
export type Expected = TypedRow | "outside" | "skipped" | "refused";

/** A record, with what the flow makes of it. */
export interface Judged {
  readonly classified: Classified;
  /** The hash of its content. */
  readonly content: string;
  /** The code under which quarantine would hold it back. */
  readonly fault: string | undefined;
  /** By silver table. */
  readonly expected: readonly Expected[];
}

/** Whether `cupel forget` has erased a row in the flow itself, or in one that it reads. */
export type Erased = "here" | "upstream" | undefined;

/** A row of the source as the flow would take it. */
export interface Taken extends Judged {
  /** Costly, so it is asked only of rows that differ. */
  erased(): Erased;
  /** True if an earlier flow skips the row, so that only its key is known here. */
  readonly isSkippedBefore?: boolean;
}

/** With what the flow before this one, if there is one, makes of the row. */
type SentRow = TruthRow & Partial<Pick<Taken, "fault" | "erased" | "isSkippedBefore">>;

const VALIDATION: Validation = { revision: 0, runId: "", atMs: 0 };
const NONE: readonly string[] = [];

/** Takes the rows of one source through a flow's own functions, as far as that needs no history. */
export class RowPath {
  /** The columns that rows have had, before the source's `select` and after it. */
  readonly sentColumns: Set<string> = new Set();
  readonly takenColumns: Set<string> = new Set();
  /** True once an earlier flow has skipped a row whose key in this flow is not known. */
  hasUnknownSkips = false;
  private readonly at: Coordinates;
  private readonly inputs: ViewInputs;
  /** The columns from which the source's `select` makes the key. */
  private readonly keyInputs: readonly string[];
  private lastShape: Classified["shape"] | undefined;

  constructor(
    readonly subject: Subject,
    readonly source: number,
    /** For a source that is another flow's table: that flow's path, and which silver table, if not bronze. */
    readonly upstream?: { readonly path: RowPath; readonly table: number | undefined },
  ) {
    const { cluster, manifest, keyColumns, compiled } = subject;
    const initialColumns = cluster.control.columnsOf(manifest.incarnation).under(compiled.renames.first).initial;
    const nowhere = { load: undefined, fileName: undefined, line: undefined };
    this.at = { source, recordId: "", arrival: NO_ARRIVAL, receivedAtMs: Date.now(), ...nowhere };
    this.inputs = { keyColumns, initialColumns };
    const select = subject.flow.sources[source]?.select;
    this.keyInputs =
      select === undefined ? keyColumns : selectedKey(select, compiled.renames.current.names(keyColumns)).inputs;
  }

  /** The paths from the one that reads the source to this one. */
  get chain(): RowPath[] {
    return [...(this.upstream?.path.chain ?? []), this];
  }

  /** The silver tables of other flows that every row of this one has come through. */
  get tablesBefore(): SilverTable[] {
    if (this.upstream === undefined || this.subject.flow.sources.length > 1) {
      return [];
    }
    const { path, table } = this.upstream;
    return [...path.tablesBefore, ...path.subject.flow.silver.filter((_, index) => index === table)];
  }

  /**
   * Undefined for a row that the flow skips, or takes for a delete. Throws `BadInputError` if it has no key, or if a
   * flow that this one reads holds it back.
   */
  take(given: TruthRow): Taken | undefined {
    const row: SentRow | undefined = this.upstream === undefined ? given : this.fromUpstream(given, this.upstream);
    if (row?.isSkippedBefore) {
      return this.takeSkipped(row);
    }
    const change = row && this.shaped(row, this.subject.compiled.shapers[this.source]);
    if (row === undefined || change === undefined) {
      return undefined;
    }
    const { classifier } = this.subject.compiled;
    const delivery = deliveryOf(change, this.at, 0);
    const outcome = outcomeOf(() => classifier.classify(delivery, this.inputs.keyColumns));
    // An extract may lack the sequence or the code of the change, and can be compared all the same.
    const classified = outcome instanceof BadInputError ? this.byKeyAlone(delivery) : outcome;
    if (classified?.kind !== "upsert") {
      return undefined;
    }
    // Not in `judge`: a repair has the flow's own values for the columns that the source lacks.
    if (classified.shape !== this.lastShape) {
      this.lastShape = classified.shape;
      addAll(this.takenColumns, classified.shape.names);
    }
    const { content, fault, expected } = this.judge(classified);
    const erased = (): Erased => (row.erased?.() ? "upstream" : this.isErased(classified, row) ? "here" : undefined);
    return { classified, content, fault: row.fault ?? fault, expected, erased };
  }

  judge(classified: Classified): Judged {
    const { entries, views } = this.subject.compiled;
    const { delivery } = classified;
    let entry: Entry;
    try {
      entry = entries.record(classified, delivery.origin, VALIDATION);
    } catch (error) {
      rethrowUnless(error, StopRuleError);
      return { classified, content: "", fault: error.rule, expected: views.map(() => "refused") };
    }
    const seen = views.map((_, table) => this.view(entry, table));
    const fault = faultIn(entry.findings) ?? seen.map(faultOfView).find((code) => code !== undefined);
    return { classified, content: entry.content, fault, expected: seen.map(expectedOf) };
  }

  private fromUpstream(given: TruthRow, { path, table }: NonNullable<RowPath["upstream"]>): SentRow | undefined {
    const taken = path.take(given);
    const shown = table === undefined ? taken?.classified.delivery : taken?.expected[table];
    const fault = taken?.fault && `${taken.fault} in ${path.subject.flow.name}`;
    if (shown === "refused") {
      throw new BadInputError(String(fault), "The row does not reach this flow.");
    }
    if (taken !== undefined && (taken.isSkippedBefore || shown === "skipped")) {
      return path.keyOfSkipped(taken);
    }
    if (typeof shown !== "object") {
      return undefined;
    }
    const { row, schema } = path.subject.compiled.renames.current.subject(shown);
    // The refusal of another silver table does not keep the row from this one.
    const isOfRecord = taken?.expected.includes("refused") === false;
    return { row, schema, findings: NO_FINDINGS, fault: isOfRecord ? fault : undefined, erased: taken?.erased };
  }

  /** Undefined where the row is its own key, and so has no earlier version that a table could have kept. */
  private keyOfSkipped({ classified: { delivery, keyColumns } }: Taken): SentRow | undefined {
    if (keyColumns.length === 0 || isKeyedByRow(this.subject.flow)) {
      return undefined;
    }
    const key = { row: pickColumns(delivery.row, keyColumns), schema: delivery.schema };
    return { ...this.subject.compiled.renames.current.subject(key), findings: NO_FINDINGS, isSkippedBefore: true };
  }

  /** The earlier flow keeps the key's last version, and so does this one. */
  private takeSkipped(key: SentRow): Taken | undefined {
    const { shapers, views } = this.subject.compiled;
    const outcome = outcomeOf(() => {
      const change = this.hasKeyIn(key) ? this.shaped(key, shapers[this.source], "delete") : undefined;
      return change && this.byKeyAlone(deliveryOf(change, this.at, 0));
    });
    if (outcome === undefined || outcome instanceof BadInputError) {
      this.hasUnknownSkips = true;
      return undefined;
    }
    const expected = views.map((): Expected => "skipped");
    return {
      classified: outcome,
      content: "",
      fault: undefined,
      expected,
      erased: () => undefined,
      isSkippedBefore: true,
    };
  }

  /** True if the flow's key is made from no other columns than these. */
  private hasKeyIn({ row }: TruthRow): boolean {
    const { compiled, keyColumns } = this.subject;
    const comparable = (name: string): string => compiled.renames.firstInAnyCase(name).toLowerCase();
    const present = Object.keys(row).map(comparable);
    return keyColumns.length > 0 && this.keyInputs.every((name) => present.includes(comparable(name)));
  }

  /** By any erasure, however old. One from before the key was protected knows it only in clear. */
  private isErased({ delivery, shape }: Classified, sent: TruthRow): boolean {
    const { cluster, flow, compiled } = this.subject;
    const forgotten = cluster.control.forgottenOf(flow.name);
    if (forgotten.all.length === 0) {
      return false;
    }
    const longAgo = {
      recordId: repairId(this.source, ""),
      receivedAtMs: Number.NEGATIVE_INFINITY,
      fileName: undefined,
    };
    const keyUnder = (columns: readonly string[]): string =>
      columns.length === 0 ? keylessKey(shape.serialise(delivery.row).hash) : keyOf(delivery.row, columns);
    if (forgotten.covers(longAgo, keyUnder)) {
      return true;
    }
    const shaper = compiled.shapers[this.source];
    const clear = shaper instanceof ProtectedSource ? outcomeOf(() => this.shaped(sent, shaper.inClear)) : undefined;
    return (
      clear !== undefined &&
      !(clear instanceof BadInputError) &&
      isErasedInClear(forgotten, compiled, longAgo, clear.row)
    );
  }

  private shaped(
    { row, schema, findings, table }: TruthRow,
    shaper: Shaper | undefined,
    operation: "upsert" | "delete" = "upsert",
  ): Change | undefined {
    const { keyColumns } = this.subject;
    const change: Change = {
      operation,
      row,
      schema,
      keyColumns: keyColumns.length === 0 ? undefined : keyColumns,
      code: "",
      inserts: true,
      before: undefined,
      time: undefined,
      position: undefined,
      table,
      unavailable: NONE,
      findings,
    };
    if (shaper === undefined) {
      return change;
    }
    addAll(this.sentColumns, operation === "upsert" ? Object.keys(row) : NONE);
    return shaper.decoded([change], this.at, () => undefined)[0];
  }

  private byKeyAlone(delivery: Delivery): Classified | undefined {
    const classified = this.subject.compiled.classifier.classify(
      { ...delivery, mode: "withdraw" },
      this.inputs.keyColumns,
    );
    return classified && { ...classified, delivery: { ...classified.delivery, mode: "new" } };
  }

  private view(entry: Entry, table: number): View {
    try {
      return this.subject.compiled.views[table]?.view(entry, entry.row, entry.content, this.inputs) as View;
    } catch (error) {
      rethrowUnless(error, StopRuleError);
      return { kind: "failed", findings: [fatalFinding(error.rule, error.message)] };
    }
  }
}

function addAll(set: Set<string>, names: readonly string[]): void {
  for (const name of names) {
    set.add(name);
  }
}

function faultIn(findings: readonly Finding[]): string | undefined {
  return findings.find(({ error_severity }) => error_severity === "fatal")?.error_code;
}

function faultOfView(view: View): string | undefined {
  return view.kind === "outside" ? undefined : faultIn(view.findings);
}

function expectedOf(view: View): Expected {
  if (view.kind === "shown") {
    return { row: view.row.values(), schema: view.row.schema };
  }
  if (view.kind === "outside") {
    return "outside";
  }
  return hasFatal(view.findings) ? "refused" : "skipped";
}
