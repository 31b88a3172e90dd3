import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { GroupMember } from "../log.js";
import { codeOf } from "./faults.js";

// Tells other processes who runs which task. It is for display only, so failing to write or read it is no fault.
const FILE = "members.json";
const FORMAT_VERSION = 1;

interface Members {
  readonly version: number;
  readonly processId: number;
  readonly groups: [string, GroupMember[]][];
}

export function publishMembers(folder: string, groups: ReadonlyMap<string, GroupMember[]>): void {
  const path = join(folder, FILE);
  const members: Members = { version: FORMAT_VERSION, processId: process.pid, groups: [...groups] };
  try {
    if (groups.size === 0) {
      rmSync(path, { force: true });
    } else {
      writeFileSync(`${path}.next`, JSON.stringify(members));
      renameSync(`${path}.next`, path);
    }
  } catch {
    // The next write to the log reports what is wrong with the disk.
  }
}

export function readMembers(folder: string, group: string): GroupMember[] {
  try {
    const { version, processId, groups } = JSON.parse(readFileSync(join(folder, FILE), "utf8")) as Members;
    return version === FORMAT_VERSION && isRunning(processId) ? (new Map(groups).get(group) ?? []) : [];
  } catch {
    return [];
  }
}

function isRunning(processId: number): boolean {
  try {
    return process.kill(processId, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
