import type { Classified } from "../../flow/records/classifier.js";
import type { ColumnList } from "../../flow/records/column-list.js";
import { foldedName } from "../../sources/files/csv-header.js";
import { preview } from "../../values/preview.js";

const MAX_NAMES_SHOWN = 5;

/**
 * A warning if a record's new columns seem to be old ones under other names, which would split each one's history in
 * two. A column that is only added, or only dropped, is ordinary.
 */
export function renamingWarning({ shape, delivery }: Classified, columns: ColumnList): string | undefined {
  const { schema, origin } = delivery;
  const path = origin.fileName;
  const present = new Set([...shape.names, ...schema.fields.map(({ name }) => name)]);
  const added = [...present].filter((name) => !columns.fields.has(name));
  const previous = columns.newest(origin.source);
  // Without a header or a schema a row may leave any column out, so there only a like name is a sign.
  const isExact = schema.complete && previous?.complete === true;
  const earlier = isExact ? previous.fields.map(({ name }) => name) : [...columns.fields.keys()];
  const absent = earlier.filter((name) => !present.has(name));
  const [now, before] = isExact ? [added, absent] : [namedLike(added, absent), namedLike(absent, added)];
  if (path === undefined || now.length === 0 || before.length === 0) {
    return undefined;
  }
  return (
    `${path} has ${listed(now)}, which is new, and lacks ${listed(before)}. They load as different columns. ` +
    "If they are the same, mend the name in the file or with the source's `select`, and replay the flow."
  );
}

function namedLike(names: readonly string[], others: readonly string[]): string[] {
  const folded = new Set(others.map(foldedName));
  return names.filter((name) => folded.has(foldedName(name)));
}

function listed(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map(preview).join(", ");
  return names.length > MAX_NAMES_SHOWN ? `${shown} and ${names.length - MAX_NAMES_SHOWN} more` : shown;
}
