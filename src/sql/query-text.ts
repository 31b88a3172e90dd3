import { UsageError } from "../errors.js";

const TOKEN = new RegExp(
  [
    String.raw`(?<skipped>\s+|--[^\n\r]*|/\*[^]*?\*/)`,
    String.raw`(?<text>[eE]'(?:[^'\\]|\\[^]|'')*'|'(?:[^']|'')*'|\$(?<tag>[A-Za-z_]\w*|)\$[^]*?\$\k<tag>\$)`,
    `"(?<quoted>(?:[^"]|"")*)"`,
    String.raw`(?<word>\$?[\w\u0080-\uffff][\w$\u0080-\uffff]*)`,
    "[^]",
  ].join("|"),
  "g",
);
const QUERY_STARTS: readonly string[] = "( select with from values table pivot unpivot describe summarize".split(" ");

interface Token {
  readonly kind: "name" | "parameter" | "text" | "sign";
  /** In lower case, without quotes. */
  readonly value: string;
  readonly offset: number;
}

/** What a query's text says, as far as that can be told without its tables. */
export interface QueryText {
  /** Without a final semicolon. */
  readonly sql: string;
  /** Each name, and each pair such as `customers.silver`, in lower case. */
  readonly names: ReadonlySet<string>;
  readonly parameters: ReadonlySet<string>;
  /** True if it may select columns that it does not name. */
  readonly hasStar: boolean;
}

export function scanQuery(sql: string): QueryText {
  const tokens = tokensOf(sql);
  const names = new Set<string>();
  for (const [index, { kind, value }] of tokens.entries()) {
    if (kind === "name") {
      names.add(value);
    }
    if (kind === "sign" && value === ".") {
      names.add(`${tokens[index - 1]?.value}.${tokens[index + 1]?.value}`);
    }
  }
  const isStar = ({ kind, value }: Token, index: number): boolean =>
    kind === "sign" && value === "*" && ["select", "distinct", ",", "."].includes(tokens[index - 1]?.value ?? "");
  return {
    sql: sql.slice(0, tokens.find(isSemicolon)?.offset),
    names,
    parameters: new Set(tokens.filter(({ kind }) => kind === "parameter").map(({ value }) => value.slice(1))),
    hasStar: tokens.some(isStar) || !names.has("select"),
  };
}

/** Throws `UsageError` unless the text is one statement that only reads. */
export function requireOneQuery(sql: string): void {
  const tokens = tokensOf(sql);
  const end = tokens.findIndex(isSemicolon);
  if (end !== -1 && !tokens.slice(end).every(isSemicolon)) {
    throw new UsageError("The SQL has several statements. Give one query, and use WITH for its parts.");
  }
  if (!QUERY_STARTS.includes(tokens[0]?.value ?? "") || sql.includes("\0")) {
    throw new UsageError("The SQL must be a query: SELECT, WITH, FROM, VALUES, PIVOT, UNPIVOT, DESCRIBE or SUMMARIZE.");
  }
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Names that DuckDB takes and tells apart: it ignores letter case. Those that are `reserved` never change. */
export function distinctNames(names: readonly string[], reserved: readonly string[] = []): string[] {
  const original = new Set(names.map((name) => name.toLowerCase()));
  const taken = new Set(reserved.map((name) => name.toLowerCase()));
  return names.map((name) => {
    if (reserved.includes(name)) {
      return name;
    }
    const stem = name.replaceAll("\0", "_") || "_";
    const isFree = (text: string): boolean =>
      !taken.has(text.toLowerCase()) && (text === name || !original.has(text.toLowerCase()));
    let candidate = stem;
    for (let suffix = 1; !isFree(candidate); suffix++) {
      candidate = `${stem}_${suffix}`;
    }
    taken.add(candidate.toLowerCase());
    return candidate;
  });
}

function isSemicolon({ kind, value }: Token): boolean {
  return kind === "sign" && value === ";";
}

function tokensOf(sql: string): Token[] {
  return [...sql.matchAll(TOKEN)].flatMap(({ 0: whole, index: offset, groups = {} }): Token[] => {
    const { skipped, text, quoted, word } = groups;
    if (skipped !== undefined) {
      return [];
    }
    if (text !== undefined) {
      return [{ kind: "text", value: "", offset }];
    }
    const name = quoted?.replaceAll('""', '"') ?? word;
    const kind = name === undefined ? "sign" : word?.startsWith("$") ? "parameter" : "name";
    return [{ kind, value: (name ?? whole).toLowerCase(), offset }];
  });
}
