import { CorruptedError, CupelError, messageOf } from "../../errors.js";
import type { Arrivals, Frame } from "../../history/timeline.js";
import type { StoredRow } from "../../values/stored-row.js";
import { FieldReader, FieldWriter, present } from "./fields.js";
import { FrameBlocks } from "./frame-blocks.js";
import { forEachRow, readFrame, writeFrame } from "./frame-codec.js";
import { HEAD_PREFIX } from "./keys.js";
import type { Overlay } from "./overlay.js";
import { indexOfRow, type Reference, readSlots, referTo, type SchemaIds, type Slot, writeSlots } from "./row-slots.js";
import type { Owner, ValueCache } from "./value-cache.js";

/** A frame as it is stored. */
export interface Node {
  /** Unique in the task, and never 0. */
  readonly id: number;
  /** At each level of the skip list, the nearest earlier node that reaches it, or 0. Past its own height they are only kept right while it is the last. */
  links: number[];
  frame: Frame;
  /** Later frames refer to these by position, so a slot is never taken away. */
  slots: Slot[];
}

/** Where a key's timeline ends, and what belongs to the key and not to any one frame. */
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

const SMALL_NODE_LENGTH = 8192;

/** Reads and writes the nodes of all of a task's timelines, from its take-over until it stops. */
export class Nodes {
  /** Counts the heads that the cache lacked, but not those whose rows are too large to be read ahead in numbers. */
  coldReads = 0;
  private readonly blocks: FrameBlocks;
  private readonly owner: Owner;
  private readonly fields = new FieldWriter();

  /** In the cache, a key's head is followed by its last node. */
  constructor(
    readonly state: Overlay,
    private readonly schemas: SchemaIds,
    readonly census: Census,
    private readonly cache: ValueCache,
  ) {
    this.blocks = new FrameBlocks(state, census);
    this.owner = cache.newOwner();
  }

  /** The size of the frames that the next `flush` adds to the state. */
  get unflushedBytes(): number {
    return this.blocks.unflushedBytes;
  }

  readHead(key: string): Head | undefined {
    const text = this.cache.get(this.owner, key) ?? this.state.get(HEAD_PREFIX + key);
    if (text === undefined) {
      return undefined;
    }
    const fields = new FieldReader(text);
    const id = fields.count();
    const horizonId = fields.count();
    const newest = fields.textOr("");
    const newestPlace = fields.textOr("");
    const newestDependent = fields.text();
    const last = fields.isAtEnd ? this.readCold(id) : this.decode(id, fields);
    const { origin, place } = last.frame.entry;
    const arrivals = { newest: newest || origin.arrival, newestPlace: newestPlace || place, newestDependent };
    return { last, arrivals, horizonId };
  }

  /** Has the store find what `readHead` will need. Nothing depends on it, so a failure is left for `readHead` to meet. */
  async readAhead(keys: readonly string[]): Promise<void> {
    const uncached = keys.filter((key) => !this.cache.has(this.owner, key));
    try {
      const heads = await this.state.readAhead(uncached.map((key) => HEAD_PREFIX + key));
      await this.blocks.readAhead(heads.map((head) => new FieldReader(head).count()));
    } catch {}
  }

  /** Writes the last node too, if it `hasChanged`. */
  writeHead(key: string, { last, arrivals, horizonId }: Head, hasChanged: boolean): void {
    const { fields } = this;
    const { entry } = last.frame;
    fields.reset();
    fields.count(last.id);
    fields.count(horizonId);
    fields.textUnless(arrivals.newest, entry.origin.arrival);
    fields.textUnless(arrivals.newestPlace, entry.place);
    fields.text(arrivals.newestDependent);
    this.state.put(HEAD_PREFIX + key, fields.toString());

    const nodeStart = fields.length;
    this.encode(last, true);
    this.cache.set(this.owner, key, fields);
    if (hasChanged && last.slots.every(isHome)) {
      this.blocks.set(last.id, fields, nodeStart);
    } else if (hasChanged) {
      this.write(last);
    }
  }

  deleteHead(key: string): void {
    this.state.delete(HEAD_PREFIX + key);
    this.cache.delete(this.owner, key);
  }

  read(id: number): Node {
    return this.decode(id, this.fieldsOf(id));
  }

  write(node: Node): void {
    this.fields.reset();
    this.encode(node, false);
    this.blocks.set(node.id, this.fields, 0);
  }

  delete(id: number): void {
    this.fields.reset();
    this.blocks.set(id, this.fields, 0);
  }

  create(frame: Frame, links: number[], previous: Node | undefined): Node {
    const slots: Slot[] = [];
    addSlots(slots, frame, previous);
    this.census.steps++;
    const rowsLength = slots.reduce((sum, { row }) => sum + row.members.length, 0);
    return { id: this.blocks.newId(rowsLength), links, frame, slots };
  }

  /** Must come before each commit, and after the commit before has reached the store. */
  flush(): void {
    this.blocks.flush();
  }

  private readCold(id: number): Node {
    const text = present(this.blocks.get(id));
    if (text.length <= SMALL_NODE_LENGTH) {
      this.coldReads++;
    }
    return this.decode(id, new FieldReader(text));
  }

  private encode({ links, slots, frame }: Node, whole: boolean): void {
    const { fields } = this;
    fields.count(links.length);
    for (const link of links) {
      fields.count(link ?? 0);
    }
    writeSlots(fields, slots, this.schemas, whole);
    writeFrame(fields, frame, slots);
  }

  private decode(id: number, fields: FieldReader): Node {
    try {
      const links = readLinks(fields);
      const slots = readSlots(fields, this.schemas, this.homeOf);
      return { id, links, frame: readFrame(fields, slots), slots };
    } catch (error) {
      throw error instanceof CupelError
        ? error
        : new CorruptedError(`A stored frame is unreadable: ${messageOf(error)}`);
    }
  }

  private fieldsOf(id: number): FieldReader {
    return new FieldReader(present(this.blocks.get(id)));
  }

  private readonly homeOf = ({ frameId, slot }: Reference): string => {
    const fields = this.fieldsOf(frameId);
    readLinks(fields);
    // A home is whole, so the frame's other rows need not be completed.
    return present(readSlots(fields, this.schemas, () => "")[slot]).row.members;
  };
}

function readLinks(fields: FieldReader): number[] {
  const links: number[] = [];
  for (let left = fields.count(); left > 0; left--) {
    links.push(fields.count());
  }
  return links;
}

function isHome({ reference }: Slot): boolean {
  return reference === undefined;
}

/** Gives a slot to each of the frame's rows that has none. */
export function addSlots(slots: Slot[], frame: Frame, previous: Node | undefined): void {
  forEachRow(frame, (row) => {
    if (indexOfRow(slots, row) < 0) {
      slots.push(slotFor(row, frame, previous));
    }
  });
}

/** A frame's rows are its own, or carried over from the frame before, or those of a duplicate of the last valid record. */
export function slotFor(row: StoredRow, frame: Frame, previous: Node | undefined): Slot {
  if (previous === undefined) {
    return { row, reference: undefined };
  }
  const latest = previous.frame.summary.latest?.entry;
  const isDuplicate = row === frame.entry.row && latest?.content === frame.entry.content;
  const similarText = isDuplicate ? latest.row.members : row.members;
  const index = previous.slots.findIndex((slot) => slot.row.members === similarText);
  const similar = index < 0 ? undefined : previous.slots[index];
  return { row, reference: similar && referTo(row, similar, previous.id, index) };
}
