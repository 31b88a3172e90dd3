import { closest, distance } from "fastest-levenshtein";
import { SqlError } from "../error.js";
import { ACCESS } from "./access.js";
import { ARITHMETIC } from "./arithmetic.js";
import { ARRAYS } from "./arrays.js";
import { COMPARISONS } from "./comparisons.js";
import { CONCATENATION } from "./concatenation.js";
import { CONDITIONALS } from "./conditionals.js";
import { DATE_CONVERSIONS } from "./date-conversions.js";
import { DATE_PARTS } from "./date-parts.js";
import { DATES } from "./dates.js";
import type { Family, SqlFunction } from "./define.js";
import { ENCODINGS } from "./encodings.js";
import { FORMATTING } from "./formatting.js";
import { HASHES } from "./hashes.js";
import { JSON_FUNCTIONS } from "./json.js";
import { LAMBDAS } from "./lambdas.js";
import { MAPS } from "./maps.js";
import { MATCHING } from "./matching.js";
import { MATH } from "./math.js";
import { NUMBER_FORMATS } from "./number-formats.js";
import { PATTERNS } from "./patterns.js";
import { SEQUENCES } from "./sequences.js";
import { STRINGS } from "./strings.js";
import { URLS } from "./urls.js";

const FAMILIES: readonly Family[] = [
  ACCESS,
  ARITHMETIC,
  ARRAYS,
  COMPARISONS,
  CONCATENATION,
  CONDITIONALS,
  DATES,
  DATE_CONVERSIONS,
  DATE_PARTS,
  ENCODINGS,
  FORMATTING,
  HASHES,
  JSON_FUNCTIONS,
  LAMBDAS,
  MAPS,
  MATCHING,
  MATH,
  NUMBER_FORMATS,
  PATTERNS,
  SEQUENCES,
  STRINGS,
  URLS,
];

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
