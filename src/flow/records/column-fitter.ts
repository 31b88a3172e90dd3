import { column, type Row, setColumn } from "../../values/value.js";
import type { SilverTable } from "../topology/plan.js";
import type { ColumnList } from "./column-list.js";

type FitSettings = Pick<SilverTable, "name" | "strategy" | "auto_expand" | "auto_shrink">;

/** Gives a row the columns of its table: null for those that it lacks, and none of those that may not come in. */
export class ColumnFitter {
  private listVersion = -1;
  private wanted: readonly string[] = [];
  private barred: ReadonlySet<string> = new Set();

  constructor(
    private readonly table: FitSettings,
    private readonly list: ColumnList,
    /** In lower case. An expression that names a column gets it. */
    private readonly named: ReadonlySet<string>,
    private readonly warnOnce: (message: string) => void,
  ) {}

  /** The row itself if it fits. */
  fit(row: Row): Row {
    if (this.listVersion !== this.list.version) {
      this.update();
    }
    const names = Object.keys(row);
    if (this.barred.size === 0 && (names.length === this.list.fields.size || this.wanted.length === 0)) {
      return row;
    }
    const fitted: Row = {};
    for (const name of [...this.wanted, ...names]) {
      if (!this.barred.has(name)) {
        setColumn(fitted, name, column(row, name));
      }
    }
    return fitted;
  }

  private update(): void {
    const { table, list } = this;
    const all = [...list.fields.keys()];
    const isBarred = (name: string): boolean => !list.initial.has(name) && !this.named.has(name.toLowerCase());
    this.listVersion = list.version;
    this.barred = new Set(table.auto_expand ? [] : all.filter(isBarred));
    const vanished = new Set(table.auto_shrink ? list.vanished() : []);
    this.wanted = table.strategy === "drop_create" ? [] : all.filter((name) => !vanished.has(name));
    for (const name of this.barred) {
      this.warnOnce(`The new source column "${name}" is left out of ${table.name}, since auto_expand is false.`);
    }
  }
}
