const MEBIBYTE = 1024 * 1024;

/** The largest message or line that is decoded. */
export const MAX_INPUT_BYTES: number = 4 * MEBIBYTE;

/** The largest row as JSON, which escapes and repeated column names make larger than its input. */
export const MAX_ROW_BYTES: number = 6 * MEBIBYTE;

/** The largest message that Cupel asks its topics to accept: computed columns can make a row several times its input. */
export const MAX_OUTPUT_BYTES: number = 32 * MEBIBYTE;

/** What it asks of a broker that refuses that. It is the most that Confluent Cloud and MSK Serverless take. */
export const MANAGED_MESSAGE_BYTES: number = 8 * MEBIBYTE;

/** How deep arrays and objects may nest in one value. */
export const MAX_NESTING_DEPTH = 64;

/** The most digits that a number may have when written without an exponent. */
export const MAX_NUMBER_DIGITS = 1000;

/** The largest record batch that is written, unless one message is larger. It fits Kafka's default message size. */
export const MAX_BATCH_BYTES = 1_000_000;

/** How far one compressed record batch may expand. */
export const MAX_EXPANDED_BATCH_BYTES: number = 128 * MEBIBYTE;

/** The largest topology or test file. */
export const MAX_SETTINGS_BYTES: number = MEBIBYTE;

/** The most values that such a file may hold once its aliases are expanded. */
export const MAX_SETTINGS_VALUES = 500_000;

/** How much of a table is sorted in memory before the rest goes to a temporary folder. */
export const MAX_SORT_MEMORY_BYTES: number = 32 * MEBIBYTE;

/** The longest SQL expression, in characters. */
export const MAX_SQL_LENGTH = 65_536;

/** How deep operators, calls and brackets may nest in a SQL expression. */
export const MAX_SQL_DEPTH = 200;

/** The most characters, bytes or elements that a SQL function may produce. */
export const MAX_SQL_RESULT_SIZE: number = 4 * MEBIBYTE;

/** The most elements that functions with a lambda may visit for one expression and row. */
export const MAX_SQL_LAMBDA_CALLS = 1_000_000;

/** The longest regular expression or LIKE pattern, and the most instructions that one may compile to. */
export const MAX_PATTERN_SIZE = 4096;

/** The most work that one call of a regular expression may risk: its instructions times the characters to scan. */
export const MAX_PATTERN_STEPS = 200_000_000;

/** The most work that one call of `levenshtein` may take: the product of its texts' lengths. */
export const MAX_EDIT_STEPS = 25_000_000;

/** The most types that an Avro, Protobuf or JSON schema may hold once its named types are spelt out. */
export const MAX_AVRO_SCHEMA_TYPES = 100_000;

/** The most array items and map entries in one Avro message or row, the most rows in a block, and the most values in a Protobuf message. */
export const MAX_AVRO_ITEMS = 2_000_000;

/** The largest header or block of an Avro file, packed or unpacked. */
export const MAX_AVRO_BLOCK_BYTES: number = 64 * MEBIBYTE;

/** How many times its own size a compressed file may expand to. Real data stays far below; gzip reaches 1,032. */
export const MAX_EXPANSION_RATIO = 500;

/** What a compressed file may expand to whatever its size. */
export const ALWAYS_ALLOWED_EXPANSION_BYTES: number = 32 * MEBIBYTE;

/** The largest page of a Parquet file, unpacked. Writers aim at 1 MiB, and DuckDB at 100 MiB. */
export const MAX_PARQUET_PAGE_BYTES: number = 128 * MEBIBYTE;

/** How much of a Parquet row group in an object store is held in memory. A larger one goes to a temporary file. */
export const MAX_FETCHED_MEMORY_BYTES: number = 32 * MEBIBYTE;

/** The longest text that an envelope may give as a position in its database's log, or as a transaction's id. */
export const MAX_POSITION_CHARACTERS = 500;

