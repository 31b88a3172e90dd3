import { createHash } from "node:crypto";
import { BadInputError } from "../../errors.js";
import { isUpdate } from "../../history/entry.js";
import type { Change } from "../../sources/change.js";
import { canonicalColumns } from "../../values/canonical.js";
import { withComparableJson } from "../../values/json-columns.js";
import type { Schema } from "../../values/schema.js";
import type { Row } from "../../values/value.js";
import type { Flow } from "../topology/plan.js";
import { type ColumnTest, contentTest } from "./content.js";

/** The column that stands for `key: ["*"]`. A hash keeps keys short, and the same when a column is added as null. */
export const ROW_KEY = "sys_row_key";

const HASH_DIGITS = 32;
const NO_BEFORE_IMAGE =
  'Under `key: ["*"]` an update needs the whole row as it was before. Have the source send it: in PostgreSQL, with ' +
  "REPLICA IDENTITY FULL. A feed that sends it as a row of its own must be read from files or from its table.";

export function isKeyedByRow({ key }: Pick<Flow, "key">): boolean {
  return key?.length === 1 && key[0] === ROW_KEY;
}

/** Gives the rows of a table without a primary key a key that is made from all of their values. */
export class RowKey {
  private readonly counts: ColumnTest;

  constructor(flow: Flow, rename: (name: string) => string) {
    this.counts = contentTest({ ...flow, hash: { ...flow.hash, columns: undefined } }, rename);
  }

  /** An update is a delete of one row and an insert of another. Throws `BadInputError`. */
  split(change: Change): Change[] {
    if (change.operation !== "upsert" || change.inserts || (change.before === undefined && !isUpdate(change))) {
      return [change];
    }
    if (change.before === undefined || change.unavailable.length > 0) {
      throw new BadInputError("no_before_image", NO_BEFORE_IMAGE);
    }
    const before = change.before();
    if (this.of(before, change.schema) === this.of(change.row, change.schema)) {
      return [change];
    }
    return [asDeleteOf(before, change), asInsert(change)];
  }

  addTo(row: Row, schema: Schema): Row {
    // A retraction from another flow has nothing but its key.
    const isBare = Object.hasOwn(row, ROW_KEY) && Object.keys(row).length === 1;
    return isBare ? row : { ...row, [ROW_KEY]: this.of(row, schema) };
  }

  private of(row: Row, schema: Schema): string {
    const names = Object.keys(row).filter((name) => name !== ROW_KEY && this.counts(name));
    const canonical = canonicalColumns(withComparableJson(row, schema), names.sort());
    return createHash("sha256").update(canonical).digest("hex").slice(0, HASH_DIGITS);
  }
}

/** What a change does to the rows that pass a test. The row before it counts too, since that is a key of its own. */
export function amongRowsThat(passes: (row: Row) => boolean, change: Change): Change | undefined {
  if (change.operation === "delete") {
    return passes(change.row) ? change : undefined;
  }
  const before = change.before?.();
  if (before === undefined) {
    return change;
  }
  if (!passes(before)) {
    return asInsert(change);
  }
  return passes(change.row) ? change : asDeleteOf(before, change);
}

function asDeleteOf(row: Row, update: Change): Change {
  return { ...update, operation: "delete", row, findings: [], before: undefined, image: undefined };
}

function asInsert(update: Change): Change {
  return { ...update, inserts: true, before: undefined, image: undefined };
}
