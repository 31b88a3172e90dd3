type TimestampUnit = "seconds" | "millis" | "micros" | "nanos";

/** What reading and typing rows needs of a source's settings, where these are declared and described. */
export interface ReadSettings {
  readonly null_values?: readonly string[] | undefined;
  readonly trim?: boolean | undefined;
  readonly rescued_column?: string | undefined;
  readonly timestamp_unit?: TimestampUnit | Readonly<Record<string, TimestampUnit>> | undefined;
  readonly decimals?: "base64" | "string" | undefined;
  readonly date_numbers?: "unix" | "spreadsheet" | undefined;
  readonly date_order?: "dmy" | "mdy" | undefined;
  readonly decimal_mark?: "." | "," | undefined;
}
