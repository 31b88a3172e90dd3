import { expect } from "vitest";
import { type Row, toJson, type Value } from "../../../src/index.js";
import type { Random } from "../../engine/random/random.js";
import type { Connect } from "../../services/connect.js";
import { uniqueName } from "../../services/kafka.js";
import type { ColumnType, Database } from "./database.js";
import { Instance } from "./instance.js";
import { type Cells, type Table, Tables } from "./tables.js";

export const PATIENT = { timeout: 60_000, interval: 300 };

/** A database, the connector that follows it, and the Cupel that reads the connector's topics. */
export class Life {
  readonly tables: Tables;
  readonly cupel: Instance;
  /** The findings that a step has given cause for, each after its table and the row's id. */
  readonly rightFindings: string[] = [];
  private readonly name = uniqueName("life");
  private readonly heard: RegExp[] = [];
  private readonly keysNameTheirTable: boolean;
  private connectors = 0;
  private settings: Record<string, string> = {};

  constructor(
    readonly database: Database,
    private readonly connect: Connect,
    readonly random: Random,
  ) {
    this.tables = new Tables(database, random);
    // Shards can hold equal keys, and partitions cannot.
    this.keysNameTheirTable = database.partsWrittenTo.length > 1 || random.chance(0.5);
    const flows = this.tables.all.map(({ name }) => {
      const source = { topic: `${this.name}.${database.namespace}.${name}`, envelope: "debezium" };
      const full = name === "typed" ? {} : { snapshots: "full" };
      return [name, { source: { ...source, ...full }, ...(name === "keyless" ? { key: ["*"] } : {}) }];
    });
    this.cupel = new Instance(this.name, Object.fromEntries(flows));
  }

  async startConnector(snapshotMode: "initial" | "no_data") {
    this.connectors++;
    const captured = this.capturedTables().map((table) => `${this.database.namespace}.${table}`);
    this.settings = {
      ...this.database.connectorSettings(),
      "topic.prefix": this.name,
      "table.include.list": captured.join(),
      "snapshot.mode": snapshotMode,
      "skipped.operations": "none",
      "topic.creation.default.partitions": "3",
      "topic.creation.default.replication.factor": "1",
      transforms: "parts",
      "transforms.parts.type": "io.debezium.transforms.ByLogicalTableRouter",
      "transforms.parts.topic.regex": "(.*)\\.parts_(low|high)",
      "transforms.parts.topic.replacement": "$1.parts",
      "transforms.parts.key.enforce.uniqueness": String(this.keysNameTheirTable),
    };
    await this.register();
  }

  /** The connector then sends again all that it has sent during `meanwhile`. */
  async crashConnectorAfter(meanwhile: () => Promise<void>) {
    const { connect, connector } = this;
    // A stop stores the offsets.
    await connect.request("PUT", `/connectors/${connector}/stop`);
    await this.awaitFollowing(false);
    await connect.request("PUT", `/connectors/${connector}/resume`);
    await meanwhile();
    await connect.kill();
    await this.awaitFollowing(false);
    await connect.start();
    await this.register();
  }

  /** A flow has as many tasks as its topic has partitions when it first runs. */
  async awaitTopics() {
    const topics = () => this.connect.request("GET", `/connectors/${this.connector}/topics`);
    const sources = Object.values(this.cupel.flows).map(({ source }) => source.topic);
    await expect.poll(topics, PATIENT).toEqual({ [this.connector]: { topics: expect.arrayContaining(sources) } });
  }

  /** The connector and its place in the log are gone. */
  async loseConnector() {
    await this.removeConnector();
    await this.database.loseLog();
  }

  /** Keeps the slot. Nothing may write meanwhile: Debezium would stream changes that the snapshot already holds. */
  async takeSnapshot() {
    await this.removeConnector();
    await this.startConnector("initial");
  }

  capturedTables() {
    return this.tables.all.flatMap(({ name }) => (name === "parts" ? ["parts_low", "parts_high"] : [name]));
  }

  write(count = 5, tables = this.tables.all) {
    return this.database.write(this.tables.writes(count, tables));
  }

