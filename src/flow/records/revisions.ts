import { CupelError } from "../../errors.js";
import type { Entry } from "../../history/entry.js";
import type { Rules, SilverRules } from "../../history/rules.js";
import { type Finding, hasFatal } from "../../values/finding.js";
import { usesRole } from "../columns/catalog.js";
import type { CompiledFlow } from "../compile.js";
import type { Flow, SilverTable } from "../topology/plan.js";
import { tieRuleOf } from "./content.js";
import { fillPlaceholders, nullFiller } from "./filling.js";
import { TableView } from "./table-view.js";

/** The settings that may change without a replay. Each record keeps those that it was checked under. */
export interface Revision {
  readonly specVersion: number | undefined;
  readonly quality: Flow["quality"];
  readonly silver: readonly SilverTable[];
}

export function revisionOf({ specVersion, quality, silver }: Flow): Revision {
  return { specVersion, quality, silver };
}

export function showsOneLoad({ strategy }: SilverTable): boolean {
  return strategy === "truncate" || strategy === "drop_create";
}

/** A task's revisions, of which the last is today's, and the rules that the history takes from them. */
export class Revisions {
  private readonly rulesByKey = new Map<string, Rules>();
  private lastUsed: { keyColumns: readonly string[]; rules: Rules } | undefined;

  private constructor(
    private readonly compiled: CompiledFlow,
    private readonly revisions: readonly Revision[],
    private readonly views: readonly (readonly TableView[])[],
  ) {}

  static async compile(compiled: CompiledFlow, revisions: readonly Revision[]): Promise<Revisions> {
    const views: (readonly TableView[])[] = [];
    for (const revision of revisions.slice(0, -1)) {
      views.push(await Promise.all(compiled.flow.silver.map((_, index) => compileEarlier(compiled, revision, index))));
    }
    return new Revisions(compiled, revisions, [...views, compiled.views]);
  }

  get current(): number {
    return this.revisions.length - 1;
  }

  specVersionOf(revision: number): number | undefined {
    return this.revisions[revision]?.specVersion;
  }

  /** The key's columns always stay in silver, and an envelope may name them anew with each message. */
  rulesFor(keyColumns: readonly string[]): Rules {
    if (this.lastUsed?.keyColumns !== keyColumns) {
      const name = JSON.stringify(keyColumns);
      const rules = this.rulesByKey.get(name) ?? this.makeRules(keyColumns);
      this.rulesByKey.set(name, rules);
      this.lastUsed = { keyColumns, rules };
    }
    return this.lastUsed.rules;
  }

  /** The expressions that fail on a record which needs no filling. Such a record must not put its rivals in conflict. */
  failuresOf(entry: Entry, keyColumns: readonly string[]): Finding[] {
    const isComplete = entry.kind === "upsert" && entry.origin.unavailable.length === 0 && !hasFatal(entry.findings);
    return this.compiled.views.flatMap((table, index) => {
      const needsNoFilling = isComplete && this.compiled.flow.silver[index]?.ignore_null_updates === false;
      const view =
        needsNoFilling && table.canFail ? table.view(entry, entry.row, entry.content, keyColumns) : undefined;
      return view?.kind === "failed" ? view.findings : [];
    });
  }

  private makeRules(keyColumns: readonly string[]): Rules {
    const { flow, sources, shapes } = this.compiled;
    return {
      onTie: tieRuleOf(flow),
      loadsInterleave: sources.some((source) => !source.filesAreLoads),
      lateWindowMs: flow.lateWindowMs,
      fillPlaceholders: this.compiled.hasPlaceholders ? fillPlaceholders : undefined,
      contentOf: (row) => shapes.serialise(row.values()).hash,
      silver: flow.silver.map((table, index) => this.makeTableRules(table, index, keyColumns)),
    };
  }

  private makeTableRules(table: SilverTable, index: number, keyColumns: readonly string[]): SilverRules {
    const viewOf = (entry: Entry): TableView => (this.views[entry.revision] ?? this.compiled.views)[index] as TableView;
    const keepsByStrategy = { historize: "versions", upsert: "open" } as const;
    return {
      keeps:
        table.strategy === "historize" || table.strategy === "upsert" ? keepsByStrategy[table.strategy] : "records",
      deletes: showsOneLoad(table) ? "ignore" : table.deletes,
      showsLastSeen: usesRole(this.compiled.flow.columns, "silver", "last_seen_at"),
      fillNulls: nullFiller(table.ignore_null_updates),
      view: (entry, filled, content) => viewOf(entry).view(entry, filled, content, keyColumns),
      deletedRow: (entry) => viewOf(entry).deletedRow(entry, keyColumns),
    };
  }
}

async function compileEarlier(compiled: CompiledFlow, revision: Revision, index: number): Promise<TableView> {
  const today = compiled.views[index] as TableView;
  const table = revision.silver[index];
  if (table === undefined) {
    return today;
  }
  // A rule that has since been dropped must not stop the flow over a record that it let through.
  const quality = table.quality.filter((rule) => rule.severity !== "stop");
  try {
    return await TableView.compile({ ...table, quality }, compiled.viewContext);
  } catch (error) {
    if (!(error instanceof CupelError)) {
      throw error;
    }
    compiled.warnOnce(`Corrections to older rows of ${table.name} use today's settings. ${error.message}`);
    return today;
  }
}
