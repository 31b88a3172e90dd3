import type { z } from "zod";
import { type ConformOptions, conform } from "./conform.js";
import { type Path, type Problem, startsWith, suggestion, TopologyError } from "./problems.js";
import { shapeOf } from "./shape.js";
import { locate, type Tree } from "./tree.js";

type Issue = z.core.$ZodIssue;

const TYPE_WORDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map of settings",
  record: "a map",
};

/** Reads a tree as the declaration says, or throws `TopologyError` with all that is wrong. */
export function validate<Declaration extends z.ZodType>(
  tree: Tree,
  declaration: Declaration,
  options: ConformOptions,
): z.output<Declaration> {
  const { value, problems, guessed } = conform(tree, shapeOf(declaration), options);
  const result = declaration.safeParse(value, { reportInput: true });
  problems.push(...withoutGuesses(problemsOf(result.error?.issues ?? []), guessed));
  if (!result.success || problems.length > 0) {
    throw new TopologyError(problems.map((problem) => locate(tree, problem)));
  }
  return result.data;
}

export function withoutGuesses(problems: readonly Problem[], guessed: readonly Path[]): Problem[] {
  const unlisted = (path: Path): Path => path.filter((step) => step !== 0);
  return problems.filter(({ path }) => !guessed.some((guess) => startsWith(unlisted(path), unlisted(guess))));
}

/** No message quotes the value, which may be a secret. The issues must have been made with `reportInput`. */
export function problemsOf(issues: readonly Issue[], prefix: Path = []): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...prefix, ...(issue.path as Path)];
    if (issue.code !== "invalid_union") {
      return [{ path, message: messageFor(issue) }];
    }
    const ofRightType = issue.errors.filter((branch) => !branch.some(isWrongType));
    const closest = ofRightType.toSorted((left, right) => left.length - right.length)[0];
    if (closest !== undefined) {
      return problemsOf(closest, path);
    }
    const expected = issue.errors.flat().flatMap((inner) => (inner.code === "invalid_type" ? [inner.expected] : []));
    return [{ path, message: expected.length === 0 ? `${issue.message}.` : typeMessage(issue.input, expected) }];
  });
}

function isWrongType(issue: Issue): boolean {
  return issue.code === "invalid_type" && issue.path.length === 0;
}

function typeMessage(input: unknown, expected: readonly string[]): string {
  if (input === undefined) {
    return "This setting is required.";
  }
  return `Expected ${[...new Set(expected.map((type) => TYPE_WORDS[type] ?? type))].join(", or ")}.`;
}

function messageFor(issue: Issue): string {
  switch (issue.code) {
    case "invalid_type":
      return typeMessage(issue.input, [issue.expected]);
    case "invalid_value": {
      const fault = issue.input === undefined ? "This setting is required." : "Unknown value.";
      return `${fault} ${suggestion(String(issue.input ?? ""), issue.values.map(String))}`;
    }
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") {
        return issue.minimum === 1 ? "This cannot be empty." : `${issue.message}.`;
      }
      return `Expected ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `Expected ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}.`;
    default:
      return issue.message.replace(/\.?$/, ".");
  }
}
