import type { Value } from "../../values/value.js";
import type { SqlType } from "../values/types.js";

/** Operators are calls too, under names that no function can have, such as `+` or `is null`. */
export type Node = { readonly offset: number } & (
  | { readonly kind: "literal"; readonly value: Value; readonly type: SqlType }
  | { readonly kind: "column"; readonly name: string }
  | { readonly kind: "call"; readonly name: string; readonly inputs: readonly Node[] }
  | { readonly kind: "cast"; readonly input: Node; readonly type: SqlType; readonly nullOnFailure: boolean }
  | { readonly kind: "lambda"; readonly parameters: readonly string[]; readonly body: Node }
  | { readonly kind: "named"; readonly name: string; readonly input: Node }
);

export function call(name: string, inputs: readonly Node[], offset: number): Node {
  return { kind: "call", name, inputs, offset };
}

export function textLiteral(value: string, offset: number): Node {
  return { kind: "literal", value, type: { kind: "string" }, offset };
}
