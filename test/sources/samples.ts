const row = { id: 1, v: "a" };
const AT = "2024-01-01T00:00:01.000000Z";
const MILLIS = 1704067201000;
const UPSERT = 'upsert {"id":1,"v":"a"}';
const DELETE = 'delete {"id":1,"v":"a"}';
const MOVED = [DELETE, 'upsert {"id":2,"v":"a"}'];

const source = { ts_ms: MILLIS, lsn: 7, db: "d", table: "t" };
const mongo = { connector: "mongodb", collection: "t", ts_ms: MILLIS, ord: 1 };
const maxwell = { database: "d", table: "t", ts: 1704067201, xid: 1 };
const canal = { database: "d", table: "t", es: MILLIS, isDdl: false, pkNames: ["id"] };
const gate = { table: "D.T", op_ts: "2024-01-01 00:00:01.000000", pos: "00000000000000000143", primary_keys: ["id"] };
const dms = (operation: string) => ({ operation, "record-type": "data", timestamp: AT });
const delta = { ...row, _commit_version: 3, _commit_timestamp: "2024-01-01 00:00:01" };
const lsn = { ...row, __$start_lsn: "0x0000002A000001F00003", __$command_id: 1, __$update_mask: "0x03" };

export const COMMIT_TIME = AT;

/** Envelope, message, what it means, and its key. */
export const SAMPLES: [string, unknown, string[], unknown?][] = [
  ["debezium", { op: "c", before: null, after: row, source }, [UPSERT]],
  ["debezium", { op: "r", after: row, source: { ts_ms: 0 }, ts_ms: MILLIS }, [UPSERT]],
  ["debezium", { op: "u", before: row, after: { id: 2, v: "a" }, source }, MOVED],
  ["debezium", { op: "d", before: { id: 0, v: "" }, source }, ['delete {"id":1,"v":""}'], { id: 1 }],
  ["debezium", { op: "d", before: null, after: null, source }, ['delete {"id":1}'], { id: 1 }],
  ["debezium", { op: "t", source }, ["truncate {}"]],
  ["debezium", { op: "m", source, message: { prefix: "p" } }, []],
  ["debezium", null, [], { id: 1 }],
  ["debezium", { schema: null, payload: null }, []],
  [
    "debezium",
    { op: "c", source: mongo, after: '{"_id":{"$oid":"ab"},"n":[{"$numberLong":"9007199254740993"}],"d":{"$date":1}}' },
    ['upsert {"_id":"ab","n":[9007199254740993],"d":"1970-01-01T00:00:00.001000Z"}'],
  ],
  ["debezium", { op: "d", source: mongo, after: null }, ['delete {"_id":"ab"}'], { id: '{"$oid": "ab"}' }],
  ["debezium-flat", { ...row, __op: "u", __deleted: "false", __lsn: 5, __source_ts_ms: MILLIS }, [UPSERT]],
  ["debezium-flat", { ...row, __deleted: "true", __source_ts_ms: MILLIS }, [DELETE]],
  ["debezium-flat", { id: 1, __v: 2, __op: "c", __source_ts_ms: MILLIS }, ['upsert {"id":1,"__v":2}']],
  ["maxwell", { ...maxwell, type: "bootstrap-insert", data: row }, [UPSERT]],
  ["maxwell", { ...maxwell, type: "update", data: { id: 2, v: "a" }, old: { id: 1 } }, MOVED],
  ["maxwell", { ...maxwell, type: "delete", data: row }, [DELETE], { database: "d", table: "t", "pk.id": 1 }],
  ["maxwell", { ...maxwell, type: "table-alter", def: {} }, []],
  [
    "canal",
    { ...canal, type: "UPDATE", data: [row, { id: 2, v: "a" }], old: [{ v: "z" }, { id: 1 }] },
    [UPSERT, ...MOVED],
  ],
  ["canal", { ...canal, type: "DELETE", data: [row], old: null }, [DELETE]],
  ["canal", { ...canal, type: "ALTER", isDdl: true, data: null }, []],
  ["canal", { ...canal, type: "TRUNCATE", isDdl: true, data: null }, ["truncate {}"]],
  ["goldengate", { ...gate, op_type: "U", before: {}, after: row }, [UPSERT]],
  ["goldengate", { ...gate, op_type: "U", before: row, after: { id: 2 } }, MOVED],
  ["goldengate", { ...gate, op_type: "D", before: row, after: null }, [DELETE]],
  ["goldengate", { ...gate, op_type: "T" }, ["truncate {}"]],
  ["dms", { data: row, metadata: dms("load") }, [UPSERT]],
  ["dms", { data: { id: 2, v: "a", BI_id: 1, BI_v: "a" }, metadata: dms("update") }, MOVED],
  ["dms", { data: row, metadata: dms("delete") }, [DELETE]],
  ["dms", { control: {}, metadata: { "record-type": "control", operation: "create-table" } }, []],
  ["delta-cdf", { ...delta, _change_type: "update_postimage" }, [UPSERT]],
  ["delta-cdf", { ...delta, _change_type: "update_preimage" }, []],
  ["delta-cdf", { ...delta, _change_type: "delete" }, [DELETE]],
  ["sqlserver-cdc", { ...lsn, __$operation: 4 }, [UPSERT]],
  ["sqlserver-cdc", { ...lsn, __$operation: 3 }, []],
  ["sqlserver-cdc", { ...lsn, __$operation: "1" }, [DELETE]],
];

const field = (name: string, type: string, more = {}) => ({ field: name, type, ...more });

/** A Debezium insert of one column, `v`, inside `{schema, payload}`. */
export function wrapped(type: string, more: object, json: string) {
  const fields = [field("v", type, more)];
  const schema = { type: "struct", fields: [field("after", "struct", { fields }), field("op", "string")] };
  return `{"schema":${JSON.stringify(schema)},"payload":{"after":{"v":${json}},"op":"c","source":{}}}`;
}
