/** Says what happened to the message's row. */
export const EVENT_HEADER = "cupel.event";

export type EventName = "record" | "mark" | "open" | "close" | "amend" | "retract";

/** Letters that say what a row is, whichever system columns the table has. */
export const FLAGS_HEADER = "cupel.flags";

/** The key's open version, or on bronze its last valid record. */
export const LATEST_FLAG = "l";

export const DELETED_FLAG = "d";

/** What message keys hold besides the business key, under these names in every preset. */
export const RECORD_ID_KEY = "sys_record_id";
export const VERSION_ID_KEY = "sys_version_id";
