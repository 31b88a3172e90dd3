"""Bronze and SCD2 silver for changes that arrive in order, with one read and one write of state for each."""

import sys
import time
import uuid
from datetime import datetime, timedelta

import orjson
import xxhash
from quixstreams import Application, State, message_context

BROKERS, GROUP, INPUT, BRONZE, SILVER, SOURCE_NAME, STATE_FOLDER, COMMIT_INTERVAL_MS = sys.argv[1:]
EPOCH = datetime(1970, 1, 1)
OPEN_END = "9999-12-31T23:59:59.999999Z"
JOB_ID = uuid.uuid4().hex[:12]
DELETED_HASH = xxhash.xxh64_hexdigest(b"deleted")


def instant(micros: int) -> str:
    return (EPOCH + timedelta(microseconds=micros)).isoformat(timespec="microseconds") + "Z"


def shared_columns(kept: dict, arrival: dict, is_latest: bool) -> dict:
    return {
        "sys_is_latest_version": is_latest,
        "sys_is_deleted": kept["deleted"] is not None,
        "sys_modified_at": kept["modified_at"],
        "sys_received_at": arrival["received_at"],
        "sys_validate_at": arrival["validated_at"],
        "sys_job_id": arrival["job_id"],
        "sys_source_name": SOURCE_NAME,
        "sys_source_file_name": None,
        "sys_dq_status": 0,
        "sys_dq_messages": [],
    }


def bronze_row(kept: dict, is_latest: bool, is_duplicate: bool) -> dict:
    return {
        **(kept["deleted"] or kept["known"]),
        **shared_columns(kept, kept["latest"], is_latest),
        "sys_is_duplicate": is_duplicate,
        "sys_hash_key": kept["hash"],
        "sys_record_id": kept["latest"]["id"],
    }


def silver_row(kept: dict, is_latest: bool, until: str) -> dict:
    return {
        **kept["known"],
        **shared_columns(kept, kept["version"], is_latest),
        "sys_valid_from": kept["modified_at"],
        "sys_valid_until": until,
        "sys_version_id": kept["version"]["id"],
    }


def historize(change: dict | None, _key: bytes, timestamp_ms: int, _headers: object, state: State) -> list[dict]:
    if change is None:
        return []
    is_delete = change["op"] == "d"
    content_hash = DELETED_HASH if is_delete else xxhash.xxh64_hexdigest(orjson.dumps(change["after"]))
    origin = message_context()
    arrival = {
        "id": f"{origin.partition}-{origin.offset}",
        "received_at": instant(timestamp_ms * 1000),
        "validated_at": instant(time.time_ns() // 1000),
        "job_id": JOB_ID,
    }
    old = state.get("customer")
    is_duplicate = old is not None and old["hash"] == content_hash
    known = (old and old["known"]) if is_delete else change["after"]
    kept = {
        "known": known,
        "deleted": change["before"] if is_delete else None,
        "hash": content_hash,
        "modified_at": old["modified_at"] if is_duplicate else instant(change["source"]["ts_us"]),
        "latest": arrival,
        "version": old["version"] if is_duplicate else known and arrival,
    }
    state.set("customer", kept)

    rows = [] if old is None else [bronze_row(old, False, is_duplicate)]
    rows.append(bronze_row(kept, True, False))
    if known and not is_duplicate:
        if old and old["version"]:
            rows.append(silver_row(old, False, kept["modified_at"]))
        rows.append(silver_row(kept, True, OPEN_END))
    return rows


def event_header(row: dict, *_metadata: object) -> list[tuple[str, bytes]]:
    if "sys_record_id" in row:
        return [("cupel.event", b"record" if row["sys_is_latest_version"] else b"mark")]
    return [("cupel.event", b"open" if row["sys_is_latest_version"] else b"close")]


def row_key(row: dict) -> bytes:
    name = "sys_record_id" if "sys_record_id" in row else "sys_version_id"
    return orjson.dumps({"id": row["id"], name: row[name]})


def main() -> None:
    app = Application(
        broker_address=BROKERS,
        consumer_group=GROUP,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=int(COMMIT_INTERVAL_MS) / 1000,
        state_dir=STATE_FOLDER,
        producer_extra_config={"compression.type": "snappy", "linger.ms": 20, "retry.backoff.ms": 5},
        # By default the consumer rests for a second whenever its queue has been full.
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        loglevel="WARNING",
    )
    bronze, silver = app.topic(BRONZE), app.topic(SILVER)
    rows = app.dataframe(app.topic(INPUT)).apply(historize, stateful=True, metadata=True, expand=True)
    # One stream with a choice of topic, because two branches would copy every row.
    rows.set_headers(event_header).to_topic(lambda row, *_: bronze if "sys_record_id" in row else silver, key=row_key)
    app.run()


if __name__ == "__main__":
    main()
