import { type Grammar, readCall } from "./calls.js";
import { readLiteral } from "./literals.js";
import type { Tokens } from "./tokens.js";
import { call, type Node, textLiteral } from "./tree.js";
import { readType } from "./type-names.js";

/** From the loosest to the tightest. */
const OPERATOR_LEVELS: readonly (readonly string[])[] = [
  ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>"],
  ["|"],
  ["^"],
  ["&"],
  ["<<", ">>", ">>>"],
  ["+", "-", "||"],
  ["*", "/", "%", "div"],
];
const PREFIX_OPERATORS = new Map([
  ["-", "negative"],
  ["+", "positive"],
  ["~", "~"],
]);
const MATCHERS: readonly string[] = ["like", "ilike", "rlike", "regexp"];
const BARE_FUNCTIONS: readonly string[] = ["current_date", "current_timestamp"];
// Spark lets these name columns too, but here they far more often mean that an operand is missing.
const RESERVED: readonly string[] = ["and", "or", "when", "then", "else", "select"];

export class Parser implements Grammar {
  constructor(readonly tokens: Tokens) {}

  expression(): Node {
    return this.tokens.nested(() => this.chain("or", () => this.chain("and", () => this.negation())));
  }

  operand(): Node {
    return this.tokens.nested(() => this.binary(0));
  }

  /** One node for the whole chain, so that a long one does not count as deep. */
  private chain(word: string, read: () => Node): Node {
    const first = read();
    const { offset } = this.tokens.peek();
    const inputs = [first];
    while (this.tokens.accept(word)) {
      inputs.push(read());
    }
    return inputs.length === 1 ? first : call(word, inputs, offset);
  }

  private negation(): Node {
    const { offset } = this.tokens.peek();
    if (this.tokens.accept("not") || this.tokens.accept("!")) {
      return call("not", [this.tokens.nested(() => this.negation())], offset);
    }
    const subject = this.binary(0);
    return this.predicate(subject) ?? subject;
  }

  private predicate(subject: Node): Node | undefined {
    const { tokens } = this;
    const { offset } = tokens.peek();
    const isTest = tokens.accept("is");
    const isNegated = tokens.accept("not");
    const test = isTest ? this.isTest(subject, offset) : this.membership(subject, isNegated, offset);
    if (test === undefined && (isTest || isNegated)) {
      throw tokens.unexpected(isTest ? "NULL, TRUE, FALSE or DISTINCT FROM" : "IN, BETWEEN or LIKE");
    }
    return test !== undefined && isNegated ? call("not", [test], offset) : test;
  }

  private isTest(subject: Node, offset: number): Node | undefined {
    const { tokens } = this;
    if (tokens.accept("null") || tokens.accept("unknown")) {
      return call("isnull", [subject], offset);
    }
    if (tokens.accept("distinct", "from")) {
      return call("not", [call("<=>", [subject, this.operand()], offset)], offset);
    }
    const { key } = tokens.peek();
    return key === "true" || key === "false" ? call(`is ${tokens.next().key}`, [subject], offset) : undefined;
  }

  private membership(subject: Node, isNegated: boolean, offset: number): Node | undefined {
    const { tokens } = this;
    if (tokens.accept("between")) {
      const low = this.operand();
      tokens.expect("and");
      return call("between", [subject, low, this.operand()], offset);
    }
    if (tokens.accept("in")) {
      return call("in", [subject, ...this.bracketedList()], offset);
    }
    if (!MATCHERS.includes(tokens.peek().key)) {
      return undefined;
    }
    const matcher = tokens.next().key;
    const quantifier = ["any", "some", "all"].find((word) => tokens.peek(1).key === "(" && tokens.accept(word));
    if (quantifier !== undefined) {
      // NOT applies to each pattern, so NOT LIKE ALL is the opposite of LIKE ANY.
      return call(
        `${matcher} ${(quantifier === "all") !== isNegated ? "all" : "any"}`,
        [subject, ...this.bracketedList()],
        offset,
      );
    }
    const pattern = this.operand();
    return call(matcher, tokens.accept("escape") ? [subject, pattern, this.operand()] : [subject, pattern], offset);
  }

  private bracketedList(): Node[] {
    this.tokens.expect("(");
    const items = this.tokens.list(() => this.expression());
    this.tokens.expect(")");
    return items;
  }

  private binary(loosestLevel: number): Node {
    let left = this.unary();
    for (;;) {
      const { offset } = this.tokens.peek();
      const parts = this.peekOperator();
      const operator = parts.join("");
      const level = OPERATOR_LEVELS.findIndex((operators) => operators.includes(operator));
      if (level < loosestLevel) {
        return left;
      }
      this.tokens.accept(...parts);
      left = call(operator, [left, this.binary(level + 1)], offset);
    }
  }

  /** A shift is several tokens, because `>>` also ends nested types. */
  private peekOperator(): string[] {
    const { key, offset } = this.tokens.peek();
    const shift = [">>>", ">>", "<<"].find((operator) => this.tokens.text.startsWith(operator, offset));
    return shift === undefined || this.tokens.peek(shift.length - 1).key !== key ? [key] : [...shift];
  }

  private unary(): Node {
    const { tokens } = this;
    const literal = readLiteral(tokens);
    const name = literal === undefined ? PREFIX_OPERATORS.get(tokens.peek().key) : undefined;
    if (name === undefined) {
      return this.postfix(literal ?? this.primary());
    }
    const { offset } = tokens.next();
    return call(name, [tokens.nested(() => this.unary())], offset);
  }

  private postfix(start: Node): Node {
    const { tokens } = this;
    for (let node = start; ; ) {
      const { offset } = tokens.peek();
      if (tokens.accept(".")) {
        node = call("[]", [node, textLiteral(tokens.name(), offset)], offset);
      } else if (tokens.accept("[")) {
        node = call("[]", [node, this.expression()], offset);
        tokens.expect("]");
      } else if (tokens.accept("::")) {
        node = { kind: "cast", input: node, type: readType(tokens), nullOnFailure: false, offset };
      } else {
        return node;
      }
    }
  }

  private primary(): Node {
    const { tokens } = this;
    const { key, kind, offset } = tokens.peek();
    if (key === "(") {
      const items = this.bracketedList();
      return items.length === 1 && items[0] !== undefined ? items[0] : call("struct", items, offset);
    }
    if (tokens.accept("case")) {
      return this.caseExpression(offset);
    }
    if (!tokens.isName() || RESERVED.includes(key)) {
      throw tokens.unexpected("a value, a column or a function");
    }
    const name = tokens.name();
    if (kind === "word" && tokens.accept("(")) {
      const node = readCall(this, key, offset);
      tokens.expect(")");
      return node;
    }
    return BARE_FUNCTIONS.includes(key) ? call(key, [], offset) : { kind: "column", name, offset };
  }

  private caseExpression(offset: number): Node {
    const { tokens } = this;
    const inputs = tokens.peek().key === "when" ? [] : [this.expression()];
    const name = inputs.length === 0 ? "case when" : "case of";
    do {
      tokens.expect("when");
      inputs.push(this.expression());
      tokens.expect("then");
      inputs.push(this.expression());
    } while (tokens.peek().key === "when");
    if (tokens.accept("else")) {
      inputs.push(this.expression());
    }
    tokens.expect("end");
    return call(name, inputs, offset);
  }
}
