import { closest, distance } from "fastest-levenshtein";
import { SqlError } from "../error.js";
import { ARITHMETIC } from "./arithmetic.js";
import { COMPARISONS } from "./comparisons.js";
import { CONDITIONALS } from "./conditionals.js";
import type { Family, SqlFunction } from "./define.js";

const FAMILIES: readonly Family[] = [ARITHMETIC, COMPARISONS, CONDITIONALS];

const FUNCTIONS = new Map<string, SqlFunction>(
  FAMILIES.flatMap((family) => Object.entries(family)).flatMap(([names, definition]) =>
    names.split(",").map((name) => [name, definition] as const),
  ),
);

const NOT_REPEATABLE: readonly string[] = [
  "rand",
  "randn",
  "random",
  "randstr",
  "uniform",
  "uuid",
  "shuffle",
  "monotonically_increasing_id",
  "spark_partition_id",
  "current_user",
  "input_file_name",
];

/** Those that can be called by name, which leaves out most operators. */
export const FUNCTION_NAMES: readonly string[] = [...FUNCTIONS.keys()].filter((name) => /^\w+$/.test(name));

export function findFunction(name: string, inputCount: number): SqlFunction {
  const definition = FUNCTIONS.get(name);
  if (definition === undefined) {
    throw unknownFunction(name);
  }
  const { fewestInputs, mostInputs } = definition;
  if (inputCount < fewestInputs || inputCount > mostInputs) {
    const upTo = Number.isFinite(mostInputs) ? ` to ${mostInputs}` : " or more";
    const wanted = `${fewestInputs}${mostInputs === fewestInputs ? "" : upTo}`;
    throw new SqlError("WRONG_NUM_ARGS", `The number of arguments of ${name} must be ${wanted}, not ${inputCount}.`);
  }
  return definition;
}

function unknownFunction(name: string): SqlError {
  if (NOT_REPEATABLE.includes(name)) {
    const reason = `${name} would give another result in a replay. Derive the value from the row, as with xxhash64(id).`;
    return new SqlError("NON_DETERMINISTIC_FUNCTION", reason);
  }
  const nearest = closest(name, FUNCTION_NAMES);
  const hint = distance(name, nearest) <= 2 ? `Did you mean ${nearest}?` : "docs/sql.md lists the functions.";
  return new SqlError("UNRESOLVED_ROUTINE", `There is no function ${name}. ${hint}`);
}
