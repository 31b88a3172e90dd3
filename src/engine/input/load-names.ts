import { BadInputError } from "../../errors.js";
import { loadIdHeader } from "../../flow/records/content.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import { dateInName } from "../../sources/files/dated-names.js";
import type { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { column, type Row } from "../../values/value.js";

const UNPLACED = "The message was first read outside any load. Send it again, or replay the flow from its source.";

/** The id of a message's load. Throws `BadInputError`. */
export function loadIdOf(
  { load_id: setting = "" }: FlowSource,
  row: Row | undefined,
  headerNamed: (name: string) => string | null,
): string {
  const header = loadIdHeader(setting);
  const value = header === undefined ? column(row ?? {}, setting) : headerNamed(header);
  if (value === null) {
    throw new BadInputError(
      "null_load_id",
      `The message has no ${setting}, which \`load_id\` names. Send it with one.`,
    );
  }
  return typeof value === "string" ? value : toJson(value).replaceAll('"', "");
}

/** Undefined without `dated_names`. Throws `BadInputError`. */
export function dateOfLoad({ dated_names: isDated }: FlowSource, id: string): Instant | undefined {
  const date = isDated ? dateInName(id) : undefined;
  if (isDated && date === undefined) {
    throw new BadInputError(
      "undated_load",
      "The load's id holds no date, though `dated_names` is set. Write it as 2024-01-05.",
    );
  }
  return date;
}

/** For a quarantined message that belongs to no load, and so has no place to go back to. Its headers were not kept. */
export function refuseOutsideLoad(settings: FlowSource, row: Row | undefined): never {
  const id = loadIdOf(settings, row, () => null);
  dateOfLoad(settings, id);
  throw new BadInputError("no_load", UNPLACED);
}
