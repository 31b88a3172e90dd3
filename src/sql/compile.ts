import { MAX_SQL_DEPTH, MAX_SQL_LAMBDA_CALLS } from "../limits.js";
import type { Schema } from "../values/schema.js";
import { column, type Value } from "../values/value.js";
import { locate, mismatch, SqlError } from "./error.js";
import { findFunction } from "./functions/index.js";
import { tooDeep } from "./syntax/tokens.js";
import type { Node } from "./syntax/tree.js";
import { constant, type Evaluator, folded, type Lambda, mapTerm, type Term } from "./term.js";
import { conversion, lenientConversion, UNCHANGED } from "./values/cast.js";
import { entering, leaving } from "./values/conform.js";
import { matchField, member } from "./values/member.js";
import { ANY, type SqlType, VOID } from "./values/types.js";

type NodeOf<Kind> = Extract<Node, { kind: Kind }>;

/** The parameters of the enclosing lambdas, by their names in lower case. */
type Scope = ReadonlyMap<string, Term>;

export interface Compilation {
  readonly term: Term;
  readonly columns: readonly string[];
}

/** Another expression that a name stands for. */
export interface Alias {
  readonly name: string;
  readonly columns: readonly string[];
  readonly termIn: (schema: Schema) => Term;
}

export function compile(root: Node, text: string, schema: Schema, aliases: readonly Alias[]): Compilation {
  return new Compiler(text, schema, aliases).compile(root);
}

class Compiler {
  private readonly columns = new Set<string>();
  private hasLambda = false;
  private lambdaCalls = 0;

  constructor(
    private readonly text: string,
    private readonly schema: Schema,
    private readonly aliases: readonly Alias[],
  ) {}

  compile(root: Node): Compilation {
    const inner = this.term(root, new Map(), 0);
    const convert = leaving(inner.type);
    const { type, run } = convert === UNCHANGED ? inner : mapTerm(inner, inner.type, convert);
    const counted: Evaluator = (row, context) => {
      this.lambdaCalls = 0;
      return run(row, context);
    };
    return { term: { type, run: this.hasLambda ? counted : run }, columns: [...this.columns] };
  }

  private term(node: Node, scope: Scope, depth: number): Term {
    if (depth > MAX_SQL_DEPTH) {
      throw tooDeep(this.text, node.offset);
    }
    try {
      const term = this.build(node, scope, depth + 1);
      const cannotFail = term.constant !== undefined || (node.kind === "column" && term.type.kind === "any");
      return cannotFail ? term : { ...term, run: this.located(term.run, node.offset) };
    } catch (error) {
      throw locate(error, this.text, node.offset);
    }
  }

  private located(run: Evaluator, offset: number): Evaluator {
    return (row, context) => {
      try {
        return run(row, context);
      } catch (error) {
        throw locate(error, this.text, offset);
      }
    };
  }

  private build(node: Node, scope: Scope, depth: number): Term {
    switch (node.kind) {
      case "literal":
        return constant(node.value, node.type);
      case "column":
        return scope.get(node.name.toLowerCase()) ?? this.column(node.name);
      case "named":
        return { ...this.term(node.input, scope, depth), name: node.name };
      case "lambda":
        this.hasLambda = true;
        return { type: VOID, run: () => null, lambda: (types) => this.lambda(node, types, scope, depth) };
      case "cast": {
        const input = this.term(node.input, scope, depth);
        const convert = (node.nullOnFailure ? lenientConversion : conversion)(input.type, node.type);
        return mapTerm(input, node.type, convert);
      }
      case "call":
        return this.call(node, scope, depth);
    }
  }

  private call(node: NodeOf<"call">, scope: Scope, depth: number): Term {
    const definition = findFunction(node.name, node.inputs.length);
    if (definition.takesLambda !== true && node.inputs.some((input) => input.kind === "lambda")) {
      throw new SqlError("INVALID_LAMBDA_FUNCTION_CALL", `${node.name} takes no lambda.`);
    }
    const inputs = node.inputs.map((input) => this.term(input, scope, depth));
    const { type, run } = definition.build(inputs);
    const term = folded({ type, run }, inputs);
    const field = node.name === "[]" ? inputs[1]?.constant : undefined;
    return typeof field === "string" ? { ...term, name: field } : term;
  }

  private column(name: string): Term {
    const alias = matchField(this.aliases, name);
    for (const read of alias?.columns ?? [name]) {
      this.columns.add(read);
    }
    if (alias !== undefined) {
      const term = alias.termIn(this.schema);
      return mapTerm(term, term.type, entering(term.type));
    }
    const field = matchField(this.schema.fields, name);
    if (field === undefined || field.type.kind === "any") {
      return { type: ANY, name, run: (row) => member(row, name) };
    }
    const conform = entering(field.type);
    const declared = field.name;
    const run: Evaluator =
      declared === name
        ? (row) => conform(column(row, name))
        : (row) => conform(column(row, Object.hasOwn(row, name) ? name : declared));
    return { type: field.type, name, run };
  }

  private lambda(node: NodeOf<"lambda">, types: readonly SqlType[], outer: Scope, depth: number): Lambda {
    if (node.parameters.length > types.length) {
      throw mismatch(`The lambda has ${node.parameters.length} parameters, but gets only ${types.length} values.`);
    }
    let values: readonly Value[] = [];
    const scope = new Map(outer);
    node.parameters.forEach((name, index) => {
      scope.set(name.toLowerCase(), { type: types[index] ?? ANY, name, run: () => values[index] ?? null });
    });
    const body = this.term(node.body, scope, depth);
    return {
      type: body.type,
      call: (given, row, context) => {
        if (++this.lambdaCalls > MAX_SQL_LAMBDA_CALLS) {
          throw new SqlError("LIMIT_EXCEEDED", `Lambdas ran over ${MAX_SQL_LAMBDA_CALLS} times for one row.`);
        }
        values = given;
        return body.run(row, context);
      },
    };
  }
}
