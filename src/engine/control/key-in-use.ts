import { areSameColumns } from "../../flow/keys.js";

/** What a record showed of its flow's key, where that was news. */
export interface KeySighting {
  /** In the order of the key's text. */
  readonly columns: readonly string[];
  /** Those that held a number. */
  readonly numbers: readonly string[];
  /** Those that have held both numbers and text from the start. */
  readonly mixed?: readonly string[] | undefined;
  /** The same columns in the order that the message gave them, if it named them. */
  readonly named?: readonly string[] | undefined;
  readonly source: number;
  /** The load or the file that the record came in. */
  readonly delivery?: string | undefined;
  /** True if it was found in the tables of a flow that the first release began. */
  readonly isInherited?: boolean | undefined;
}

/** The key that a flow's history is filed under. The first sighting in the control topic settles it. */
export class KeyInUse {
  first: KeySighting | undefined;
  /** Known only of a flow that the first release began. */
  hasKeylessRecords = false;
  named: readonly string[] | undefined;
  readonly mixed: Set<string> = new Set();
  /** The first release let a flow have keys of several kinds of columns, and such a flow may keep them. */
  readonly otherColumns: (readonly string[])[] = [];

  add(sighting: KeySighting): void {
    if (sighting.columns.length === 0) {
      this.hasKeylessRecords = true;
      return;
    }
    this.first ??= sighting;
    if (areSameColumns(this.first.columns, sighting.columns)) {
      this.named ??= sighting.named;
      for (const name of sighting.mixed ?? []) {
        this.mixed.add(name);
      }
    } else if (sighting.isInherited) {
      this.otherColumns.push(sighting.columns);
    }
  }
}
