import type { Classified } from "../../flow/records/classifier.js";
import { absenceOf, bareOrigin, type Coordinates } from "../../flow/records/delivery.js";
import { showsOneLoad } from "../../flow/records/revisions.js";
import type { Load } from "../../history/entry.js";
import { MAX_ROW_BYTES } from "../../limits.js";
import { leastBytes } from "../../sources/files/typed-file.js";
import { StoredRow } from "../../values/stored-row.js";
import { LOAD_SIZES_PREFIX } from "../state/keys.js";
import { noteDoubt } from "../task/checkpoint.js";
import type { Input, Intake } from "../task/intake.js";
import type { Work } from "../task/work.js";

const MAX_REMEMBERED_SIZES = 1000;
/** A number can take this many bytes as JSON, where `leastBytes` counts one. */
const MAX_BYTES_PER_LEAST = 50;

export interface EndedLoad {
  /** The load's own, as if it were one message. */
  readonly at: Coordinates & { readonly load: Load };
  /** For messages: the file's path, or the load's id. */
  readonly name: string;
  readonly rows: number;
  /** Why its rows cannot be trusted to be all, if they cannot. */
  readonly flaw: string | undefined;
}

/** True if the line may stand for a key that is not known now, which a full extract would then delete. */
export function hidesKey({ accepted, refused }: Input): boolean {
  const hasMisfitKey = accepted.some(({ delivery, keyColumns }) =>
    delivery.findings.some(({ affected_fields }) => affected_fields.some((name) => keyColumns.includes(name))),
  );
  return refused.length > 0 || hasMisfitKey || accepted.some(isTooLarge);
}

/** Such a row is refused by the task of its key, which cannot call off the load's end. */
function isTooLarge({ delivery: { row, schema }, shape }: Classified): boolean {
  const mayBe = leastBytes(row) > MAX_ROW_BYTES / MAX_BYTES_PER_LEAST;
  return mayBe && new StoredRow(shape.serialise(row).members, schema, row).isTooLarge();
}

/** True if the end of the source's loads changes any table. */
export function endMatters({ context }: Work, source: number): boolean {
  const { flow } = context.compiled;
  return flow.sources[source]?.extract === "full" || flow.silver.some(showsOneLoad);
}

/** Tells every task that a load is complete, or tells the user why it is not. True if it told the tasks. */
export function endLoad(work: Work, intake: Intake, ended: EndedLoad): boolean {
  const { at, name, rows } = ended;
  if (!endMatters(work, at.source)) {
    return false;
  }
  const flaw = ended.flaw ?? (rows === 0 ? "it is empty" : checkSize(work, ended));
  if (flaw !== undefined) {
    warnIncomplete(work, name, flaw);
    if (at.fileName !== undefined) {
      noteDoubt(work.checkpoint, at.source, `deletes and replaces nothing, since ${flaw}`);
    }
    return false;
  }
  const origin = bareOrigin({ ...at, line: rows }, "absence");
  intake.dispatch(intake.examineDelivery(absenceOf(origin)));
  return true;
}

export function warnIncomplete({ context }: Work, name: string, flaw: string): void {
  const { flow } = context.manifest;
  const message = `${flow}: the load ${name} deletes and replaces nothing, since ${flaw}. Deliver it again, whole, as a new load.`;
  context.logger.warn({ flow, load: name }, message);
}

function checkSize({ context, state }: Work, { at, rows }: EndedLoad): string | undefined {
  const ratio = context.compiled.flow.sources[at.source]?.min_extract_ratio;
  if (ratio === undefined) {
    return undefined;
  }
  const sizes = state.getJson<[place: string, rows: number][]>(LOAD_SIZES_PREFIX + at.source) ?? [];
  const index = sizes.findLastIndex(([place]) => place < at.load.place);
  const rowsBefore = sizes[index]?.[1] ?? 0;
  // A file that has grown ends a second time.
  sizes.splice(index + 1, sizes[index + 1]?.[0] === at.load.place ? 1 : 0, [at.load.place, rows]);
  state.putJson(LOAD_SIZES_PREFIX + at.source, sizes.slice(-MAX_REMEMBERED_SIZES));
  const isTooSmall = rows < rowsBefore * ratio;
  return isTooSmall
    ? `its ${rows} rows are fewer than min_extract_ratio of the ${rowsBefore} in the load before`
    : undefined;
}
