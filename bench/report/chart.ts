import { CONTENDER_NAMES } from "../contenders/contender.js";
import type { Metric, Results } from "../results.js";
import { displayName, figure, medianIn } from "./tables.js";

interface Panel {
  readonly metric: Metric;
  readonly title: string;
  readonly hint: string;
  readonly left: number;
}

const PANELS: readonly Panel[] = [
  { metric: "eventsPerSecond", title: "Events per second", hint: "more is better", left: 130 },
  { metric: "peakMemoryMb", title: "Peak memory, MB", hint: "less is better", left: 470 },
];
const GROUPS: readonly (readonly [scenario: string, title: string])[] = [
  ["throughput-1", "One partition"],
  ["throughput-4", "Four partitions"],
];
const WIDTH = 800;
const LONGEST_BAR = 255;
const ROW_HEIGHT = 26;

// It has its own background, so it stays legible where a page's theme differs from the system's.
const STYLE = `
  text { font: 13px system-ui, sans-serif; fill: #1f2328 }
  .heading { font-weight: 600 } .hint { font-weight: 400; fill: #59636e }
  .page { fill: #ffffff } .own { fill: #0969da } .peer { fill: #9aa4af }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 } .hint { fill: #9198a1 }
    .page { fill: #0d1117 } .own { fill: #4493f8 } .peer { fill: #656c76 }
  }`;

export function chartOf(results: Results): string {
  const median = medianIn(results);
  const labelsOf = (scenario: string): string[] => CONTENDER_NAMES.filter((name) => results[scenario]?.series[name]);
  const groups = GROUPS.filter(([scenario]) => labelsOf(scenario).length > 0);
  const largest = (metric: Metric): number =>
    Math.max(...groups.flatMap(([scenario]) => labelsOf(scenario).map((label) => median(scenario, label, metric))));

  const shapes = PANELS.map(({ title, hint, left }) =>
    text(left, 28, `${title} <tspan class="hint">(${hint})</tspan>`, "heading"),
  );
  let baseline = 20;
  for (const [scenario, title] of groups) {
    baseline += ROW_HEIGHT + 10;
    shapes.push(text(20, baseline, title, "heading"));
    for (const label of labelsOf(scenario)) {
      baseline += ROW_HEIGHT;
      shapes.push(text(20, baseline, displayName(label)));
      for (const { metric, left } of PANELS) {
        const value = median(scenario, label, metric);
        const width = Math.round((LONGEST_BAR * value) / largest(metric));
        const kind = label === "cupel" ? "own" : "peer";
        shapes.push(`<rect class="${kind}" x="${left}" y="${baseline - 14}" width="${width}" height="19" rx="2"/>`);
        shapes.push(text(left + width + 8, baseline, figure(value)));
      }
    }
  }
  const height = baseline + 24;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    "<title>Events per second and peak memory of Cupel, Kafka Streams and Quix Streams</title>",
    `<style>${STYLE}\n</style>`,
    `<rect class="page" width="${WIDTH}" height="${height}" rx="8"/>`,
    ...shapes,
    "</svg>\n",
  ].join("\n");
}

function text(left: number, baseline: number, content: string, kind: string = "label"): string {
  return `<text class="${kind}" x="${left}" y="${baseline}">${content}</text>`;
}
