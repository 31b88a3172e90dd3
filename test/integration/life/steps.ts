import { expect } from "vitest";
import { toJson } from "../../../src/index.js";
import { Random } from "../../engine/random/random.js";
import { startConnect } from "../../services/connect.js";
import { sharedBrokers } from "../../services/kafka.js";
import { started } from "../../services/started.js";
import type { Database } from "./database.js";
import { Life, PATIENT } from "./life.js";
import { ADDED, NUMBER_IDS, TEXT_IDS } from "./tables.js";

const IN_ANY_ORDER = [
  addColumn,
  dropColumn,
  dropColumnOfKeyless,
  renameColumn,
  widenKey,
  turnKeyToTextAndBack,
  crashConnector,
  truncatePartition,
  loseLog,
  restartLog,
];

/** After each step, and some more writes, Cupel's tables equal the database's and it has raised no false alarm. */
export async function liveThrough(opening: Promise<Database>, plugin: "postgres" | "mysql", seed: number) {
  // Offsets are stored only when a connector is stopped, so a crash is sure to send changes again.
  const properties = { "offset.flush.interval.ms": "3600000" };
  const starting = started(startConnect({ brokers: sharedBrokers(), plugins: [plugin], properties }));
  const [database, connect] = await Promise.all([opening, starting]);
  const life = new Life(database, connect, new Random(seed));
  for (const step of [begin, ...life.random.shuffled(IN_ANY_ORDER), snapshotUnderWrites]) {
    try {
      await step(life);
      await life.write();
      await life.expectEqual();
      await life.expectNoAlarm();
    } catch (error) {
      console.error(`CUPEL_SEED=${seed} failed in ${step.name}. Cupel had said:\n${life.cupel.said.join("\n")}`);
      throw error;
    }
  }
}

async function begin(life: Life) {
  await life.tables.create();
  await life.startConnector("initial");
  await life.awaitTopics();
  await life.cupel.restart();
  await life.expectEqual();
  // Every sample has come in a snapshot, and now comes through the log.
  await life.database.write(life.tables.all.map((table) => life.tables.filling(table)).join("\n"));
  await life.expectEqual();
}

async function addColumn({ database, tables }: Life) {
  for (const name of ["typed", "imaged", "keyless"]) {
    await database.define(`ALTER TABLE ${name} ADD COLUMN ${ADDED.name} ${ADDED.type};`);
    tables.named(name).columns.set(ADDED.name, ADDED);
  }
}

async function dropColumn({ database, tables, random }: Life) {
  for (const name of ["typed", "imaged"]) {
    const dropped = random.pick(database.types).name;
    await database.define(`ALTER TABLE ${name} DROP COLUMN ${dropped};`);
    tables.named(name).columns.delete(dropped);
  }
}

/** The rows that Cupel has still hold the column, so no delete matches them. */
async function dropColumnOfKeyless(life: Life) {
  const { database, tables, cupel } = life;
  await database.write(tables.filling(tables.named("keyless")));
  await database.define("ALTER TABLE keyless DROP COLUMN big;");
  tables.named("keyless").columns.delete("big");
  await database.write("DELETE FROM keyless WHERE id = 1;");
  const reasons = async () => (await cupel.rows("keyless.quarantine")).map((row) => toJson(row.sys_dq_messages));
  await expect.poll(reasons, PATIENT).toEqual([expect.stringContaining("Take a new snapshot, with `snapshots: full`")]);
  life.rightFindings.push("keyless.quarantine 1 unmatched_delete []");
  await life.takeSnapshot();
}

async function renameColumn(life: Life) {
  const renamed = ["typed", "imaged", "keyless"].map((name) => life.tables.named(name));
  for (const table of renamed) {
    await life.database.define(`ALTER TABLE ${table.name} RENAME COLUMN label TO title;`);
    table.columns.set("title", table.columns.get("label")).delete("label");
    life.cupel.flows[table.name].renames = { label: "title" };
  }
  await life.write(5, renamed);
  await life.database.write(renamed.map((table) => life.tables.filling(table)).join("\n"));
  for (const { name } of renamed) {
    await life.expectSaid(new RegExp(`${name} has "title", which is new.* add \`renames: { label: title }\``));
  }
  await life.cupel.restart();
}

