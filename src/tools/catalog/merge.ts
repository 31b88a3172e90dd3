import { isDeepStrictEqual } from "node:util";
import type { Written } from "./entry.js";
import { isWrittenMap, memberOf } from "./written.js";

type Value = Written | undefined;

/** What is stored for one environment, with whatever the file says differently for another. */
export function carryOver(stored: Value, inSource: Value, inTarget: Value): Value {
  if (isDeepStrictEqual(inSource, inTarget)) {
    return stored;
  }
  if (isWrittenMap(stored) && isWrittenMap(inSource) && isWrittenMap(inTarget)) {
    const names = new Set([...Object.keys(stored), ...Object.keys(inTarget)]);
    const members = [...names].flatMap((name): [string, Written][] => {
      const member = carryOver(memberOf(stored, name), memberOf(inSource, name), memberOf(inTarget, name));
      return member === undefined ? [] : [[name, member]];
    });
    return Object.fromEntries(members);
  }
  if (Array.isArray(stored) && Array.isArray(inSource) && Array.isArray(inTarget)) {
    const isInStep = (item: Written, index: number): boolean =>
      memberOf(item, "name") === memberOf(inSource[index], "name");
    if (stored.length === inSource.length && stored.length === inTarget.length && stored.every(isInStep)) {
      return stored.map((item, index) => carryOver(item, inSource[index], inTarget[index]) ?? null);
    }
  }
  return inTarget;
}
