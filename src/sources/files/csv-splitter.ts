import { BadInputError } from "../../errors.js";
import { Gatherer, type Piece, type Splitter } from "./pieces.js";

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;

const AT_CELL_START = 0;
const IN_PLAIN_CELL = 1;
const IN_QUOTES = 2;
/** The quote closed the cell, unless another follows. */
const AFTER_QUOTE = 3;

/**
 * One piece for each row of CSV, whose quoted cells may span lines. Rows are cut before they are parsed, so that each
 * keeps its bytes for quarantine, and a row that is broken or too large costs no other.
 */
export class CsvSplitter implements Splitter {
  private readonly gatherer = new Gatherer();
  private readonly delimiter: number;
  private state: number = AT_CELL_START;
  private line = 1;
  private firstLineOfRow = 1;
  private previousByte = 0;

  constructor(delimiter: string) {
    this.delimiter = delimiter.charCodeAt(0);
  }

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let { state, previousByte } = this;
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      if (byte === LINE_FEED || byte === CARRIAGE_RETURN) {
        this.line += byte === LINE_FEED && previousByte === CARRIAGE_RETURN ? 0 : 1;
        if (state !== IN_QUOTES) {
          if (index > start || !this.gatherer.isEmpty) {
            pieces.push(this.gatherer.take(this.firstLineOfRow, chunk.subarray(start, index)));
          }
          this.firstLineOfRow = this.line;
          start = index + 1;
          state = AT_CELL_START;
        }
      } else if (state === IN_QUOTES) {
        state = byte === QUOTE ? AFTER_QUOTE : IN_QUOTES;
      } else if (byte === this.delimiter) {
        state = AT_CELL_START;
      } else if (byte === QUOTE && state !== IN_PLAIN_CELL) {
        state = IN_QUOTES;
      } else if (byte !== SPACE || state !== AT_CELL_START) {
        state = IN_PLAIN_CELL;
      }
      previousByte = byte;
    }
    this.gatherer.add(chunk.subarray(start));
    this.state = state;
    this.previousByte = previousByte;
    return pieces;
  }

  end(): Piece[] {
    if (this.state === IN_QUOTES) {
      const message =
        "A quote opens in this row and never closes, so the rest of the file is unread. Close it, or deliver the file again if it was cut off.";
      return [this.abort(new BadInputError("cut_off", message))];
    }
    return this.gatherer.isEmpty ? [] : [this.gatherer.take(this.firstLineOfRow)];
  }

  abort(error: BadInputError): Piece {
    return { ...this.gatherer.take(this.firstLineOfRow), error };
  }
}
