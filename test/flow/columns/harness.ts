import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type HashAlgorithm, resolveColumns } from "../../../src/flow/columns/column-set.js";
import type { RowFacts } from "../../../src/flow/columns/facts.js";
import { compileLayout, type LayoutContext } from "../../../src/flow/columns/layout.js";
import type { ColumnSettings } from "../../../src/flow/columns/settings.js";
import { toJsonMembers } from "../../../src/values/json-writer.js";
import { UNKNOWN_SCHEMA } from "../../../src/values/schema.js";
import type { Row } from "../../../src/values/value.js";

export const day = (number: number) => `2024-01-0${number}T00:00:00.000000Z`;

export function factsOf(row: Row, facts: Partial<RowFacts> = {}): RowFacts {
  return {
    members: toJsonMembers(row),
    schema: UNKNOWN_SCHEMA,
    values: () => row,
    key: '{"id":1}',
    recordId: "r1",
    versionId: "v1",
    contentHash: "0123456789abcdef",
    modifiedAt: day(1),
    receivedAt: day(2),
    validatedAt: day(3),
    lastSeenAt: day(4),
    jobId: "7",
    sourceIndex: 0,
    fileName: "a.csv",
    sequenceInLoad: 12,
    findings: [],
    isDuplicate: false,
    isLatest: true,
    isDeleted: false,
    isMissing: false,
    changeType: "I",
    validFrom: `"${day(5)}"`,
    validUntil: undefined,
    isFirstVersion: true,
    specVersion: undefined,
    ...facts,
  };
}

export interface Rendering {
  columns?: ColumnSettings;
  algorithm?: HashAlgorithm;
  layer?: "bronze" | "silver" | "quarantine";
  context?: Partial<LayoutContext>;
  row?: Row;
  facts?: Partial<RowFacts>;
}

export function renderText({ columns, algorithm, layer = "silver", context, row = { id: 1 }, facts }: Rendering) {
  // A deployed flow's catalog has been through JSON.
  const catalog = JSON.parse(JSON.stringify(resolveColumns({ flow: columns, hashAlgorithm: algorithm, baseDir: "." })));
  const layout = compileLayout(catalog, layer, {
    sources: [{ name: "shop" }],
    contentColumns: (names) => names,
    ...context,
  });
  return layout.render(factsOf(row, facts));
}

export const render = (rendering: Rendering) => JSON.parse(renderText(rendering));

export function folderWith(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(tmpdir(), "cupel-columns-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
