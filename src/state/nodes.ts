import { CorruptedError, CupelError, messageOf } from "../errors.js";
import type { Arrivals, Step } from "../history/timeline.js";
import type { StoredRow } from "../values/stored-row.js";
import { HEAD_PREFIX } from "./keys.js";
import type { Overlay } from "./overlay.js";
import { decodeSlots, encodeSlots, homeText, type Reference, referTo, type SchemaIds, type Slot } from "./row-slots.js";
import { StepBlocks } from "./step-blocks.js";
import { decodeStep, encodeStep, present } from "./step-codec.js";
import type { CacheIndex, ValueCache } from "./value-cache.js";

/** A step as it is stored. */
export interface Node {
  /** Unique in the task, and never 0. */
  readonly id: number;
  /** At each level of the skip list, the nearest earlier node that reaches it, or 0. Past its own height they are only kept right while it is the last. */
  links: number[];
  step: Step;
  /** Later steps refer to these by position, so a slot is never taken away. */
  slots: Slot[];
  encodedStep: string;
  /** As it was last written, if that was since it was read. */
  text: string | undefined;
}

/** Where a key's timeline ends, and what belongs to the key and not to any one step. */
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

/** A head's fields, which in the cache are followed by those of its last node. */
const HEAD_FIELDS = 5;

/** Reads and writes the nodes of all of a task's timelines, from its take-over until it stops. */
export class Nodes {
  private readonly blocks: StepBlocks;
  private readonly cached: CacheIndex = new Map();

  constructor(
    readonly state: Overlay,
    private readonly schemas: SchemaIds,
    readonly census: Census,
    private readonly cache: ValueCache,
  ) {
    this.blocks = new StepBlocks(state, census);
  }

  readHead(key: string): Head | undefined {
    const text = this.cache.get(this.cached, key) ?? this.state.get(HEAD_PREFIX + key);
    if (text === undefined) {
      return undefined;
    }
    const parts = text.split(SEPARATOR);
    const id = Number(parts[0]);
    const last = parts.length > HEAD_FIELDS ? this.decode(id, parts, HEAD_FIELDS) : this.read(id);
    const { entry } = last.step;
    const arrivals: Arrivals = {
      newest: parts[2] || entry.origin.arrival,
      newestPlace: parts[3] || entry.place,
      newestFollower: present(parts[4]),
    };
    return { last, arrivals, horizonId: Number(parts[1]) };
  }

  /** The last node must have been written, if it has changed. */
  writeHead(key: string, { last, arrivals, horizonId }: Head): void {
    const { entry } = last.step;
    const text = [
      last.id,
      horizonId,
      arrivals.newest === entry.origin.arrival ? "" : arrivals.newest,
      arrivals.newestPlace === entry.place ? "" : arrivals.newestPlace,
      arrivals.newestFollower,
    ].join(SEPARATOR);
    this.state.put(HEAD_PREFIX + key, text);
    const isWhole = last.slots.every(({ reference }) => reference === undefined);
    const lastText = (isWhole ? last.text : undefined) ?? this.encode(last, true);
    this.cache.set(this.cached, key, text + SEPARATOR + lastText);
  }

  deleteHead(key: string): void {
    this.state.delete(HEAD_PREFIX + key);
    this.cache.set(this.cached, key, null);
  }

  read(id: number): Node {
    return this.decode(id, this.partsOf(id), 0);
  }

  write(node: Node): void {
    node.text = this.encode(node, false);
    this.blocks.set(node.id, node.text);
  }

  delete(id: number): void {
    this.blocks.set(id, "");
  }

  create(step: Step, links: number[], previous: Node | undefined): Node {
    const node: Node = { id: this.blocks.newId(), links, step, slots: [], encodedStep: "", text: undefined };
    this.census.steps++;
    setStep(node, step, previous);
    return node;
  }

  /** Must come before each commit. */
  flush(): void {
    this.blocks.flush();
  }

  /** The cache outlives the task, and would keep its keys. */
  close(): void {
    this.cached.clear();
  }

  private encode({ links, slots, encodedStep }: Node, whole: boolean): string {
    return [links.join(","), encodeSlots(slots, this.schemas, whole), encodedStep].join(SEPARATOR);
  }

  private partsOf(id: number): string[] {
    return present(this.blocks.get(id)).split(SEPARATOR);
  }

  private readonly homeOf = ({ stepId, slot }: Reference): string => homeText(present(this.partsOf(stepId)[1]), slot);

  private decode(id: number, parts: readonly string[], start: number): Node {
    try {
      const linkText = present(parts[start]);
      const links = linkText === "" ? [] : linkText.split(",").map(Number);
      const slots = decodeSlots(present(parts[start + 1]), this.schemas, this.homeOf);
      const encodedStep = present(parts[start + 2]);
      const rows = slots.map((slot) => slot.row);
      return { id, links, step: decodeStep(encodedStep, rows), slots, encodedStep, text: undefined };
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
