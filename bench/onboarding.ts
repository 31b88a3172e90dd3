import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Contender, Job } from "./contenders/contender.js";
import { dataFolder, mainOf } from "./contenders/cupel.js";

/** Every tenth flow reads Kafka, and the others read CSV files. */
const KAFKA_EVERY = 10;
const EXPECTATIONS = {
  expect: { has_email: "email LIKE '%@%'" },
  expect_or_drop: { has_id: "id IS NOT NULL" },
};

type Place = Pick<Job, "folder" | "name" | "brokers" | "inputTopic">;

/** Writes an onboarding file of SCD2 flows, with the files that it names, and returns its path. */
export function writeOnboarding(place: Place, flowCount: number): string {
  const { folder, name, brokers } = place;
  const write = (file: string, contents: unknown): void =>
    writeFileSync(join(folder, file), typeof contents === "string" ? contents : JSON.stringify(contents, null, 2));
  const indexes = Array.from({ length: flowCount }, (_, index) => index);
  for (const index of indexes.filter((each) => !readsKafka(each))) {
    mkdirSync(join(folder, "landing", tableOf(index)), { recursive: true });
    write(`landing/${tableOf(index)}/first.csv`, "id,email,op,seq\n1,ONE@test.invalid,c,1\n");
  }
  write("table.ddl", "id BIGINT, email STRING, op STRING, seq BIGINT");
  write("expectations.json", EXPECTATIONS);
  write("transformations.json", indexes.map(transformationOf));
  write("onboarding.cupel.json", { name, kafka: { brokers } });
  write(
    "onboarding.json",
    indexes.map((index) => flowOf(index, place)),
  );
  return join(folder, "onboarding.json");
}

/** Cupel, or its first release, running such a file. */
export function onboarded(
  name: "cupel" | "release",
  flowCount: number,
  runArguments: readonly string[] = [],
): Contender {
  return {
    name,
    async prepare(job) {
      const run = ["run", writeOnboarding(job, flowCount), "--data-dir", dataFolder(job), ...runArguments];
      const topics = Array.from({ length: flowCount }, (_, index) => topicsOf(job.name, index)).flat();
      return {
        commands: [[process.execPath, await mainOf(name), ...run]],
        otherTopics: [`${job.name}.control`, ...topics],
      };
    },
  };
}

function readsKafka(index: number): boolean {
  return index % KAFKA_EVERY === 0;
}

function tableOf(index: number): string {
  return `table_${index}`;
}

function flowOf(index: number, { name, brokers, inputTopic }: Place): object {
  const table = tableOf(index);
  const fromKafka = {
    source_format: "kafka",
    source_details: { subscribe: inputTopic, "kafka.bootstrap.servers": [brokers].flat().join() },
    silver_data_quality_expectations_json_bench: "expectations.json",
  };
  const fromFiles = {
    source_format: "cloudFiles",
    source_details: { source_path_bench: `landing/${table}`, source_schema_path: "table.ddl" },
    bronze_reader_options: { "cloudFiles.format": "csv", header: "true" },
    bronze_data_quality_expectations_json_bench: "expectations.json",
  };
  return {
    data_flow_id: index,
    data_flow_group: "bench",
    ...(readsKafka(index) ? fromKafka : fromFiles),
    bronze_database_bench: `${name}-bronze`,
    bronze_table: table,
    silver_database_bench: `${name}-silver`,
    silver_table: table,
    silver_transformation_json_bench: "transformations.json",
    silver_cdc_apply_changes: {
      keys: ["id"],
      sequence_by: "seq",
      scd_type: 2,
      apply_as_deletes: "op = 'd'",
      except_column_list: ["op", "seq"],
    },
  };
}

function transformationOf(index: number): object {
  const fromKafka = [
    "coalesce(parsed_records.after.id, parsed_records.before.id) AS id",
    "lower(parsed_records.after.email) AS email",
    "parsed_records.op AS op",
    "parsed_records.source.lsn AS seq",
  ];
  const fromFiles = ["id", "lower(email) AS email", "op", "seq"];
  return { target_table: tableOf(index), select_exp: readsKafka(index) ? fromKafka : fromFiles };
}

/** A Kafka flow's key is computed, so its bronze table has a flow of its own. */
function topicsOf(name: string, index: number): string[] {
  const table = tableOf(index);
  const flows = readsKafka(index) ? [table, `${table}_bronze`] : [table];
  return [
    `${name}-bronze.${table}`,
    `${name}-silver.${table}`,
    ...(readsKafka(index) ? [`${name}.${table}.bronze`] : []),
    ...flows.flatMap((flow) => ["quarantine", "changelog", "route"].map((layer) => `${name}.${flow}.${layer}`)),
  ];
}
