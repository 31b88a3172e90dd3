import { UsageError } from "../errors.js";
import { Renames } from "../flow/renames.js";
import type { Flow, Topology } from "../flow/topology/plan.js";
import type { Log } from "../log/log.js";
import type { Logger } from "../logger.js";
import { parseJson } from "../values/json-reader.js";
import type { Row } from "../values/value.js";
import type { Control } from "./control/control.js";
import type { Manifest } from "./control/manifest.js";
import { misfits } from "./fingerprint.js";
import { inheritedKeys } from "./inherited-key.js";
import { readUnfilteredEvents } from "./tables/events.js";
import { foldEvents } from "./tables/fold.js";
import { ownTable } from "./tables/resolve.js";

interface Site {
  readonly log: Log;
  readonly topology: Topology;
  readonly control: Control;
  readonly logger: Logger;
}

/** Tells the control topic what a deployed flow's tasks and readers must know before it runs: its key and renames. */
export async function adopt(site: Site, flow: Flow, manifest: Manifest): Promise<void> {
  const { control } = site;
  const isFromFirstRelease = manifest.decoding === undefined;
  const { first, hasKeylessRecords } = control.keyOf(manifest.incarnation);
  if (isFromFirstRelease && first === undefined && !hasKeylessRecords) {
    await recordKey(site, flow, manifest);
  }
  const renames = new Renames(flow.renames);
  const hasNewRenames = JSON.stringify(renames.columns) !== JSON.stringify(new Renames(manifest.renames).columns);
  if (hasNewRenames && misfits(control, manifest, flow).length === 0) {
    await requireNoClash(site, flow, manifest, renames);
    const renamed = { ...manifest, version: manifest.version + 1, renames: flow.renames };
    await control.append([{ type: "manifest", manifest: renamed }]);
  }
}

async function recordKey({ log, topology, control, logger }: Site, flow: Flow, manifest: Manifest): Promise<void> {
  const { incarnation } = manifest;
  const sightings = await inheritedKeys(log, topology, ownTable(flow, "bronze"));
  await control.append(sightings.map((sighting) => ({ type: "key", incarnation, sighting })));
  const { mixed, otherColumns } = control.keyOf(incarnation);
  if (mixed.size + otherColumns.length > 0) {
    logger.warn(
      { flow: flow.name },
      `${flow.name} has keys that differ in their columns, or in being numbers or text. If its key once changed, rows are alive twice: set \`key\` and its types in \`schema\`, and replay the flow from bronze.`,
    );
  }
}

/** A rename cannot be taken back, so one that would lose a value is refused before it is recorded. */
async function requireNoClash(site: Site, flow: Flow, manifest: Manifest, renames: Renames): Promise<void> {
  const { log, topology, control } = site;
  const { fields } = control.columnsOf(manifest.incarnation);
  if (!renames.columns.some((names) => names.filter((name) => fields.has(name)).length > 1)) {
    return;
  }
  for await (const rows of foldEvents(readUnfilteredEvents(log, topology, ownTable(flow, "bronze")))) {
    for (const { key, value } of rows) {
      const clash = renames.clashIn(parseJson(value) as Row);
      if (clash !== undefined) {
        throw new UsageError(`The row ${key} of ${flow.name}.bronze has ${clash}. Take that rename out again.`);
      }
    }
  }
}
