import type { FilePosition, Problem } from "../../flow/topology/problems.js";

/** What became of a key. A `decision` or a `fault` keeps the file from running. */
export type Outcome = "mapped" | "metadata" | "warning" | "decision" | "fault";

export interface Note {
  readonly outcome: Outcome;
  /** Undefined for the file as a whole. */
  readonly flowId: string | undefined;
  readonly key: string;
  readonly message: string;
  readonly position: FilePosition | undefined;
}

export function isBlocking({ outcome }: Note): boolean {
  return outcome === "decision" || outcome === "fault";
}

export function problemOf({ flowId, key, message, position }: Note): Problem {
  const subject = [flowId === undefined ? "" : `flow ${flowId}`, key].filter((part) => part !== "");
  return { path: [], message: [...subject, message].join(": "), position };
}

const HEADINGS: readonly (readonly [Outcome, string])[] = [
  ["mapped", "Mapped"],
  ["metadata", "No meaning here, kept as metadata"],
  ["warning", "Warnings"],
  ["decision", "Needs a decision"],
  ["fault", "Faults"],
];

/** The report that `cupel import` prints. */
export function reportText(notes: readonly Note[]): string {
  const sections = HEADINGS.flatMap(([outcome, heading]) => {
    const lines = notes
      .filter((note) => note.outcome === outcome)
      .sort((left, right) => (left.position?.line ?? 0) - (right.position?.line ?? 0))
      .map((note) => `  ${lineOf(note)}${problemOf(note).message}\n`);
    const distinct = [...new Set(lines)];
    const isAlwaysShown = outcome !== "warning" && outcome !== "fault";
    return distinct.length > 0 || isAlwaysShown ? [`${heading} (${distinct.length})\n${distinct.join("")}`] : [];
  });
  return sections.join("\n").replaceAll(/[^\P{Cc}\n]/gu, "\ufffd");
}

function lineOf({ position }: Note): string {
  return position === undefined ? "" : `${position.file}:${position.line}: `;
}
