import type { Cell, CompiledCell } from "./context.js";
import type { RowFacts } from "./facts.js";

/** How many of a repeating cell's values are remembered, and how many texts one gap may have in all. */
const MAX_VALUES = 4;
const MAX_GAP_TEXTS = 256;

/** The text of a gap as far as some of its cells, and what it becomes with the values that the next cell has had. */
class Branch {
  readonly text: string;
  readonly values: string[] = [];
  readonly next: Branch[] = [];

  constructor(...parts: string[]) {
    // `+` would only link the parts, and each row would have to walk them again.
    this.text = parts.join("");
  }

  follow(value: string): Branch | undefined {
    for (let index = 0; index < this.values.length; index++) {
      if (this.values[index] === value) {
        return this.next[index];
      }
    }
    return undefined;
  }
}

/** What lies between two cells that differ from row to row: names, quotes, constants and repeating cells. */
class Gap {
  private root = new Branch();
  private textCount = 0;
  /** Each with the fixed text after it. */
  private readonly cells: { readonly cell: Cell; trail: string }[] = [];

  addText(text: string): void {
    const last = this.cells.at(-1);
    if (last === undefined) {
      this.root = new Branch(this.root.text, text);
    } else {
      last.trail += text;
    }
  }

  addCell(cell: Cell): void {
    this.cells.push({ cell, trail: "" });
  }

  textFor(facts: RowFacts): string {
    let branch = this.root;
    for (const { cell, trail } of this.cells) {
      const value = cell(facts);
      branch = branch.follow(value) ?? this.grow(branch, value, trail);
    }
    return branch.text;
  }

  private grow(from: Branch, value: string, trail: string): Branch {
    const branch = new Branch(from.text, value, trail);
    from.values.unshift(value);
    from.next.unshift(branch);
    from.values.splice(MAX_VALUES);
    from.next.splice(MAX_VALUES);
    if (++this.textCount > MAX_GAP_TEXTS) {
      this.root = new Branch(this.root.text);
      this.textCount = 0;
    }
    return branch;
  }
}

/** Joins a row's JSON. The cost lies in the number of parts, so all that rows have in common is joined once. */
export class RowTemplate {
  private readonly steps: { readonly gap: Gap; readonly cell: Cell }[] = [];
  private readonly ending: Gap;

  constructor(columns: readonly (readonly [name: string, cell: CompiledCell])[]) {
    let gap = new Gap();
    for (const [name, compiled] of columns) {
      gap.addText(`,${JSON.stringify(name)}:`);
      if (compiled.kind === "constant") {
        gap.addText(compiled.json);
      } else if (compiled.kind === "repeating") {
        gap.addCell(compiled.cell);
      } else {
        const quote = compiled.kind === "text" ? '"' : "";
        gap.addText(quote);
        this.steps.push({ gap, cell: compiled.cell });
        gap = new Gap();
        gap.addText(quote);
      }
    }
    gap.addText("}");
    this.ending = gap;
  }

  render(facts: RowFacts): string {
    let text = `{${facts.members}`;
    for (const { gap, cell } of this.steps) {
      text = text + gap.textFor(facts) + cell(facts);
    }
    text += this.ending.textFor(facts);
    return facts.members === "" ? text.replace("{,", "{") : text;
  }
}
