import { CorruptedError, CupelError, messageOf } from "../errors.js";
import type { Arrivals, Step } from "../history/timeline.js";
import { sortableInteger } from "../values/sortable.js";
import type { StoredRow } from "../values/stored-row.js";
import { HEAD_PREFIX, STEP_PREFIX } from "./keys.js";
import type { Overlay } from "./overlay.js";
import { decodeSlots, encodeSlots, homeText, type Reference, referTo, type SchemaIds, type Slot } from "./row-slots.js";
import { decodeStep, encodeStep, present } from "./step-codec.js";

/** A step as it is stored. */
export interface Node {
  /** Unique in the task, and never 0. */
  readonly id: number;
  /** At each level of the skip list, the nearest earlier node that reaches it, or 0. */
  links: number[];
  step: Step;
  /** Later steps refer to these by position, so a slot is never taken away. */
  slots: Slot[];
  encodedStep: string;
}

/** All that a record in order reads: its key's last step, with every row that the step refers to. */
export interface Head {
  readonly last: Node;
  readonly arrivals: Arrivals;
  /** 0 until something is pruned. */
  readonly horizonId: number;
}

/** The numbers of a task's state, which its checkpoint keeps. */
export interface Census {
  keys: number;
  steps: number;
  lastStepId: number;
}

const SEPARATOR = "\x1e";

/** Reads and writes the nodes of all of a task's timelines. */
export class Nodes {
  constructor(
    readonly state: Overlay,
    private readonly schemas: SchemaIds,
    readonly census: Census,
  ) {}

  readHead(key: string): Head | undefined {
    const text = this.state.get(HEAD_PREFIX + key);
    if (text === undefined) {
      return undefined;
    }
    const parts = text.split(SEPARATOR);
    const last = this.decode(Number(parts[3]), parts, undefined);
    const { entry } = last.step;
    const arrivals: Arrivals = {
      newest: parts[5] || entry.origin.arrival,
      newestPlace: parts[6] || entry.place,
      newestFollower: present(parts[7]),
    };
    return { last, arrivals, horizonId: Number(parts[4]) };
  }

  writeHead(key: string, { last, arrivals, horizonId }: Head): void {
    const { entry } = last.step;
    const parts = [
      last.links.join(","),
      encodeSlots(last.slots, this.schemas, true),
      last.encodedStep,
      last.id,
      horizonId,
      arrivals.newest === entry.origin.arrival ? "" : arrivals.newest,
      arrivals.newestPlace === entry.place ? "" : arrivals.newestPlace,
      arrivals.newestFollower,
    ];
    this.state.put(HEAD_PREFIX + key, parts.join(SEPARATOR));
  }

  deleteHead(key: string): void {
    this.state.delete(HEAD_PREFIX + key);
  }

  read(id: number): Node {
    return this.decode(id, this.partsOf(id), ({ stepId, slot }) => homeText(present(this.partsOf(stepId)[1]), slot));
  }

  write({ id, links, slots, encodedStep }: Node): void {
    const parts = [links.join(","), encodeSlots(slots, this.schemas, false), encodedStep];
    this.state.put(stepKey(id), parts.join(SEPARATOR));
  }

  delete(id: number): void {
    this.state.delete(stepKey(id));
  }

  create(step: Step, links: number[], previous: Node | undefined): Node {
    const node: Node = { id: ++this.census.lastStepId, links, step, slots: [], encodedStep: "" };
    this.census.steps++;
    setStep(node, step, previous);
    return node;
  }

  private partsOf(id: number): string[] {
    return present(this.state.get(stepKey(id))).split(SEPARATOR);
  }

  private decode(id: number, parts: readonly string[], homeOf: ((reference: Reference) => string) | undefined): Node {
    try {
      const linkText = present(parts[0]);
      const links = linkText === "" ? [] : linkText.split(",").map(Number);
      const slots = decodeSlots(present(parts[1]), this.schemas, homeOf);
      const encodedStep = present(parts[2]);
      const rows = slots.map((slot) => slot.row);
      return { id, links, step: decodeStep(encodedStep, rows), slots, encodedStep };
    } catch (error) {
      throw error instanceof CupelError
        ? error
        : new CorruptedError(`A stored step is unreadable: ${messageOf(error)}`);
    }
  }
}

/** Gives a node its step, and a slot to each of the step's rows that has none. */
export function setStep(node: Node, step: Step, previous: Node | undefined): void {
  const { slots } = node;
  node.step = step;
  node.encodedStep = encodeStep(step, (row) => {
    const known = slots.findIndex((slot) => sameRow(slot.row, row));
    return known >= 0 ? known : slots.push(slotFor(row, step, previous)) - 1;
  });
}

/** A step's rows are its own, or carried over from the step before, or those of a duplicate of the last valid record. */
export function slotFor(row: StoredRow, step: Step, previous: Node | undefined): Slot {
  if (previous === undefined) {
    return { row, reference: undefined };
  }
  const latest = previous.step.summary.latest?.entry;
  const isDuplicate = row === step.entry.row && latest?.content === step.entry.content;
  const similarText = isDuplicate ? latest.row.members : row.members;
  const index = previous.slots.findIndex((slot) => slot.row.members === similarText);
  const similar = previous.slots[index];
  return { row, reference: similar && referTo(row, similar, previous.id, index) };
}

function sameRow(left: StoredRow, right: StoredRow): boolean {
  return left === right || (left.members === right.members && left.schema === right.schema);
}

function stepKey(id: number): string {
  return STEP_PREFIX + sortableInteger(id);
}
