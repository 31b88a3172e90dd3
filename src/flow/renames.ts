import { matchName } from "../sql/values/member.js";
import { toCanonical } from "../values/canonical.js";
import type { Field, Schema } from "../values/schema.js";
import { column, type Row, setColumn } from "../values/value.js";
import type { Flow, SilverTable } from "./topology/plan.js";

/** `renames` as it is written: each old name with the one that followed it. */
export type WrittenRenames = Readonly<Record<string, string>>;

export const CLASH_REMEDY = "If they are two columns, leave one out or give it a third name in the source's `select`.";

/** Gives renamed columns other names. What has none of them is returned as it is. */
export class Naming {
  private readonly schemas = new WeakMap<Schema, Schema>();

  /** Holds only the names that change. A column can get several. */
  constructor(private readonly targets: ReadonlyMap<string, readonly string[]>) {}

  readonly name = (name: string): string => this.targets.get(name)?.[0] ?? name;

  changes(names: readonly string[]): boolean {
    return this.targets.size > 0 && names.some((name) => this.targets.has(name));
  }

  names(names: readonly string[]): readonly string[] {
    return this.changes(names) ? [...new Set(names.flatMap((name) => this.targets.get(name) ?? name))] : names;
  }

  /** Where two names become one, a value wins over a null. */
  row(row: Row): Row {
    if (this.targets.size === 0 || !this.changes(Object.keys(row))) {
      return row;
    }
    const renamed: Row = {};
    for (const [name, value] of Object.entries(row)) {
      for (const target of this.targets.get(name) ?? [name]) {
        setColumn(renamed, target, value ?? column(renamed, target));
      }
    }
    return renamed;
  }

  fields(fields: readonly Field[]): readonly Field[] {
    const byName = new Map<string, Field>();
    for (const { name, type } of fields) {
      for (const target of this.names([name]).filter((one) => type.kind !== "any" || !byName.has(one))) {
        byName.set(target, { name: target, type });
      }
    }
    return [...byName.values()];
  }

  schema(schema: Schema): Schema {
    if (this.targets.size === 0) {
      return schema;
    }
    const renamed = this.schemas.get(schema) ?? { ...schema, fields: this.fields(schema.fields) };
    this.schemas.set(schema, renamed);
    return renamed;
  }

  subject<Subject extends { readonly row: Row; readonly schema: Schema }>(subject: Subject): Subject {
    return this.targets.size === 0
      ? subject
      : { ...subject, row: this.row(subject.row), schema: this.schema(subject.schema) };
  }
}

/**
 * A flow's renamed columns. Keys, hashes and the state know a column by its first name for ever, so a rename changes
 * no id and no hash. It gets its current name only as a row is published.
 */
export class Renames {
  /** Each column's names, from its first to its current one. */
  readonly columns: readonly (readonly string[])[];
  readonly first: Naming;
  readonly current: Naming;

  constructor(written: WrittenRenames = {}) {
    const followers = new Set(Object.values(written));
    const byCurrent = new Map<string, string[]>();
    for (const start of Object.keys(written).filter((name) => !followers.has(name))) {
      const chain = chainFrom(start, written);
      const current = chain.pop() as string;
      byCurrent.set(current, [...new Set([...(byCurrent.get(current) ?? []), ...chain])]);
    }
    this.columns = [...byCurrent].map(([current, former]) => [...former, current]);
    this.first = this.naming((names) => names.slice(0, 1));
    this.current = this.naming((names) => names.slice(-1));
  }

  get isEmpty(): boolean {
    return this.columns.length === 0;
  }

  get formerNames(): string[] {
    return this.columns.flatMap((names) => names.slice(0, -1));
  }

  readonly namesOf = (name: string): readonly string[] => this.columns.find((names) => names.includes(name)) ?? [name];

  /** For SQL, which may call a column by any of its names. Those that it does not mention get their current name. */
  asCalledIn(mentioned: readonly string[]): Naming {
    return this.naming((names) => {
      const called = new Set(mentioned.flatMap((name) => matchName(names, name) ?? []));
      return called.size === 0 ? names.slice(-1) : [...called];
    });
  }

  /** The first name of a column in a list that ignores letter case. */
  readonly firstInAnyCase = (name: string): string => {
    const exact = matchName(this.columns.flat(), name) ?? name;
    return this.first.changes([exact]) ? this.first.name(exact) : name;
  };

  /** Why a row cannot be renamed, if it has different values under two names of one column. */
  clashIn(row: Row): string | undefined {
    for (const names of this.columns) {
      const filled = names.filter((name) => column(row, name) !== null);
      if (filled.length > 1 && new Set(filled.map((name) => toCanonical(column(row, name)))).size > 1) {
        return `different values in "${filled.join('" and "')}", which \`renames\` makes one column`;
      }
    }
    return undefined;
  }

  private naming(pick: (names: readonly string[]) => readonly string[]): Naming {
    const targets = new Map<string, readonly string[]>();
    for (const names of this.columns) {
      const picked = pick(names);
      for (const name of names.filter((one) => picked.length > 1 || one !== picked[0])) {
        targets.set(name, picked);
      }
    }
    return new Naming(targets);
  }
}

/** A name and those that followed it. A cycle ends where it would repeat. */
export function chainFrom(start: string, written: WrittenRenames): string[] {
  const chain: string[] = [];
  for (let name: string | undefined = start; name !== undefined && !chain.includes(name); ) {
    chain.push(name);
    name = Object.hasOwn(written, name) ? written[name] : undefined;
  }
  return chain;
}

/** The flow with the names that its state knows, in the settings that are not SQL. */
export function underFirstNames(flow: Flow, { first, firstInAnyCase, isEmpty }: Renames): Flow {
  if (isEmpty) {
    return flow;
  }
  const renameTable = (table: SilverTable): SilverTable => {
    const nulls = table.ignore_null_updates;
    const listed = Array.isArray(nulls) ? nulls.map(firstInAnyCase) : nulls;
    return {
      ...table,
      track: table.track?.map(firstInAnyCase),
      track_except: table.track_except?.map(firstInAnyCase),
      ignore_null_updates:
        typeof listed === "object" && "except" in listed ? { except: listed.except.map(firstInAnyCase) } : listed,
    };
  };
  return {
    ...flow,
    key: flow.key?.map(first.name),
    sequence_by: flow.sequence_by?.map(first.name),
    modified_at: flow.modified_at && first.name(flow.modified_at),
    created_at: flow.created_at && first.name(flow.created_at),
    change_type: flow.change_type && {
      ...flow.change_type,
      field: flow.change_type.field && firstInAnyCase(flow.change_type.field),
    },
    hash: { ...flow.hash, columns: flow.hash.columns?.map(first.name) },
    silver: flow.silver.map(renameTable),
  };
}
