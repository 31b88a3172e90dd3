// A file that has grown is read twice side by side, as it was and as it is. What differs is put right in its load.

import { BadInputError } from "../../errors.js";
import type { Classified } from "../../flow/records/classifier.js";
import type { FileItem } from "../../sources/source.js";
import { toJson } from "../../values/json-writer.js";
import type { Input, Intake } from "../task/intake.js";
import type { Quarantine } from "../task/quarantine.js";

/** A line as it is now, with what was loaded under its number, if anything was. */
export interface Line extends FileItem {
  readonly earlier?: FileItem | undefined;
}

type Chunks<Item> = AsyncIterable<readonly Item[]>;

export async function* sideBySide(now: Chunks<FileItem>, before: Chunks<FileItem>): Chunks<Line> {
  const earlierItems = oneByOne(before);
  try {
    let { value: earlier } = await earlierItems.next();
    for await (const items of now) {
      const lines: Line[] = [];
      for (const item of items) {
        let line: Line = item;
        for (; earlier !== undefined && earlier.line <= item.line; earlier = (await earlierItems.next()).value) {
          if (earlier.line < item.line) {
            lines.push(vanished(earlier));
          } else {
            line = { ...item, earlier };
          }
        }
        lines.push(line);
      }
      yield lines;
    }
    for (; earlier !== undefined; earlier = (await earlierItems.next()).value) {
      yield [vanished(earlier)];
    }
  } finally {
    await earlierItems.return(undefined);
  }
}

/** The rest of a file can also change how its start is read, as when it shows the decimal mark. */
export function isAsLoaded(line: FileItem, earlier: FileItem): boolean {
  const [now, before] = [line.raw(), earlier.raw()];
  const hasSameBytes =
    now.value === before.value || (before.value !== null && now.value?.equals(before.value) === true);
  if (line.outcome instanceof BadInputError || earlier.outcome instanceof BadInputError) {
    return hasSameBytes && summaryOf(line) === summaryOf(earlier);
  }
  const isReadAlike = hasSameBytes && now.context === before.context && line.outcome.length === earlier.outcome.length;
  return isReadAlike || summaryOf(line) === summaryOf(earlier);
}

/** Puts a line's records in the place of those that it gave before. */
export function replaceLine(intake: Intake, quarantine: Quarantine, now: Input, before: Input): void {
  const isAmong = (records: readonly Classified[], { key, delivery }: Classified): boolean =>
    records.some((other) => other.key === key && other.delivery.origin.recordId === delivery.origin.recordId);
  for (const refusal of before.refused) {
    quarantine.takeBack(refusal);
  }
  for (const { delivery } of before.accepted.filter((record) => record.key !== "" && !isAmong(now.accepted, record))) {
    intake.dispatch(intake.examineDelivery({ ...delivery, mode: "withdraw" }));
  }
  const accepted = now.accepted.map(
    (record): Classified =>
      isAmong(before.accepted, record) ? { ...record, delivery: { ...record.delivery, mode: "again" } } : record,
  );
  intake.dispatch({ ...now, accepted });
}

function summaryOf({ outcome }: FileItem): string {
  return outcome instanceof BadInputError
    ? outcome.code
    : toJson(outcome.map(({ row, findings }) => [row, findings.length]));
}

function vanished(earlier: FileItem): Line {
  return { line: earlier.line, outcome: [], raw: () => ({ key: null, value: null }), earlier };
}

async function* oneByOne(chunks: Chunks<FileItem>): AsyncGenerator<FileItem, undefined> {
  for await (const items of chunks) {
    yield* items;
  }
}