async function widenKey(life: Life) {
  const { database, cupel } = life;
  // What will be part of the key is an ordinary column until then.
  await database.write("UPDATE rekeyed SET site = 'north' WHERE id % 2 = 0;");
  await database.define(database.sql.changeKey("rekeyed", "id, site"));
  await database.write(`DELETE FROM rekeyed WHERE id = 1;
    INSERT INTO rekeyed (id, site) VALUES (1, 'north'), (1, 'south');`);
  await life.expectSaid(
    /had the columns \[id\], and now has \[id, site\].* set `key: \[id, site\]`.* rekeyed --from bronze --in-place`, and take a new snapshot/,
  );
  cupel.flows.rekeyed.key = ["id", "site"];
  await cupel.restart({ replaying: "rekeyed" });
  await life.expectSaid(/key of rekeyed gains site\..* set `snapshots: full` and take a new snapshot/);
  await life.takeSnapshot();
}

async function turnKeyToTextAndBack(life: Life) {
  const { database, cupel } = life;
  const table = life.tables.named("retyped");
  await database.define(database.sql.changeType("retyped", "id", "varchar(20)"));
  table.ids = TEXT_IDS;
  await database.write(life.tables.filling(table));
  await life.expectSaid(/between number and text.* declare `id STRING` .* retyped --from bronze --in-place/);
  cupel.flows.retyped.source.schema = "id STRING";
  await cupel.restart({ replaying: "retyped" });
  await life.expectEqual([table]);

  const noNumbers = TEXT_IDS.filter((id) => !NUMBER_IDS.includes(id)).map((id) => `'${id}'`);
  await database.write(`DELETE FROM retyped WHERE id IN (${noNumbers});`);
  await database.define(database.sql.changeType("retyped", "id", "bigint"));
  table.ids = NUMBER_IDS;
}

async function crashConnector(life: Life) {
  await life.crashConnectorAfter(async () => {
    await life.write(10);
    await life.expectEqual();
  });
}

async function truncatePartition(life: Life) {
  const { database, tables } = life;
  await database.write(tables.filling(tables.named("parts")));
  await database.write(`TRUNCATE ${life.random.pick(["parts_low", "parts_high"])};`);
  await life.expectEqual([tables.named("parts")]);
  // An empty table leaves no trace in a later snapshot.
  await database.write(tables.filling(tables.named("parts")));
}

async function loseLog(life: Life) {
  const { database, tables, cupel } = life;
  const typed = tables.named("typed");
  await database.write(`${tables.filling(typed)} ${tables.filling(tables.named("imaged"))}`);
  await database.write("UPDATE imaged SET amount = 1 WHERE id = 1;");
  await life.expectEqual();

  await life.loseConnector();
  await database.write("UPDATE imaged SET amount = 2 WHERE id = 1;");
  await life.startConnector("no_data");
  await database.write("UPDATE imaged SET amount = 3 WHERE id = 1;");
  await life.expectSaid(/Changes were missed: see the versions with the warning missed_change/);
  life.rightFindings.push("imaged.silver 1 missed_change [amount]");

  await life.loseConnector();
  await life.write(8);
  await database.write(tables.all.flatMap(({ name }) => deletesFrom(life, name)).join("\n"));
  const missing = typed.ids.length - (await tables.rowsOf(typed)).length;
  await life.startConnector("initial");
  await life.expectEqual(tables.all.filter((table) => table !== typed));
  await life.expectSaid(/alive but not in the last snapshot\. Unless it was filtered, set `snapshots: full`/);
  const reported = async () => {
    const notes = (await cupel.status()).map(({ note }) => /(\d+) keys? \w+ alive but not in/.exec(note ?? ""));
    return notes.reduce((sum, note) => sum + Number(note?.[1] ?? 0), 0);
  };
  await expect.poll(reported, PATIENT).toBe(missing);
  expect(await life.currentRows(typed), "by default a snapshot deletes nothing").toHaveLength(typed.ids.length);
  cupel.flows.typed.source.snapshots = "full";
  await cupel.restart();
  await life.expectEqual([typed]);
}

function deletesFrom({ database }: Life, table: string) {
  const targets = table === "parts" ? database.partsWrittenTo : [table];
  return targets.map((target) => `DELETE FROM ${target} WHERE id IN ('2', '3', '11');`);
}

async function restartLog(life: Life) {
  const { database, tables } = life;
  const emptyAndFill = async () => {
    await database.write(
      life
        .capturedTables()
        .map((name) => `TRUNCATE ${name};`)
        .join("\n"),
    );
    await life.expectEqual();
    await database.write(tables.all.map((table) => tables.filling(table)).join("\n"));
  };
  const truncatedAfter = await database.position();
  await emptyAndFill();
  await life.expectEqual();

  await life.loseConnector();
  await database.restartLog(life.capturedTables());
  await life.startConnector("no_data");
  await life.write();
  await life.expectEqual();
  await emptyAndFill();
  expect(await database.position(), "the new log is still below the old truncates").toBeLessThan(truncatedAfter);
}

async function snapshotUnderWrites(life: Life) {
  await life.loseConnector();
  await life.write();
  let isStarting = true;
  const starting = life.startConnector("initial").finally(() => {
    isStarting = false;
  });
  for (let turn = 0; isStarting && turn < 40; turn++) {
    await life.write(1);
  }
  await starting;
}
