import { distance } from "fastest-levenshtein";
import { CupelError, rethrowUnless, UsageError } from "../../errors.js";

/** The way to a setting, such as `["flows", "customers", "key", 0]`. */
export type Path = readonly (string | number)[];

/** Lines and columns count from 1. */
export interface FilePosition {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export interface Problem {
  readonly path: Path;
  readonly message: string;
  /** Undefined for settings that came from no file. */
  readonly position?: FilePosition | undefined;
}

export type Report = (path: Path, message: string, severity?: "warning") => void;

/** All that is wrong with a topology, one problem a line. */
export class TopologyError extends UsageError {
  override readonly name: string = "TopologyError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    const byText = new Map(problems.toSorted(byPosition).map((problem) => [problemText(problem), problem]));
    super([...byText.keys()].join("\n"));
    this.problems = [...byText.values()];
  }
}

function byPosition(left: Problem, right: Problem): number {
  const lines = (left.position?.line ?? 0) - (right.position?.line ?? 0);
  return lines === 0 ? (left.position?.column ?? 0) - (right.position?.column ?? 0) : lines;
}

export function problemText({ path, message, position }: Problem): string {
  const place = position === undefined ? "" : `${position.file}:${position.line}:${position.column}: `;
  return path.length === 0 ? place + message : `${place}${pathText(path)}: ${message}`;
}

export function pathText(path: Path): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
    .join("")
    .replace(/^\./, "");
}

/** Reports what the action finds wrong, instead of throwing it. */
export function attempt<Result>(path: Path, report: Report, action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    rethrowUnless(error, CupelError);
    report(path, error.message);
    return undefined;
  }
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}

/** The candidate that was most likely meant, if any is close. */
export function nearestName(name: string, candidates: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replaceAll(/[-_ ]/g, "");
  let nearest: string | undefined;
  let edits = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    const candidateEdits = distance(plain(name), plain(candidate));
    if (candidateEdits < edits && candidateEdits < name.length) {
      nearest = candidate;
      edits = candidateEdits;
    }
  }
  return nearest ?? candidates.find((candidate) => name.length > 2 && plain(candidate).startsWith(plain(name)));
}

/** The candidate that the name is a typing slip for: one letter off, or two swapped. `line1` is no slip for `line2`. */
export function nearMiss(name: string, candidates: readonly string[]): string | undefined {
  const letters = (text: string): string => [...text].sort().join("");
  const written = name.toLowerCase();
  return candidates.find((candidate) => {
    const meant = candidate.toLowerCase();
    const edits = distance(written, meant);
    const isSlip = edits === 1 || (edits === 2 && letters(written) === letters(meant));
    const areSiblings = written.replaceAll(/\d/g, "") === meant.replaceAll(/\d/g, "");
    return isSlip && !areSiblings && Math.max(written.length, meant.length) > 2;
  });
}

/** A sentence that offers the nearest name, or else all of them. */
export function suggestion(name: string, candidates: readonly string[]): string {
  const nearest = nearestName(name, candidates);
  if (nearest !== undefined) {
    return `Did you mean "${nearest}"?`;
  }
  return candidates.length === 0 ? "There are none." : `Choose from: ${candidates.join(", ")}.`;
}

/** For a name that a user gave. Throws `UsageError` with the nearest one. */
export function named<Item extends { readonly name: string }>(
  items: readonly Item[],
  name: string,
  kind: string,
): Item {
  const item = items.find((candidate) => candidate.name === name);
  if (item === undefined) {
    const names = items.map((candidate) => candidate.name);
    throw new UsageError(`There is no ${kind} "${name}". ${suggestion(name, names)}`);
  }
  return item;
}
