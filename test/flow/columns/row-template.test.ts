import { expect, it } from "vitest";
import { RowTemplate } from "../../../src/flow/columns/row-template.js";
import { Random } from "../../engine/random/random.js";
import { factsOf } from "./harness.js";

it("renders every row from its own facts, also when repeating cells stop repeating", () => {
  const template = new RowTemplate([
    ["fixed", { kind: "constant", json: "1" }],
    ["job", { kind: "repeating", cell: (facts) => JSON.stringify(facts.jobId) }],
    ['la"test', { kind: "repeating", cell: (facts) => String(facts.isLatest) }],
    ["record", { kind: "text", cell: (facts) => facts.recordId }],
    ["line", { kind: "json", cell: (facts) => String(facts.sequenceInLoad) }],
    ["file", { kind: "repeating", cell: (facts) => JSON.stringify(facts.fileName) }],
  ]);
  const random = new Random(1);
  for (let line = 0; line < 3000; line++) {
    const row = random.chance(0.1) ? {} : { v: "{," };
    const jobId = `job ${random.below(line % 1000 < 500 ? 2 : 500)}`;
    const fileName = `${random.below(6)}.csv`;
    const isLatest = random.chance(0.5);
    const facts = factsOf(row, { jobId, fileName, isLatest, recordId: `r${line}`, sequenceInLoad: line });
    expect(template.render(facts)).toBe(
      JSON.stringify({ ...row, fixed: 1, job: jobId, 'la"test': isLatest, record: `r${line}`, line, file: fileName }),
    );
  }
});
