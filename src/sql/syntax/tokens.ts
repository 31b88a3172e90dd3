import { MAX_SQL_DEPTH, MAX_SQL_LENGTH } from "../../limits.js";
import { quote, SqlError } from "../error.js";

export interface Token {
  readonly kind: "word" | "quoted_name" | "string" | "number" | "symbol" | "end";
  /** Without quotes and escapes. */
  readonly text: string;
  /** What the grammar matches: a word in lower case, or a symbol. Else empty. */
  readonly key: string;
  readonly offset: number;
}

const BLANK = /\s+|--[^\n]*|\/\*[\s\S]*?\*\//y;
const PATTERNS: readonly (readonly [Token["kind"], RegExp])[] = [
  ["string", /[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\[\s\S]|'')*'|"(?:[^"\\]|\\[\s\S]|"")*"/y],
  ["quoted_name", /`(?:[^`]|``)*`/y],
  ["number", /(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?(?:bd|[lsydf])?(?![\p{L}\d_])/iuy],
  ["word", /[\p{L}\d_]+/uy],
  ["symbol", /<=>|<>|!=|<=|>=|==|\|\||::|->|[-+*/%=<>!~&|^(),.:[\]]/y],
];
const ESCAPE = /\\(?:u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([01][0-7]{2})|([\s\S]))|''|""/g;
const ESCAPES: Readonly<Record<string, string>> = {
  0: "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};

function stringValue(source: string): string {
  if (/^r/i.test(source)) {
    return source.slice(2, -1);
  }
  const unescapeOne = (whole: string, short?: string, long?: string, octal?: string, other?: string): string => {
    if (other !== undefined) {
      return ESCAPES[other] ?? other;
    }
    if (!whole.startsWith("\\")) {
      return whole[0] === source[0] ? whole.slice(1) : whole;
    }
    return String.fromCodePoint(Number.parseInt(octal ?? short ?? long ?? "", octal === undefined ? 16 : 8));
  };
  return source.slice(1, -1).replace(ESCAPE, unescapeOne);
}

function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0];
}

function tokenOf(kind: Token["kind"], source: string, offset: number): Token {
  if (kind === "string") {
    return { kind, text: stringValue(source), key: "", offset };
  }
  if (kind === "quoted_name") {
    return { kind, text: source.slice(1, -1).replaceAll("``", "`"), key: "", offset };
  }
  return { kind, text: source, key: kind === "number" ? "" : source.toLowerCase(), offset };
}

function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = 0; offset < text.length; ) {
    const blank = matchAt(BLANK, text, offset);
    if (blank !== undefined) {
      offset += blank.length;
      continue;
    }
    const found = text.startsWith("/*", offset)
      ? undefined
      : PATTERNS.find(([, pattern]) => matchAt(pattern, text, offset) !== undefined);
    if (found === undefined) {
      const character = text.charAt(offset);
      const reason = "'\"`/".includes(character)
        ? "A quote or comment is not closed."
        : `Unexpected ${quote(character)}.`;
      throw new SqlError("PARSE_SYNTAX_ERROR", reason, { text, offset });
    }
    const source = matchAt(found[1], text, offset) ?? "";
    tokens.push(tokenOf(found[0], source, offset));
    offset += source.length;
  }
  return tokens;
}

export function tooDeep(text: string, offset: number): SqlError {
  return new SqlError("LIMIT_EXCEEDED", `The expression nests more than ${MAX_SQL_DEPTH} deep.`, { text, offset });
}

/** A position in the tokens of one expression. */
export class Tokens {
  private readonly tokens: readonly Token[];
  private readonly end: Token;
  private index = 0;
  private depth = 0;

  constructor(readonly text: string) {
    if (text.length > MAX_SQL_LENGTH) {
      throw new SqlError("LIMIT_EXCEEDED", `The expression has over ${MAX_SQL_LENGTH} characters.`, {
        text,
        offset: 0,
      });
    }
    this.tokens = tokenize(text);
    this.end = { kind: "end", text: "", key: "", offset: text.length };
  }

  peek(ahead: number = 0): Token {
    return this.tokens[this.index + ahead] ?? this.end;
  }

  next(): Token {
    const token = this.peek();
    this.index++;
    return token;
  }

  /** Passes over the keys if they all come next. */
  accept(...keys: string[]): boolean {
    const matches = keys.every((key, ahead) => this.peek(ahead).key === key);
    this.index += matches ? keys.length : 0;
    return matches;
  }

  expect(key: string): void {
    if (!this.accept(key)) {
      throw this.unexpected(key.toUpperCase());
    }
  }

  expectEnd(): void {
    if (this.peek().kind !== "end") {
      throw this.unexpected("an operator or the end");
    }
  }

  isName(ahead: number = 0): boolean {
    const { kind } = this.peek(ahead);
    return kind === "word" || kind === "quoted_name";
  }

  name(): string {
    if (!this.isName()) {
      throw this.unexpected("a name");
    }
    return this.next().text;
  }

  /** One item or more, separated by commas. */
  list<Item>(read: () => Item): Item[] {
    const items = [read()];
    while (this.accept(",")) {
      items.push(read());
    }
    return items;
  }

  nested<Result>(read: () => Result): Result {
    if (++this.depth > MAX_SQL_DEPTH) {
      throw tooDeep(this.text, this.peek().offset);
    }
    const result = read();
    this.depth--;
    return result;
  }

  unexpected(wanted: string): SqlError {
    const { kind, text, offset } = this.peek();
    const reason = `Expected ${wanted} but found ${kind === "end" ? "the end" : quote(text)}.`;
    return new SqlError("PARSE_SYNTAX_ERROR", reason, { text: this.text, offset });
  }
}
