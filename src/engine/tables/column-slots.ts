import { type Cell, NULL_CELL, SEPARATOR } from "./cells.js";

/** Numbers a table's columns as rows show them, so that a row can be kept without its names. */
export class ColumnSlots {
  private readonly slots = new Map<string, number>();

  get names(): string[] {
    return [...this.slots.keys()];
  }

  pack(cells: ReadonlyMap<string, Cell>): string {
    const packed: Cell[] = [];
    for (const [name, cell] of cells) {
      if (!this.slots.has(name)) {
        this.slots.set(name, this.slots.size);
      }
      packed[this.slots.get(name) ?? 0] = cell;
    }
    return packed.join(SEPARATOR);
  }

  /** Gives a packed row's cells for these columns, null where it has none. */
  unpacker(columns: readonly string[]): (packed: string) => Cell[] {
    const slots = columns.map((name) => this.slots.get(name) ?? this.slots.size + 1);
    return (packed) => {
      const cells = packed.split(SEPARATOR);
      return slots.map((slot) => cells[slot] || NULL_CELL);
    };
  }
}