  async expectEqual(tables = this.tables.all) {
    for (const table of tables) {
      const rows = await this.tables.rowsOf(table);
      // Equal rows of a table without a key are shown once.
      const expected = table.name === "keyless" ? [...new Map(rows.map((row) => [toJson(row), row])).values()] : rows;
      const compare = async () => differences(table, expected, await this.currentRows(table));
      await expect.poll(compare, { ...PATIENT, message: `the current ${table.name}` }).toEqual([]);
    }
  }

  async currentRows({ name, columns }: Table): Promise<Cells[]> {
    const rows = await this.cupel.rows(`${name}.silver`, { current: true });
    return rows.map((row) => [shown(row.id), ...[...columns].map(([column, type]) => shown(row[column], type))]);
  }

  /** Waits for Cupel to say this, which `expectNoAlarm` then lets pass. */
  async expectSaid(pattern: RegExp) {
    const { said } = this.cupel;
    await expect.poll(() => said.join("\n"), PATIENT).toMatch(pattern);
    this.heard.push(pattern);
  }

  /** Nothing has been said, marked or quarantined that a step did not expect. */
  async expectNoAlarm() {
    expect(this.cupel.said.filter((message) => !this.heard.some((pattern) => pattern.test(message)))).toEqual([]);
    const findings: string[] = [];
    for (const table of this.tables.all.flatMap(({ name }) => [`${name}.silver`, `${name}.quarantine`])) {
      const rows = await this.cupel.rows(table);
      findings.push(...rows.flatMap((row) => findingsOf(row).map((finding) => `${table} ${row.id} ${finding}`)));
    }
    expect(findings.filter((finding) => !finding.includes("equal_rows")).sort()).toEqual(this.rightFindings.toSorted());
    expect((await this.cupel.status()).filter(({ note }) => note?.includes("alive"))).toEqual([]);
  }

  private async removeConnector() {
    await this.connect.request("DELETE", `/connectors/${this.connector}`);
    await this.awaitFollowing(false);
  }

  private async register() {
    await this.connect.request("PUT", `/connectors/${this.connector}/config`, this.settings);
    await this.awaitFollowing(true);
  }

  private async awaitFollowing(isFollowing: boolean) {
    await expect.poll(() => this.database.isFollowed(), PATIENT).toBe(isFollowing);
  }

  /** Under a new name a connector has no offsets. */
  private get connector() {
    return `life_${this.connectors}`;
  }
}

function findingsOf({ sys_dq_messages: findings }: Row) {
  return ((findings ?? []) as Row[]).map(({ error_code, affected_fields }) => `${error_code} [${affected_fields}]`);
}

function shown(value: Value = null, type?: ColumnType) {
  if (value === null) {
    return null;
  }
  if (typeof value === "string") {
    return type?.respell?.(value) ?? value;
  }
  return toJson(value).replace(/^"(.*)"$/, "$1");
}

/** The rows that only one side has. Where the other has one with the same id, the cells that differ from that. */
function differences({ columns }: Table, inDatabase: Cells[], inCupel: Cells[]) {
  const names = ["id", ...columns.keys()];
  const [lacking, surplus] = [without(inDatabase, inCupel), without(inCupel, inDatabase)];
  const describe = (row: Cells, others: Cells[]) => {
    const other = others.find(([id]) => id === row[0]) ?? [];
    const cells = row.map((cell, index) => `${names[index]}=${toJson(cell).slice(0, 60)}`);
    return cells.filter((_, index) => index === 0 || row[index] !== other[index]).slice(0, 6);
  };
  return [
    ...lacking.map((row) => `only in the database: ${describe(row, surplus)}`),
    ...surplus.map((row) => `only in Cupel: ${describe(row, lacking)}`),
  ];
}

/** Each of the others takes one equal row away. */
function without(rows: Cells[], others: Cells[]) {
  const unused = others.map((row) => toJson(row));
  return rows.filter((row) => {
    const index = unused.indexOf(toJson(row));
    return index === -1 || unused.splice(index, 1).length === 0;
  });
}
