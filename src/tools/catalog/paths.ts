import type { Kind, Spec, Written, WrittenMap } from "./entry.js";
import { isWrittenMap } from "./written.js";

export type Settings = Omit<Spec, "files">;

/** The settings that name a file which is part of the definition. Input and certificates belong to the machine. */
const FILE_SETTINGS: Readonly<Record<Kind, readonly (readonly string[])[]>> = {
  flow: [
    ["settings", "silver", "transform"],
    ["inherited", "columns", "scopes", "global"],
    ["inherited", "columns", "scopes", "platform"],
    ["inherited", "columns", "scopes", "organization"],
  ],
  step: [
    ["settings", "module"],
    ["settings", "query_file"],
  ],
};

/** The same settings, with each such path replaced. */
export function withPaths(kind: Kind, { settings, inherited }: Settings, replace: (path: string) => string): Settings {
  let changed: Written = { settings, inherited };
  for (const way of FILE_SETTINGS[kind]) {
    changed = replaceAt(changed, way, replace);
  }
  return changed as Record<keyof Settings, WrittenMap>;
}

function replaceAt(value: Written, way: readonly string[], replace: (path: string) => string): Written {
  const [step, ...rest] = way;
  if (step === undefined) {
    return typeof value === "string" ? replace(value) : value;
  }
  if (Array.isArray(value)) {
    return value.map((item) => replaceAt(item, way, replace));
  }
  if (!isWrittenMap(value) || value[step] === undefined) {
    return value;
  }
  return { ...value, [step]: replaceAt(value[step], rest, replace) };
}
