import { createHash } from "node:crypto";
import { column, type Sample } from "./database.js";

/** Long and irregular enough to be stored out of line. */
function large(seed: string) {
  return createHash("shake256", { outputLength: 1600 }).update(seed).digest("hex");
}

const as = (text: string, shown: string | null): Sample => [`'${text}'`, shown];
const bytes = (hex: string) => as(`\\x${hex}`, Buffer.from(hex, "hex").toString("base64"));
const bits = (digits: string, hex: string) => as(digits, Buffer.from(hex, "hex").toString("base64"));
/** With its default settings Debezium sends null for this. */
const lost = (text: string) => as(text, null);

const INFINITIES = ["infinity", "-infinity"];
const NOT_FINITE = ["NaN", "Infinity", "-Infinity"];

export const LARGE_COLUMNS = ["prose", "blob", "document", "words"];

export const POSTGRES_TYPES = [
  column("small", "smallint", "-32768", "32767", "0"),
  column("regular", "integer", "-2147483648", "2147483647"),
  column("big", "bigint", "-9223372036854775808", "9223372036854775807", "9007199254740993"),
  column("single", "real", "1.5", "0.1", "3.4028235e+38", "1.4e-45", ...NOT_FINITE),
  column("twice", "double precision", "0.1", "1.7976931348623157e+308", "5e-324", as("-0", "0"), ...NOT_FINITE),
  column("fixed", "numeric(38,10)", "-9999999999999999999999999999.9999999999", "0.0000000001", lost("NaN")),
  column("free", "numeric", `${"9".repeat(200)}.5`, `-0.${"0".repeat(100)}1`, "0", ...NOT_FINITE.map(lost)),
  column("cash", "money", "1234.56", "-0.01", "92233720368547758.07"),
  column("flag", "boolean", "true", "false"),
  column("padded", "char(4)", "ab  ", "åäöü"),
  column("prose", "text", "", "null", ` 'a', "b"\\\n\t😀`, large("a"), large("b")),
  column("blob", "bytea", bytes(""), bytes("00ff"), bytes(large("c") + large("d"))),
  column(
    "born",
    "date",
    "1969-12-31",
    "0001-01-01",
    "1582-10-10",
    "9999-12-31",
    as("0044-03-15 BC", "-0043-03-15"),
    ...INFINITIES,
  ),
  column(
    "seen",
    "timestamp",
    "1969-12-31T23:59:59.999999Z",
    "9999-12-31T23:59:59.999999Z",
    as("0044-03-15 12:00 BC", "-0043-03-15T12:00:00.000000Z"),
    as("20000-01-01", "+20000-01-01T00:00:00.000000Z"),
    ...INFINITIES,
  ),
  column("rough", "timestamp(3)", "1900-01-01T00:00:00.001000Z", ...INFINITIES),
  column(
    "stamped",
    "timestamptz",
    as("2024-03-31 02:30:00.123456+05:45", "2024-03-30T20:45:00.123456Z"),
    "0001-01-01T00:00:00.000000Z",
    as("0044-03-15 12:00+00 BC", "-0043-03-15T12:00:00.000000Z"),
    ...INFINITIES,
  ),
  column("clock", "time", "00:00:00.000000", "23:59:59.999999", "24:00:00.000000"),
  column("zoned", "timetz", as("13:45:00.5+02", "11:45:00.5Z")),
  // In microseconds.
  column("span", "interval", as("1 day 00:00:00.000001", "86400000001"), as("-3 hours", "-10800000000")),
  column("token", "uuid", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
  column("one_bit", "bit(1)", as("1", "true"), as("0", "false")),
  column("mask", "bit(12)", bits("100000000001", "0801"), bits("000000000001", "0001"), bits("000000000000", "0000")),
  column("varying_mask", "varbit(16)", bits("1000000000000011", "8003"), bits("101", "0005")),
  column("written", "json", '{"b":1,  "a":[1.10, 12345678901234567890]}', "null", '"text"'),
  column("document", "jsonb", '{"a": {"b": [null, 1.5]}}', "[]", `{"large": "${large("e")}"}`),
  column("markup", "xml", "<a b='c'>å</a>"),
  column("mood", "mood", "sad", "so so"),
  column("address", "inet", "192.0.2.1", "2001:db8::/32"),
  column("hardware", "macaddr", "08:00:2b:01:02:03"),
  column("stretch", "int4range", "[1,10)", "empty", "(,5)"),
  column("numbers", "integer[]", as("{}", "[]"), as("{1,NULL,-2147483648}", "[1,null,-2147483648]")),
  column(
    "words",
    "text[]",
    as('{"a,b","",NULL,"NULL"}', '["a,b","",null,"NULL"]'),
    as(`{${large("f")}}`, `["${large("f")}"]`),
  ),
  column("prices", "numeric(6,2)[]", as("{1.50,-0.01}", "[1.50,-0.01]")),
  column(
    "instants",
    "timestamptz[]",
    as("{infinity,2024-01-05 10:00+01}", '["infinity","2024-01-05T09:00:00.000000Z"]'),
  ),
  column("flags", "boolean[]", as("{t,NULL}", "[true,null]")),
  column("days", "date[]", as("{2024-02-29,1969-12-31}", '["2024-02-29","1969-12-31"]')),
];
