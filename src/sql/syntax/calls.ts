import type { Tokens } from "./tokens.js";
import { call, type Node, textLiteral } from "./tree.js";
import { readType } from "./type-names.js";

/** The parts of the grammar that a call's arguments are made of. */
export interface Grammar {
  readonly tokens: Tokens;
  expression(): Node;
  /** An expression without logic or predicates, which leaves a following IN alone. */
  operand(): Node;
}

const TRIM_SIDES = new Map([
  ["both", "trim"],
  ["leading", "ltrim"],
  ["trailing", "rtrim"],
]);
/** The words that may stand for the commas of a call. */
const SEPARATORS = new Map([
  ["substring", ["from", "for"]],
  ["substr", ["from", "for"]],
  ["overlay", ["placing", "from", "for"]],
]);
const TAKE_A_UNIT: readonly string[] = [
  "timestampadd",
  "dateadd",
  "date_add",
  "timestampdiff",
  "datediff",
  "date_diff",
];
const UNIT = /^(?:year|quarter|month|week|day|dayofyear|hour|minute|second|millisecond|microsecond)$/;

/** Reads from after the opening bracket until before the closing one. */
export function readCall(grammar: Grammar, name: string, offset: number): Node {
  const { tokens } = grammar;
  if (name === "cast" || name === "try_cast") {
    const input = grammar.expression();
    tokens.expect("as");
    return { kind: "cast", input, type: readType(tokens), nullOnFailure: name === "try_cast", offset };
  }
  if (tokens.peek().key === ")") {
    return call(name, [], offset);
  }
  if (name === "trim") {
    return readTrim(grammar, offset);
  }
  if (name === "extract") {
    const field = textLiteral(tokens.next().text, offset);
    tokens.expect("from");
    return call(name, [field, grammar.expression()], offset);
  }
  const startsWithUnit = TAKE_A_UNIT.includes(name) && UNIT.test(tokens.peek().key) && tokens.peek(1).key === ",";
  const inputs = [name === "position" ? grammar.operand() : readArgument(grammar)];
  for (const word of name === "position" ? ["in"] : (SEPARATORS.get(name) ?? [])) {
    if (tokens.accept(word)) {
      inputs.push(grammar.expression());
    }
  }
  while (tokens.accept(",")) {
    inputs.push(readArgument(grammar));
  }
  const [first] = inputs;
  if (startsWithUnit && inputs.length === 3 && first?.kind === "column") {
    const unit = textLiteral(first.name, first.offset);
    return call(name.endsWith("add") ? "timestampadd" : "timestampdiff", inputs.with(0, unit), offset);
  }
  return call(name, inputs, offset);
}

function readTrim(grammar: Grammar, offset: number): Node {
  const { tokens } = grammar;
  const hasSide = TRIM_SIDES.has(tokens.peek().key) && tokens.peek(1).key !== ")";
  const name = (hasSide ? TRIM_SIDES.get(tokens.next().key) : undefined) ?? "trim";
  const inputs = tokens.peek().key === "from" ? [] : [grammar.expression()];
  if (tokens.accept("from") || tokens.accept(",")) {
    inputs.push(grammar.expression());
  }
  return call(name, inputs, offset);
}

function readArgument(grammar: Grammar): Node {
  const { tokens } = grammar;
  const { offset } = tokens.peek();
  const parameters = readLambdaHead(tokens);
  const input = grammar.expression();
  if (parameters !== undefined) {
    return { kind: "lambda", parameters, body: input, offset };
  }
  return tokens.accept("as") ? { kind: "named", name: tokens.name(), input, offset } : input;
}

function readLambdaHead(tokens: Tokens): string[] | undefined {
  if (tokens.isName() && tokens.peek(1).key === "->") {
    const name = tokens.name();
    tokens.next();
    return [name];
  }
  let ahead = 1;
  while (tokens.isName(ahead) && tokens.peek(ahead + 1).key === ",") {
    ahead += 2;
  }
  if (tokens.peek(ahead + 1).key !== ")" || tokens.peek(ahead + 2).key !== "->" || !tokens.accept("(")) {
    return undefined;
  }
  const names = tokens.list(() => tokens.name());
  tokens.accept(")", "->");
  return names;
}
