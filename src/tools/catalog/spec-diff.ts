import { isDeepStrictEqual } from "node:util";
import { type Path, pathText } from "../../flow/topology/problems.js";
import type { Spec, Written } from "./entry.js";
import { isWrittenMap, memberOf } from "./written.js";

export interface SettingChange {
  readonly setting: string;
  /** Undefined where the setting is not given. */
  readonly before: Written | undefined;
  readonly after: Written | undefined;
}

export interface FileChange {
  readonly file: string;
  /** The stretch of lines that differs, and the number of its first. */
  readonly line: number;
  readonly before: readonly string[];
  readonly after: readonly string[];
}

export function diffSettings(before: Spec | null, after: Spec | null): SettingChange[] {
  return [
    ...changesOf(before?.settings ?? {}, after?.settings ?? {}, []),
    ...changesOf(before?.inherited ?? {}, after?.inherited ?? {}, ["(top level)"]),
  ];
}

function changesOf(before: Written | undefined, after: Written | undefined, path: Path): SettingChange[] {
  if (isDeepStrictEqual(before, after)) {
    return [];
  }
  if (isWrittenMap(before) && isWrittenMap(after)) {
    const names = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...names].flatMap((name) => changesOf(memberOf(before, name), memberOf(after, name), [...path, name]));
  }
  const [oldItems, newItems] = [byName(before), byName(after)];
  const ofItems = oldItems && newItems ? changesOf(oldItems, newItems, path) : [];
  return ofItems.length > 0 ? ofItems : [{ setting: pathText(path), before, after }];
}

/** Rules, tables and sinks are matched by name, so that one which is added does not shift the others. */
function byName(list: Written | undefined): Written | undefined {
  if (list === undefined) {
    return {};
  }
  const names = Array.isArray(list) ? list.map((item) => memberOf(item, "name")) : [undefined];
  const isNamed = names.every((name) => typeof name === "string") && new Set(names).size === names.length;
  return isNamed && Array.isArray(list)
    ? Object.fromEntries(names.map((name, index) => [name, list[index]]))
    : undefined;
}

export function diffFiles(before: Spec | null, after: Spec | null): FileChange[] {
  const files = new Set([...Object.keys(before?.files ?? {}), ...Object.keys(after?.files ?? {})]);
  return [...files].flatMap((file) => {
    const linesIn = (spec: Spec | null): string[] => spec?.files[file]?.replace(/\n$/, "").split("\n") ?? [];
    const [oldLines, newLines] = [linesIn(before), linesIn(after)];
    const head = countEqual(oldLines, newLines);
    const tail = countEqual(oldLines.slice(head).reverse(), newLines.slice(head).reverse());
    const middle = (lines: readonly string[]): string[] => lines.slice(head, lines.length - tail);
    const change = { file, line: head + 1, before: middle(oldLines), after: middle(newLines) };
    return change.before.length + change.after.length === 0 ? [] : [change];
  });
}

function countEqual(left: readonly string[], right: readonly string[]): number {
  const index = left.findIndex((line, at) => line !== right[at]);
  return index === -1 ? left.length : index;
}
