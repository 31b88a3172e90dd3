import { GONE_FLAG, LATEST_FLAG } from "../../flow/headers.js";
import { showsOneLoad } from "../../flow/records/revisions.js";
import type { Load, Origin } from "../../history/entry.js";
import { sortableInteger } from "../../values/sortable.js";
import { STAGED_PREFIX } from "../state/keys.js";
import type { TableMessage } from "./batch.js";
import type { Sweep } from "./checkpoint.js";
import type { Work } from "./work.js";

type Swap = Extract<Sweep, { kind: "swap" }>;
type StagedRow = [key: string, value: string, schemaId: string];

/** For tables that hold the newest complete load: keeps each load's rows in state until the load is complete. */
export class Staging {
  /** True if a swap under way has yet to reach a row that the store cannot list before the next commit. */
  hasUnlistedRows = false;

  constructor(
    private readonly work: Work,
    private readonly write: (table: number, message: TableMessage) => void,
  ) {}

  stage(table: number, { load, recordId }: Origin, message: TableMessage): void {
    const { state, checkpoint, context } = this.work;
    if (load === undefined) {
      return;
    }
    const stateKey = `${Staging.prefixOf(table)}${load.place} ${recordId}`;
    const shown = checkpoint.shownLoads[table] ?? "";
    const swap = checkpoint.sweeps.find((sweep): sweep is Swap => sweep.kind === "swap" && sweep.table === table);
    // While a swap is under way, the rows before its cursor show one load and those after it another.
    const isShown =
      load.place === (swap !== undefined && stateKey <= (swap.cursor ?? "") ? swap.next : (swap?.shown ?? shown));
    if (!isShown && load.place < shown && state.get(stateKey) === undefined) {
      return;
    }
    if (message.value === null) {
      state.delete(stateKey);
    } else {
      const row: StagedRow = [message.key, message.value, context.control.schemas.idOf(message.schema)];
      state.putJson(stateKey, row);
      this.hasUnlistedRows ||= swap !== undefined && load.place <= swap.next;
    }
    if (isShown) {
      this.write(table, message);
    }
  }

  /** A load is complete. Each table that has not seen a newer one changes over to it. */
  complete(load: Load): void {
    const { checkpoint, context } = this.work;
    context.compiled.flow.silver.forEach((settings, table) => {
      const shown = checkpoint.shownLoads[table] ?? "";
      if (showsOneLoad(settings) && load.place > shown) {
        checkpoint.shownLoads[table] = load.place;
        checkpoint.sweeps.push({ kind: "swap", table, shown, next: load.place });
      }
    });
  }

  static prefixOf(table: number): string {
    return STAGED_PREFIX + sortableInteger(table);
  }

  /** One row's part in a swap. Rows sort by load, so the old load is gone before the new one appears. */
  swap({ table, shown, next }: Swap, stateKey: string): void {
    const { state, context } = this.work;
    const [place = ""] = stateKey.slice(Staging.prefixOf(table).length).split(" ");
    const row = state.getJson<StagedRow>(stateKey);
    if (row === undefined || place > next) {
      return;
    }
    const [key, value, schemaId] = row;
    const schema = context.control.schemas.schemaOf(schemaId);
    if (place === next) {
      this.write(table, { event: "open", flags: LATEST_FLAG, key, value, schema, origin: undefined });
      return;
    }
    state.delete(stateKey);
    if (place === shown) {
      this.write(table, { event: "retract", flags: GONE_FLAG, key, value: null, schema, origin: undefined });
    }
  }

  /** Drops a row without a message. */
  discard(table: number, { load, recordId }: Origin): void {
    this.work.state.delete(`${Staging.prefixOf(table)}${load?.place} ${recordId}`);
  }
}
