// biome-ignore-all lint/suspicious/noTemplateCurlyInString: topologies name variables this way
import { describe, expect, it } from "vitest";
import { MAX_SETTINGS_BYTES } from "../../../src/limits.js";
import { problems, withFlow } from "./harness.js";

const TOPIC = "source: { topic: in }";
const FILES = "source: { files: in.csv }";
const KEY = "key: id";
const VALID = withFlow(TOPIC, KEY);

const laughs = Array.from({ length: 12 }, (_, level) => {
  return `x-${level}: &a${level} [${Array(9).fill(level === 0 ? "ha" : `*a${level - 1}`)}]`;
});

const CASES: [name: string, text: string, problem: string][] = [
  ["an empty file", "", "1:1: Expected a topology"],
  ["no flows", "name: t\nflows: {}", "2:1: flows: There are no flows"],
  ["no name", VALID.replace("name: t", ""), "name: This setting is required"],
  [
    "a misspelt name",
    withFlow("sorce: { topic: in }", KEY),
    '4:5: flows.f.sorce: Unknown setting. Did you mean "source"?',
  ],
  ["a name in another style", withFlow(TOPIC, KEY, "sequenceBy: at"), 'Did you mean "sequence_by"?'],
  [
    "a misspelt name in a list",
    withFlow(TOPIC, KEY, "silver:", "- { name: a }", "- { name: b, delets: mark }"),
    '8:18: flows.f.silver[1].delets: Unknown setting. Did you mean "deletes"?',
  ],
  [
    "a misspelt value in a union",
    withFlow(TOPIC, KEY, "silver: { strategy: historise }"),
    '6:15: flows.f.silver.strategy: Unknown value. Did you mean "historize"?',
  ],
  [
    "a misspelt name in another environment",
    `${VALID}environments: { prod: { kafak: {} } }`,
    "6:25: environments.prod.kafak: Unknown setting",
  ],
  ["a wrong type", withFlow(TOPIC, KEY, "partitions: many"), "6:5: flows.f.partitions: Expected a"],
  ["a wrong type for a union", withFlow("source: in", KEY), "Expected a map of settings, or a list."],
  ["a number out of range", withFlow(TOPIC, KEY, "partitions: 0"), "Expected at least 1."],
  ["a name given twice", withFlow(TOPIC, KEY, KEY), '6:5: "key" is given twice, first on line 5'],
  [
    "an unset variable",
    withFlow(TOPIC, KEY, "partitions: ${N}"),
    "6:5: flows.f.partitions: The environment variable N is not set",
  ],
  ["a bare variable in brackets", `${VALID}kafka: { brokers: [\${B}] }`, "a variable needs quotes"],
  [
    "a bare glob",
    withFlow("source:", "  files: *.csv", KEY),
    '5:14: No anchor before this alias has its name. Text that starts with "*" needs quotes',
  ],
  ["a tab", "name: t\nflows:\n\tf: 1", "3:1: Not valid YAML or JSON. YAML is indented with spaces"],
  ["a Markdown fence", `\`\`\`yaml\n${VALID}\`\`\`\n`, "1:1: Not valid YAML or JSON. Remove the Markdown fence"],
  [
    "a comment as in JavaScript",
    '{\n  // note\n  "name": "t"\n}',
    '2:3: Not valid YAML or JSON. A comment starts with "#"',
  ],
  ["a no-break space", VALID.replace("name: ", "name:\u00a0"), "1:1: Not valid YAML or JSON. This line has a no-break"],
  ["an alias of itself", "name: &a [*a]", "No anchor before this alias"],
  ["aliases that explode", laughs.join("\n"), "The aliases expand to more than"],
  ["deep brackets", "[".repeat(500_000), "Settings nest over 64 deep"],
  ["deep lists", `${"- ".repeat(100)}a`, "Settings nest over 64 deep"],
  ["a huge file", "#".repeat(MAX_SETTINGS_BYTES + 1), "is larger than"],
  ["a binary file", "PK\x03\x04\0\0", "is not text"],
  [
    "a broker without a port",
    `${VALID}kafka: { brokers: localhost }`,
    "6:10: kafka.brokers: Expected brokers as host:port",
  ],
  [
    "two origins",
    withFlow("source: { topic: a, files: b.csv }", KEY),
    "4:5: flows.f.source: A source needs exactly one of",
  ],
  ["no key", withFlow(TOPIC), "3:3: flows.f.key: This flow needs a key"],
  [
    "no key for an envelope that names none",
    withFlow("source: { files: a.jsonl, envelope: delta-cdf }"),
    "This flow needs a key",
  ],
  ["two names as one", withFlow(TOPIC, "key: id, region"), "5:5: flows.f.key: This reads as one value"],
  ["an unknown envelope", withFlow("source: { topic: in, envelope: debesium }", KEY), "debezium"],
  [
    "a wrong schema",
    withFlow("source: { topic: in, schema: id BIGGINT }", KEY),
    "4:26: flows.f.source.schema: Expected a type",
  ],
  [
    "a full extract with a sequence",
    withFlow("source: { files: a.csv, extract: full }", KEY, "sequence_by: at"),
    "6:5: flows.f.sequence_by: Full extracts",
  ],
  ["a full extract without loads", withFlow("source: { topic: in, extract: full, load_id: l }", KEY), "needs loads"],
  [
    "truncate without loads",
    withFlow(TOPIC, "silver: { strategy: truncate }"),
    "5:15: flows.f.silver.strategy: truncate keeps",
  ],
  ["track with track_except", withFlow(TOPIC, KEY, "silver: { track: a, track_except: b }"), "not both"],
  [
    "a code in two lists",
    withFlow(TOPIC, KEY, "change_type: { field: op, delete: D, ignore: d }"),
    "also listed under `delete`",
  ],
  ["codes without a field", withFlow(TOPIC, KEY, "change_type: { delete: D }"), "Add `field`"],
  ["a window without a unit", withFlow(TOPIC, KEY, "late_window: 30"), "such as 30d"],
  ["a space in the name", VALID.replace("name: t", "name: my shop"), "1:1: name: Use only"],
  ["a dot in a flow's name", VALID.replace("f:", "a.b:"), "3:3: flows.a.b: Use only"],
  ["a reserved table name", withFlow(TOPIC, KEY, "silver: { name: changelog }"), "cannot be called"],
  ["two tables with one name", withFlow(TOPIC, KEY, "silver: [{}, {}]"), 'called "silver"'],
  ["two tables on one topic", withFlow(TOPIC, KEY, "topics: { bronze: t.f.silver }"), "f.bronze has this topic"],
  ["an unknown table as source", `${VALID}  g: { source: { flow: f.silvr }, key: id }`, 'Did you mean "f.silver"?'],
  [
    "a cycle",
    `${withFlow("source: { flow: g.silver }", KEY)}  g: { source: { topic: t.f.bronze }, key: id }`,
    "f reads g reads f",
  ],
  ["an unknown reference", withFlow(TOPIC, KEY, "references: { a: g }"), 'There is no flow "g"'],
  ["Avro without a registry", withFlow("source: { topic: in, format: avro }", KEY), "registry"],
  ["wrong SQL", withFlow(TOPIC, KEY, "silver: { where: a > }"), "6:15: flows.f.silver.where: ["],
  [
    "an unknown function",
    withFlow(TOPIC, KEY, "silver: { select: [id, lowr(a)] }"),
    "6:28: flows.f.silver.select[1]: [UNRESOLVED_ROUTINE]",
  ],
  ["a wrong system column", withFlow(TOPIC, KEY, "columns: { open_end: never }"), "6:5: flows.f.columns:"],
];

