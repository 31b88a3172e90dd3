import { BadInputError } from "../../errors.js";
import { Gatherer, type Piece, type Splitter } from "./pieces.js";

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPENING_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const CLOSING_BRACKET = 0x5d;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;

/** Tells JSON Lines from one array or indented objects, by the start of the file. */
export function jsonSplitterFor(head: Buffer): Splitter {
  const text = head.toString("latin1").trimStart();
  const lineEnd = text.search(/[\r\n]/);
  const firstLine = (lineEnd < 0 ? text : text.slice(0, lineEnd)).trimEnd();
  const rest = text.slice(firstLine.length).trimStart();
  const isArray = firstLine.startsWith("[") && !(firstLine.endsWith("]") && /^[{[]/.test(rest));
  if (isArray || (firstLine === "{" && rest.startsWith('"'))) {
    return new JsonValueSplitter();
  }
  return new LineSplitter(
    text.trimEnd().includes("\r") && !text.trimEnd().includes("\n") ? CARRIAGE_RETURN : LINE_FEED,
  );
}

/** One piece for each line that is not blank, so a broken line harms no other. */
class LineSplitter implements Splitter {
  private readonly gatherer = new Gatherer();
  private line = 1;

  constructor(private readonly lineEnd: number) {}

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    while (start < chunk.length) {
      const end = chunk[start] === this.lineEnd ? start : chunk.indexOf(this.lineEnd, start);
      if (end < 0) {
        break;
      }
      if (end > start || !this.gatherer.isEmpty) {
        addUnlessBlank(pieces, this.gatherer.take(this.line, chunk.subarray(start, end)));
      }
      this.line++;
      start = end + 1;
    }
    this.gatherer.add(chunk.subarray(start));
    return pieces;
  }

  end(): Piece[] {
    const pieces: Piece[] = [];
    addUnlessBlank(pieces, this.gatherer.take(this.line));
    return pieces;
  }

  abort(error: BadInputError): Piece {
    return { ...this.gatherer.take(this.line), error };
  }
}

/** Leaves out the space at the line's end, and the comma of a line that was copied from an array. */
function addUnlessBlank(pieces: Piece[], piece: Piece): void {
  const { bytes } = piece;
  let end = bytes.length;
  while (end > 0 && isSpace(bytes[end - 1] ?? 0)) {
    end--;
  }
  if (bytes[end - 1] === COMMA && bytes[end - 2] === CLOSING_BRACE) {
    end--;
  }
  if (end === bytes.length ? end > 0 : piece.error !== undefined) {
    pieces.push(piece);
  } else if (end > 0) {
    pieces.push({ line: piece.line, bytes: bytes.subarray(0, end) });
  }
}

function isSpace(byte: number): boolean {
  return byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN || byte === 0x09;
}

/** One piece for each element of an array, or each of several values, numbered from 1. It only counts brackets. */
class JsonValueSplitter implements Splitter {
  private readonly gatherer = new Gatherer();
  private count = 0;
  private depth = 0;
  private inArray = false;
  private inValue = false;
  private inString = false;
  private isEscaped = false;

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    const finish = (end: number): void => {
      pieces.push(this.gatherer.take(++this.count, chunk.subarray(start, end)));
      this.inValue = false;
    };
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      if (this.inString) {
        this.inString = this.isEscaped || byte !== QUOTE;
        this.isEscaped = !this.isEscaped && byte === BACKSLASH;
        continue;
      }
      if (this.depth === 0 && this.liesBetweenValues(byte)) {
        if (this.inValue) {
          finish(index);
        }
        continue;
      }
      if (!this.inValue) {
        this.inValue = true;
        start = index;
      }
      if (byte === QUOTE) {
        this.inString = true;
      } else if (byte === OPENING_BRACE || byte === OPENING_BRACKET) {
        this.depth++;
      } else if ((byte === CLOSING_BRACE || byte === CLOSING_BRACKET) && this.depth > 0 && --this.depth === 0) {
        finish(index + 1);
      }
    }
    if (this.inValue) {
      this.gatherer.add(chunk.subarray(start));
    }
    return pieces;
  }

  end(): Piece[] {
    if (this.inArray || this.inString || this.depth > 0) {
      return [this.abort(new BadInputError("cut_off", "The file ends before its JSON does. Deliver it again, whole."))];
    }
    return this.inValue ? [this.gatherer.take(++this.count)] : [];
  }

  abort(error: BadInputError): Piece {
    return { ...this.gatherer.take(++this.count), error };
  }

  /** Also notes the brackets of the outer array. */
  private liesBetweenValues(byte: number): boolean {
    if (byte === (this.inArray ? CLOSING_BRACKET : OPENING_BRACKET)) {
      this.inArray = !this.inArray;
      return true;
    }
    return byte === COMMA || byte === LINE_FEED || (!this.inValue && isSpace(byte));
  }
}
