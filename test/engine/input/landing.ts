import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { parseStart } from "../../../src/engine/replay/parse-start.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { Outbox } from "../../../src/log/batches/outbox.js";
import { messagesOf } from "../../../src/log/scan.js";
import { Rig, withoutRunColumns } from "../random/rig.js";

const DAY_SECONDS = 86_400;

/** A flow over a folder, whose files have a day of 1970 as their time. */
export async function landing(source = {}, flow = {}, more = {}) {
  const baseDir = mkdtempSync(join(tmpdir(), "cupel-landing-"));
  onTestFinished(() => rmSync(baseDir, { recursive: true }));
  const settings = (changes = {}) => ({
    key: "k",
    partitions: 2,
    source: { files: "in", ...source, ...changes },
    ...flow,
  });
  const rig = await Rig.open(settings(), { baseDir, more });
  const pathOf = (name: string) => {
    mkdirSync(dirname(join(baseDir, "in", name)), { recursive: true });
    return join(baseDir, "in", name);
  };
  const write = (name: string, day: number, content: string | Buffer) => {
    writeFileSync(pathOf(name), content);
    utimesSync(pathOf(name), day * DAY_SECONDS, day * DAY_SECONDS);
  };
  return {
    rig,
    write,
    load: (name: string, day: number, content: string | Buffer) => {
      write(name, day, content);
      return rig.run();
    },
    read: (name: string) => readFileSync(pathOf(name)),
    move: (from: string, to: string) => renameSync(pathOf(from), pathOf(to)),
    remove: (name: string) => rmSync(pathOf(name)),
    configure: (changes: object) => rig.configure(settings(changes), more),
    rebuild: (from = "start") =>
      replay(rig.topology, "t", { ...rig.options, from: parseStart(from, false), inPlace: true }),
    current: async (table = "silver") =>
      (await rig.rows(table))
        .filter((row) => row.sys_is_latest_version && !row.sys_is_deleted)
        .map(({ k, v }) => `${k}=${v}`)
        .sort()
        .join(" "),
    codes: async () => (await rig.rows("quarantine")).map((row) => row.sys_dq_messages[0].error_code).sort(),
    tables: async () => ({
      bronze: withoutRunColumns(await rig.rows("bronze")),
      silver: withoutRunColumns(await rig.rows("silver")),
      quarantine: withoutRunColumns(await rig.rows("quarantine")),
    }),
    /** Leaves of each file's entry what format 1 kept. */
    async asFormatOne() {
      const partition = { topic: "rig.t.changelog", partition: 0 };
      const outbox = new Outbox(Date.now());
      let checkpoint: string;
      for await (const messages of messagesOf(rig.log, partition)) {
        for (const { key, value } of messages) {
          if (String(key).startsWith("f")) {
            const { number, timeMs, isLoaded, seenAs } = JSON.parse(String(value));
            outbox.to(partition.topic, 0).add(String(key), JSON.stringify({ number, timeMs, isLoaded, seenAs }));
          }
          checkpoint = String(value);
        }
      }
      outbox.to(partition.topic, 0).add("!checkpoint", checkpoint);
      await rig.log.append(outbox);
      rig.loseDisk();
    },
  };
}
