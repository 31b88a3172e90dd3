import { parseExpression } from "../../sql/expression.js";
import type { Block } from "./block.js";
import { type Companion, lookUp } from "./companion.js";

const ROW_FILTER = /^\s*(?:WITH\s+)?ROW\s+FILTER\s+([^\s(]+)\s+ON\s*\(([^()]*)\)\s*$/i;
const TEXT_OR_PARAMETER = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\$(\d+)/gs;

/** The predicate that the companion file gives for the filter's function. Without one, rows would be exposed. */
export function readRowFilter(flow: Block, key: string, companion: Companion): string | undefined {
  const clause = flow.text(key);
  if (clause === undefined) {
    return undefined;
  }
  const [, name, list = ""] = ROW_FILTER.exec(clause) ?? [];
  if (name === undefined) {
    return flow.note("fault", key, "Expected ROW FILTER function ON (columns).");
  }
  const listed = lookUp(companion.rowFilters, name);
  const predicate = listed && companion.rowFilters.text(listed);
  if (!predicate) {
    const remedy = `Give its predicate in ${companion.fileName}, as \`row_filters: { ${name}: SQL }\`.`;
    return flow.note("decision", key, `Cupel cannot call ${name}, and ignoring it would expose rows. ${remedy}`);
  }
  const columns = list.split(",").map((column) => column.trim());
  const bound = predicate.replace(TEXT_OR_PARAMETER, (text: string, number?: string) =>
    number === undefined ? text : columns[Number(number) - 1] || text,
  );
  const lead = `The predicate for ${name} in ${companion.fileName} is wrong. `;
  if (flow.attempt(key, () => parseExpression(bound), lead) === undefined) {
    return undefined;
  }
  flow.mapped(key, `row_filter: ${bound}`);
  return bound;
}
