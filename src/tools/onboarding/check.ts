import { rethrowUnless } from "../../errors.js";
import { type Problem, pathText, TopologyError } from "../../flow/topology/problems.js";
import { isBlocking, type Note, problemOf } from "./notes.js";
import type { Translation } from "./translate.js";

/** Runs a topology's checks on the translation, and adds what they find to its notes, under the flows' ids. */
export async function checkTranslation<Checked>(
  { flows, notes }: Translation,
  check: (onWarning: (warning: Problem) => void) => Promise<Checked>,
): Promise<{ checked: Checked | undefined; notes: Note[] }> {
  const all = [...notes];
  const add = (outcome: Note["outcome"], { path, message, position }: Problem): void => {
    const flow = path[0] === "flows" ? flows.find(({ name }) => name === path[1]) : undefined;
    const key = pathText(flow === undefined ? path : path.slice(2));
    all.push({ outcome, flowId: flow?.entry.block.scope.flowId, key, message, position });
  };
  try {
    return { checked: await check((warning) => add("warning", warning)), notes: all };
  } catch (error) {
    rethrowUnless(error, TopologyError);
    // That no flow is left, or none of a group, follows from the faults that are known.
    const isNews = ({ path }: Problem): boolean => path.length > 1 || !notes.some(isBlocking);
    for (const problem of error.problems.filter(isNews)) {
      add("fault", problem);
    }
    return { checked: undefined, notes: all };
  }
}

/** Throws `TopologyError` with all that keeps the file from running. Otherwise it passes the warnings on. */
export function requireSound(notes: readonly Note[], onWarning: ((warning: Problem) => void) | undefined): void {
  if (notes.some(isBlocking)) {
    throw new TopologyError(notes.filter(isBlocking).map(problemOf));
  }
  for (const note of notes.filter(({ outcome }) => outcome === "warning")) {
    onWarning?.(problemOf(note));
  }
}