it.each(CASES)("reports %s, and nothing else", async (_, text, problem) => {
  expect(await problems(text)).toEqual([expect.stringContaining(problem)]);
});

it.each([
  ["a key from the envelope", withFlow("source: { topic: in, envelope: debezium }")],
  ["no key for append", withFlow(TOPIC, "silver: { strategy: append }")],
  ["no key for drop_create", withFlow(FILES, "silver: { strategy: drop_create }")],
  [
    "full extracts on a topic",
    withFlow("source: { topic: in, extract: full, load_id: l, load_end: { when: last } }", KEY),
  ],
])("accepts %s", async (_, text) => {
  expect(await problems(text)).toEqual([]);
});

it("lists faults of every kind at once, in the order of their lines", async () => {
  const text = `name: t
kafka: { compresion: gzip }
flows:
  a: { source: { topic: in }, key: id, on_tie: first, late_window: soon }
  b: { source: { flow: a.silver } }
  c: { source: { topic: "\${T}" }, key: id, silver: { where: "1 +" } }
`;
  const places = (await problems(text)).map((line) => line.split(": ")[0]);
  expect(places).toEqual(["t.yaml:2:10", "t.yaml:4:40", "t.yaml:4:55", "t.yaml:5:3", "t.yaml:6:18", "t.yaml:6:54"]);
});

