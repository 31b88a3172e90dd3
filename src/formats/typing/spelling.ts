export type DateOrder = "dmy" | "mdy";
export type DecimalMark = "." | ",";

/** What settles a date such as 01/02/2024 and a number such as 1,234. Undefined where nothing does. */
export interface Spelling {
  readonly dateOrder: DateOrder | undefined;
  readonly decimalMark: DecimalMark | undefined;
}

/** The answer of a cast whose value does not fit. */
export class Misfit {
  /** `advice` is whole sentences that name the cause and the remedy, if more is known than that it does not fit. */
  constructor(readonly advice: string = "") {}
}

export const MISFIT: Misfit = new Misfit();
