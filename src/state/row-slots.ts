import type { Schema } from "../values/schema.js";
import { StoredRow } from "../values/stored-row.js";
import { present } from "./step-codec.js";

/** Names schemas by a short id that every instance understands. */
export interface SchemaIds {
  idOf(schema: Schema): string;
  schemaOf(id: string): Schema;
}

/** An earlier step's row, with which a row shares its first and its last characters. The two stretches may overlap. */
export interface Reference {
  readonly stepId: number;
  readonly slot: number;
  readonly prefixLength: number;
  readonly suffixLength: number;
}

/** One of a step's rows. */
export interface Slot {
  readonly row: StoredRow;
  /** Undefined if this step is the row's home, and stores it whole. */
  readonly reference: Reference | undefined;
}

const SEPARATOR = "\x1f";
const SURROGATE_MASK = 0xfc00;
const HIGH_SURROGATE = 0xd800;
const LOW_SURROGATE = 0xdc00;

/** Refers a row to the home of a similar row in the step before, so that a duplicate is not stored again. */
export function referTo(row: StoredRow, similar: Slot, stepId: number, slot: number): Reference {
  const { members } = similar.row;
  const home = similar.reference ?? { stepId, slot, prefixLength: members.length, suffixLength: members.length };
  if (row.members === members) {
    return home;
  }
  return {
    stepId: home.stepId,
    slot: home.slot,
    prefixLength: Math.min(home.prefixLength, sharedLength(row.members, members, "forwards")),
    suffixLength: Math.min(home.suffixLength, sharedLength(row.members, members, "backwards")),
  };
}

/** Never ends between the halves of a surrogate pair, since one half would not survive being stored. */
function sharedLength(left: string, right: string, direction: "forwards" | "backwards"): number {
  const unitAt = (text: string, distance: number): number =>
    text.charCodeAt(direction === "forwards" ? distance : text.length - 1 - distance);
  let length = 0;
  while (unitAt(left, length) === unitAt(right, length)) {
    length++;
  }
  const firstHalf = direction === "forwards" ? HIGH_SURROGATE : LOW_SURROGATE;
  return (unitAt(left, length - 1) & SURROGATE_MASK) === firstHalf ? length - 1 : length;
}

/** Written `whole`, as for the cache, a row can be read without its home. */
export function encodeSlots(slots: readonly Slot[], schemas: SchemaIds, whole: boolean): string {
  let text = "";
  for (const { row, reference } of slots) {
    text += `${text === "" ? "" : SEPARATOR}${schemas.idOf(row.schema)}${SEPARATOR}`;
    if (reference === undefined) {
      text += SEPARATOR + row.members;
    } else {
      const { stepId, slot, prefixLength, suffixLength } = reference;
      const { length } = row.members;
      const own = whole ? row.members : row.members.slice(prefixLength, Math.max(0, length - suffixLength));
      text += `${stepId},${slot},${prefixLength},${suffixLength},${length}${SEPARATOR}${own}`;
    }
  }
  return text;
}

export function decodeSlots(text: string, schemas: SchemaIds, homeOf: (reference: Reference) => string): Slot[] {
  const fields = text.split(SEPARATOR);
  const slots: Slot[] = [];
  for (let index = 0; index < fields.length; index += 3) {
    const schema = schemas.schemaOf(present(fields[index]));
    const referenceText = present(fields[index + 1]);
    let members = present(fields[index + 2]);
    let reference: Reference | undefined;
    if (referenceText !== "") {
      const [stepId = 0, slot = 0, prefixLength = 0, suffixLength = 0, length = 0] = referenceText
        .split(",")
        .map(Number);
      reference = { stepId, slot, prefixLength, suffixLength };
      if (members.length < length) {
        const home = homeOf(reference);
        const missingLength = length - prefixLength - members.length;
        members = home.slice(0, prefixLength) + members + home.slice(home.length - missingLength);
      }
    }
    slots.push({ row: new StoredRow(members, schema), reference });
  }
  return slots;
}

/** The text of one slot that is its row's home, without decoding the others. */
export function homeText(text: string, slot: number): string {
  return present(text.split(SEPARATOR)[slot * 3 + 2]);
}
