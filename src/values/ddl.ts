import { UsageError } from "../errors.js";
import { MAX_NESTING_DEPTH, MAX_NUMBER_DIGITS } from "../limits.js";
import type { DataType, Field, SimpleKind } from "./schema.js";

const SPELLINGS: Readonly<Record<SimpleKind, readonly string[]>> = {
  string: ["string", "varchar", "char", "character"],
  boolean: ["boolean"],
  tinyint: ["tinyint", "byte"],
  smallint: ["smallint", "short"],
  int: ["int", "integer"],
  bigint: ["bigint", "long"],
  float: ["float", "real"],
  double: ["double"],
  date: ["date"],
  timestamp: ["timestamp", "timestamp_ltz", "timestamp_ntz"],
  binary: ["binary"],
  any: ["variant", "void"],
};

const SIMPLE_KINDS: ReadonlyMap<string, SimpleKind> = new Map(
  Object.entries(SPELLINGS).flatMap(([kind, names]) => names.map((name) => [name, kind as SimpleKind] as const)),
);

const KNOWN_TYPES =
  "STRING, BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL(p,s), DATE, TIMESTAMP, BINARY, ARRAY<>, " +
  "MAP<>, STRUCT<> or VARIANT";

const SPACE = /\s*/y;
const WORD = /[\p{L}\p{N}_]+/uy;
const DIGITS = /\d+/y;
const QUOTED_NAME = /`[^`]*(?:``[^`]*)*`/y;
const QUOTED_TEXT = /'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy;
const WRAPPED_IN_STRUCT = /^\s*struct\s*</i;

/** Reads columns in Spark's DDL, such as `id BIGINT NOT NULL, tags ARRAY<STRING>`. Throws `UsageError`. */
export function parseDdl(text: string): Field[] {
  if (WRAPPED_IN_STRUCT.test(text)) {
    const type = parseDataType(text);
    return type.kind === "struct" ? [...type.fields] : [];
  }
  const parser = new DdlParser(text);
  const fields = parser.fields(0);
  parser.expectEnd("a comma or the end");
  return fields;
}

export function parseDataType(text: string): DataType {
  const parser = new DdlParser(text);
  const type = parser.type(0);
  parser.expectEnd("the end");
  return type;
}

/** A decimal that keeps each value's scale has no spelling in Spark, and is shown as the widest that Spark infers. */
export function typeToDdl(type: DataType): string {
  switch (type.kind) {
    case "decimal":
      return `DECIMAL(${type.precision ?? 38},${type.scale ?? 18})`;
    case "array":
      return `ARRAY<${typeToDdl(type.element)}>`;
    case "map":
      return `MAP<STRING, ${typeToDdl(type.value)}>`;
    case "struct":
      return `STRUCT<${type.fields.map((field) => `${nameToDdl(field.name)}: ${typeToDdl(field.type)}`).join(", ")}>`;
    case "any":
      return "VARIANT";
    default:
      return type.kind.toUpperCase();
  }
}

export function nameToDdl(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;
}

class DdlParser {
  private index = 0;

  constructor(private readonly text: string) {}

  fields(depth: number): Field[] {
    const fields = new Map<string, Field>();
    do {
      const start = this.skipSpace();
      const name = this.name();
      if (fields.has(name)) {
        throw this.error(`The column ${nameToDdl(name)} is declared twice`, start);
      }
      this.accept(":");
      fields.set(name, { name, type: this.type(depth) });
      this.skipOptions();
    } while (this.accept(","));
    return [...fields.values()];
  }

  type(depth: number): DataType {
    const start = this.skipSpace();
    if (depth >= MAX_NESTING_DEPTH) {
      throw this.error(`Types nest more than ${MAX_NESTING_DEPTH} deep`, start);
    }
    const word = this.take(WORD)?.toLowerCase() ?? "";
    if (word === "decimal" || word === "dec" || word === "numeric") {
      return this.decimal(start);
    }
    if (word === "array" || word === "map" || word === "struct") {
      this.expect("<");
      const type = this.nestedType(word, depth + 1);
      this.expect(">");
      return type;
    }
    const kind = SIMPLE_KINDS.get(word);
    if (kind === undefined) {
      throw this.error(`Expected a type (${KNOWN_TYPES})`, start);
    }
    if (kind === "string" && this.accept("(")) {
      this.integer();
      this.expect(")");
    }
    return { kind };
  }

  expectEnd(expected: string): void {
    if (this.skipSpace() < this.text.length) {
      throw this.error(`Expected ${expected}`);
    }
  }

  private nestedType(kind: "array" | "map" | "struct", depth: number): DataType {
    if (kind === "array") {
      return { kind, element: this.type(depth) };
    }
    if (kind === "struct") {
      return { kind, fields: this.text[this.skipSpace()] === ">" ? [] : this.fields(depth) };
    }
    // A map's keys are always text here, as in JSON.
    this.type(depth);
    this.expect(",");
    return { kind, value: this.type(depth) };
  }

  private decimal(start: number): DataType {
    if (!this.accept("(")) {
      return { kind: "decimal", precision: 10, scale: 0 };
    }
    const precision = this.integer();
    const scale = this.accept(",") ? this.integer() : 0;
    this.expect(")");
    if (precision < 1 || precision > MAX_NUMBER_DIGITS || scale > precision) {
      throw this.error(`A decimal needs a precision from 1 to ${MAX_NUMBER_DIGITS}, and a scale within it`, start);
    }
    return { kind: "decimal", precision, scale };
  }

  private skipOptions(): void {
    for (;;) {
      const start = this.skipSpace();
      const word = this.take(WORD)?.toLowerCase();
      if (word !== "not" && word !== "comment") {
        this.index = start;
        return;
      }
      if (word === "not" && this.take(WORD)?.toLowerCase() !== "null") {
        throw this.error("Expected NOT NULL", start);
      }
      if (word === "comment" && this.take(QUOTED_TEXT) === undefined) {
        throw this.error("Expected a comment in quotes");
      }
    }
  }

  private name(): string {
    const name = this.take(QUOTED_NAME)?.slice(1, -1).replaceAll("``", "`") ?? this.take(WORD);
    if (name === undefined) {
      throw this.error("Expected a column's name, in backticks if it has spaces or signs,");
    }
    return name;
  }

  private integer(): number {
    const digits = this.take(DIGITS);
    if (digits === undefined) {
      throw this.error("Expected a number");
    }
    return Number(digits);
  }

  private expect(sign: string): void {
    if (!this.accept(sign)) {
      throw this.error(`Expected "${sign}"`);
    }
  }

  private accept(sign: string): boolean {
    const found = this.text[this.skipSpace()] === sign;
    this.index += found ? 1 : 0;
    return found;
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.skipSpace();
    const token = pattern.exec(this.text)?.[0];
    this.index += token?.length ?? 0;
    return token;
  }

  private skipSpace(): number {
    SPACE.lastIndex = this.index;
    this.index += SPACE.exec(this.text)?.[0].length ?? 0;
    return this.index;
  }

  private error(message: string, index: number = this.index): UsageError {
    const rest = this.text.slice(index, index + 24);
    const place = rest === "" ? "at the end" : `at character ${index + 1}, ${JSON.stringify(rest)}`;
    return new UsageError(`${message} ${place}.`);
  }
}
