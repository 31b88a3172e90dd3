import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { writeReport } from "../../bench/report/report.js";
import { Recorder, readResults } from "../../bench/results.js";
import { atLeast, under } from "../../bench/scenario.js";

const folder = mkdtempSync(join(tmpdir(), "cupel-report-"));
afterAll(() => rmSync(folder, { recursive: true }));

function record(file, scenario, label, rates, scale = 1) {
  const recorder = new Recorder(join(folder, file), scenario, { scale, hardware: "a machine", versions: {} });
  for (const eventsPerSecond of rates) {
    recorder.record(label, { eventsPerSecond, peakMemoryMb: 512 });
  }
  return readResults(join(folder, file));
}

it("replaces a series that is measured again, and never mixes sizes", () => {
  record("merged.json", "other", "cupel", [7]);
  record("merged.json", "rate", "quix", [1]);
  record("merged.json", "rate", "cupel", [2, 3]);
  const { rate } = record("merged.json", "rate", "cupel", [4]);
  expect([rate.series.quix.samples.length, rate.series.cupel.samples.length]).toEqual([1, 1]);
  const smaller = record("merged.json", "rate", "cupel", [5], 0.1);
  expect(Object.keys(smaller.rate.series)).toEqual(["cupel"]);
  expect(smaller.other.scale).toBe(1);
});

it("writes medians, spread and verdicts between the markers, and keeps the prose", () => {
  const results = record("report.json", "throughput-1", "cupel", [3000, 1000, 1200]);
  const targets = (median) => [
    atLeast("Rate", median("throughput-1", "cupel", "eventsPerSecond"), 1200, ""),
    under("Memory", median("throughput-1", "cupel", "peakMemoryMb"), 512, " MB"),
    atLeast("Peer", median("throughput-1", "quix", "eventsPerSecond"), 1, ""),
  ];
  const file = join(folder, "performance.md");
  writeFileSync(file, "Above\n<!-- bench:targets -->stale<!-- /bench:targets -->\nBelow\n");
  writeReport(results, [{ name: "throughput-1", title: "One", targets }], folder);
  const page = readFileSync(file, "utf8");
  expect(page).toMatch(/^Above\n<!-- bench:targets -->\n\n\| Target.*<!-- \/bench:targets -->\nBelow\n/s);
  expect(page).toContain("| Rate | at least 1,200 | 1,200 | met |");
  expect(page).toContain("| Memory | under 512 MB | 512 MB | **missed** |");
  expect(page).toContain("| Peer | at least 1 |  | not measured |");
  expect(page).toContain("| One | Cupel | 3 | 1,200 (1,000–3,000) | 512 |");
  expect(readFileSync(join(folder, "performance.svg"), "utf8")).toContain(">1,200</text>");
});
