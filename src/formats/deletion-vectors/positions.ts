/** As in a roaring bitmap, positions that differ only in their low 16 bits share a block. */
export const BLOCK_POSITIONS = 65_536;
export const BLOCK_BYTES: number = BLOCK_POSITIONS / 8;

export interface Block {
  /** A bit for each position, the lowest first. */
  readonly bits: Uint8Array;
  size: number;
}

/** A set of the positions of rows in one data file, counted from 0. */
export class Positions implements Iterable<number> {
  /** By position divided by `BLOCK_POSITIONS`. None is empty. */
  constructor(readonly blocks: Map<number, Block> = new Map()) {}

  static of(positions: Iterable<number>): Positions {
    return new Positions().with(positions);
  }

  get size(): number {
    let size = 0;
    for (const block of this.blocks.values()) {
      size += block.size;
    }
    return size;
  }

  has(position: number): boolean {
    const block = this.blocks.get(Math.floor(position / BLOCK_POSITIONS));
    return block !== undefined && hasBit(block.bits, position % BLOCK_POSITIONS);
  }

  add(position: number): void {
    const key = Math.floor(position / BLOCK_POSITIONS);
    let block = this.blocks.get(key);
    if (block === undefined) {
      block = emptyBlock();
      this.blocks.set(key, block);
    }
    addToBlock(block, position % BLOCK_POSITIONS);
  }

  /** A copy that has these too. */
  with(positions: Iterable<number>): Positions {
    const copy = new Positions();
    for (const [key, { bits, size }] of this.blocks) {
      copy.blocks.set(key, { bits: new Uint8Array(bits), size });
    }
    for (const position of positions) {
      copy.add(position);
    }
    return copy;
  }

  /** Ascending. */
  *[Symbol.iterator](): Iterator<number> {
    for (const [key, block] of this.sortedBlocks()) {
      for (const low of membersOf(block)) {
        yield key * BLOCK_POSITIONS + low;
      }
    }
  }

  sortedBlocks(): [key: number, block: Block][] {
    return [...this.blocks].sort(([left], [right]) => left - right);
  }
}

export function emptyBlock(): Block {
  return { bits: new Uint8Array(BLOCK_BYTES), size: 0 };
}

export function addToBlock(block: Block, low: number): void {
  if (!hasBit(block.bits, low)) {
    block.bits[low >>> 3] = (block.bits[low >>> 3] as number) | (1 << (low & 7));
    block.size++;
  }
}

/** Ascending. */
export function membersOf({ bits, size }: Block): Uint16Array {
  const members = new Uint16Array(size);
  for (let byte = 0, count = 0; count < size; byte++) {
    for (let rest = bits[byte] as number; rest !== 0; rest &= rest - 1) {
      members[count++] = byte * 8 + 31 - Math.clz32(rest & -rest);
    }
  }
  return members;
}

function hasBit(bits: Uint8Array, index: number): boolean {
  return ((bits[index >>> 3] as number) & (1 << (index & 7))) !== 0;
}