/** How much of its table's name a record keeps, counted from the end. */
export const MAX_TABLE_NAME_LENGTH = 500;

/** The most columns that a flow's records may have between them. */
export const MAX_FLOW_COLUMNS = 4096;

/** How much an instance holds of late records that wait to be applied together. */
export const MAX_WAITING_BYTES: number = 32 * MEBIBYTE;

/** How many records the histories of the keys that they wait at may have between them. */
export const MAX_WAITING_HISTORY = 200_000;

/** How many rows a reader of a filtered table remembers, to tell a row that became hidden from one that always was. */
export const MAX_FILTER_MEMORY_ROWS = 500_000;

/** What DuckDB may use for a query or a step, unless told otherwise. The rest goes to a temporary folder. */
export const DEFAULT_QUERY_MEMORY_MEBIBYTES = 1024;

/** The most fields that objects may have between them to become a struct in a query. Wider ones stay JSON text. */
export const MAX_QUERY_STRUCT_FIELDS = 256;

/** How many distinct rows of a Delta version without change files are compared, to leave out the unchanged ones. */
export const MAX_COMPARED_DELTA_ROWS = 1_000_000;

/** The most rows, and roughly the most bytes before compression, that a lake sink gathers for its data files. */
export const MAX_LAKE_FILE_ROWS = 100_000;
export const MAX_LAKE_FILE_BYTES: number = 32 * MEBIBYTE;

/** The most snapshots that an Iceberg sink keeps, however young. A catalog sends them all with every answer. */
export const MAX_ICEBERG_SNAPSHOTS = 2000;

/** The most columns of a sink's table in PostgreSQL, whose own limit of 1,600 also counts dropped ones. */
export const MAX_POSTGRES_COLUMNS = 1500;

/** The most connections that an instance's sinks have to one PostgreSQL database. */
export const MAX_POSTGRES_CONNECTIONS = 10;

/** The largest message that is sent to an event hub, and the most that one request carries. Azure takes 1 MB. */
export const MAX_EVENT_HUB_BYTES = 1_000_000;

/** How much of a table's JSON a sink gathers for one write. */
export const MAX_SINK_BATCH_BYTES: number = 32 * MEBIBYTE;

/** The most that one proposal to the catalog may hold, with the files that its versions name. */
export const MAX_CATALOG_ENTRY_BYTES: number = 16 * MEBIBYTE;

/** The most input of one flow that `cupel catalog diff` holds in memory. */
export const MAX_DIFF_INPUT_BYTES: number = 32 * MEBIBYTE;

/** The longest name or reason in the catalog's log. */
export const MAX_CATALOG_REASON_LENGTH = 4096;

/** The most rows of a step's result that `cupel catalog diff` compares. */
export const MAX_DIFF_STEP_ROWS = 100_000;

/** How many of one key's rows the console puts in order, for each table. Of more, it keeps the newest. */
export const MAX_CONSOLE_KEY_ROWS = 50_000;

/** The most rows on one page of a key's history, in the routes for services. */
export const MAX_HISTORY_PAGE_ROWS = 1000;

/** How many keys one request of the console tries, where a search lacks the key's first column. The user can go on. */
export const MAX_CONSOLE_SEARCHED_KEYS = 20_000;

/** The most characters of one value that the console shows. It says how many it left out. */
export const MAX_CONSOLE_CELL_CHARACTERS = 4000;

/** The most hashes of erased keys in one message of the control topic. That keeps it under half a mebibyte. */
export const MAX_ERASURE_HASHES = 5000;

/** The longest `BIT` column whose values are padded to its length. A `BIT VARYING` may state two billion. */
export const MAX_PADDED_BITS = 4096;

/** A load that is dated further ahead than this is not explained by a time zone or by tomorrow's date. */
export const FUTURE_LOAD_MS: number = 2 * 24 * 60 * 60 * 1000;

/** Files that are copied together get their modification times in any order, and up to this far apart. */
export const COPYING_MS = 60_000;
