import type { DateOrder, DecimalMark, Spelling } from "../../formats/typing/spelling.js";

/** Files have shown both, so neither holds for a file that shows none. */
export const DISPUTED = "disputed";

/** How a source's CSV files are written, as far as they have shown it. The members are named as the settings are. */
export interface Habits {
  readonly decimal_mark?: DecimalMark | typeof DISPUTED | undefined;
  readonly date_order?: DateOrder | typeof DISPUTED | undefined;
  readonly encoding?: "utf-8" | "windows-1252" | typeof DISPUTED | undefined;
}

export const HABIT_NAMES: readonly (keyof Habits)[] = ["decimal_mark", "date_order", "encoding"];

/** What holds for the file after one that has `shown` these. */
export function habitsAfter(inherited: Habits, shown: Habits): Habits {
  return {
    decimal_mark: agreed(inherited.decimal_mark, shown.decimal_mark),
    date_order: agreed(inherited.date_order, shown.date_order),
    encoding: agreed(inherited.encoding, shown.encoding),
  };
}

function agreed<Sign>(before: Sign | undefined, now: Sign | undefined): Sign | typeof DISPUTED | undefined {
  return before === undefined || now === undefined || before === now ? (before ?? now) : DISPUTED;
}

/** What a file shows itself comes first. */
export function spellingOf(inherited: Habits, shown: Habits): Spelling {
  const dateOrder = shown.date_order ?? inherited.date_order;
  const decimalMark = shown.decimal_mark ?? inherited.decimal_mark;
  return {
    dateOrder: dateOrder === DISPUTED ? undefined : dateOrder,
    decimalMark: decimalMark === DISPUTED ? undefined : decimalMark,
  };
}
