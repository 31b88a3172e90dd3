"""Runs snippets against deltalake: one JSON request and one JSON answer a line."""

import base64
import json
import math
import os
import sys
import traceback
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, TableFeatures, write_deltalake


def plain(value, kind):
    """As Cupel's JSON has it, with text for what a double cannot hold."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        return {key: plain(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: plain(value[field.name], field.type) for field in kind}
    if isinstance(value, list):
        return [plain(item, kind.value_type) for item in value]
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date) or isinstance(value, int) and abs(value) > 2**53:
        return str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def rows_of(table):
    return [plain(row, pa.struct(table.schema)) for row in table.to_pylist()]


def read(path, filters=None):
    return rows_of(DeltaTable(path).to_pyarrow_table(filters=filters))


def query(path, sql):
    return rows_of(pa.table(QueryBuilder().register("t", DeltaTable(path)).execute(sql).read_all()))


def write(path, rows, schema=None, mode="append", **options):
    write_deltalake(path, pa.Table.from_pylist(rows, schema), mode=mode, **options)


for line in sys.stdin:
    request = json.loads(line)
    scope = {**globals(), "path": request["path"], "result": None}
    try:
        exec(request["code"], scope)
        print(json.dumps({"result": scope["result"]}), flush=True)
    except BaseException:
        print(json.dumps({"error": traceback.format_exc()}), flush=True)