it.each(["*hunter2", "!hunter2", "@hunter2", '"\\hunter2"', "[hunter2]", "a,hunter2", '"a"hunter2', "|hunter2"])(
  "does not print the miswritten password %s",
  async (password) => {
    const lines = await problems(`${VALID}kafka: { sasl: { mechanism: plain, username: u, password: ${password} } }`);
    expect(lines.length).toBeGreaterThan(0);
    expect(lines.join()).not.toContain("unter2");
  },
);

describe("with a look at the files", () => {
  const CSV = { "in.csv": "id,email,plan\n1,a@test.invalid,free\n" };
  const DECLARED = "source: { topic: in, schema: 'id INT, email STRING, born DATE' }";

  it.each([
    [[FILES, "key: idd"], '5:5: flows.f.key: There is no column "idd". Did you mean "id"?'],
    [[FILES, KEY, "quality: { name: q, check: emial IS NULL }"], 'Did you mean "email"?'],
    [[FILES, KEY, "silver: { select: [id], quality: [{ name: q, check: plan IS NULL }] }"], 'no column "plan"'],
    [[DECLARED, KEY, "silver: { track_except: [bron] }"], 'Did you mean "born"?'],
    [[DECLARED, KEY, "silver: { where: born AND true }"], "DATATYPE_MISMATCH"],
    [[FILES, KEY, "silver: { transform: absent.ts }"], "6:15: flows.f.silver.transform: Cannot load"],
  ])("reports %j", async (lines, problem) => {
    expect(await problems(withFlow(...lines), { inspect: true }, CSV)).toEqual([expect.stringContaining(problem)]);
  });

  it.each([
    ["silver: { where: plan = 'free' }", "plan"],
    ["modified_at: email2", "email2"],
    ["silver: { select: [id, ip] }", "ip"],
  ])("only warns of a column that a schema leaves out: %s", async (line, name) => {
    const warnings: string[] = [];
    const options = { inspect: true, onWarning: ({ message }: { message: string }) => warnings.push(message) };
    expect(await problems(withFlow(DECLARED, KEY, line), options)).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining(`has no column "${name}"`)]);
  });

  it.each([
    [[FILES, KEY, "silver: { select: [plan AS tier], where: tier = 'a' AND EMAIL IS NULL, track: tier }"]],
    [["source: { files: in.csv, schema: id INT }", KEY, "modified_at: plan"]],
    [["source: { topic: in, schema: born DATE }", KEY, "silver: { where: plan = 'free' }"]],
    [["source: { files: none/*.csv }", "key: anything"]],
  ])("accepts %j", async (lines) => {
    expect(await problems(withFlow(...lines), { inspect: true }, CSV)).toEqual([]);
  });
});
