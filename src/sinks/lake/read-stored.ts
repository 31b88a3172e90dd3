import { Positions } from "../../formats/deletion-vectors/positions.js";
import type { CellRows } from "../../formats/parquet/cells.js";
import type { Row } from "../../values/value.js";
import type { Column } from "./columns.js";
import type { DataFile, TableFormat } from "./table-format.js";

/** As `readRows`, but as cells for as long as the file allows it. */
export async function* readStored<File extends DataFile>(
  table: Pick<TableFormat<File>, "readCells" | "readRows">,
  file: File,
  columns: readonly Column[],
  skipped?: Positions,
): AsyncGenerator<CellRows | Row[]> {
  const position = yield* table.readCells(file, columns, skipped);
  if (position !== undefined) {
    const done = Array.from({ length: position }, (_, before) => before);
    yield* table.readRows(file, columns, (skipped ?? new Positions()).with(done));
  }
}
