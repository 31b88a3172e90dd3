import type { Cell } from "../../engine/tables/cells.js";

/** Turns rows into text, chunk by chunk. The first text has the heading, even if there are no rows. */
export type Printer = (rows: readonly (readonly Cell[])[]) => string;
