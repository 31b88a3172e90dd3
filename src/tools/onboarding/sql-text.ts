import { parseExpression, parseSelectItem } from "../../sql/expression.js";
import type { Block } from "./block.js";

/** The key's conditions. One that does not parse is reported at its own line, and left out. */
export function conditionsIn(block: Block, key: string): string[] {
  return (block.texts(key) ?? []).filter(
    (text) => text.trim() !== "" && block.attempt(key, () => parseExpression(text)),
  );
}

export function selectIn(block: Block, key: string): string[] | undefined {
  const items = block.texts(key)?.filter((text) => block.attempt(key, () => parseSelectItem(text)));
  return items?.length ? block.scope.places.mark(items, block.positionOf(key)) : undefined;
}

export function allOf(conditions: readonly string[]): string | undefined {
  return conditions.length > 1 ? conditions.map(enclosed).join(" AND ") : conditions[0];
}

/** True where the condition is false or null. */
export function notTrue(condition: string): string {
  return `${enclosed(condition)} IS NOT TRUE`;
}

export function columnsOf(...conditions: (string | undefined)[]): string[] {
  return conditions.flatMap((text) => (text === undefined ? [] : parseExpression(text).columns));
}

/** A line comment would swallow the bracket. */
function enclosed(condition: string): string {
  return condition.includes("--") ? `(${condition}\n)` : `(${condition})`;
}
