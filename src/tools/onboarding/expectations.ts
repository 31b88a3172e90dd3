import { suggestion } from "../../flow/topology/problems.js";
import { Block } from "./block.js";
import type { LayerName, RuleInput } from "./model.js";
import type { NamedFiles } from "./named-files.js";
import { allOf, conditionsIn, notTrue } from "./sql-text.js";

const SEVERITIES: ReadonlyMap<string, RuleInput["severity"]> = new Map([
  ["expect", "warning"],
  ["expect_all", "warning"],
  ["expect_or_drop", "fatal"],
  ["expect_all_or_drop", "fatal"],
  ["expect_or_fail", "stop"],
  ["expect_all_or_fail", "stop"],
  ["expect_or_quarantine", "quarantine"],
  ["expect_all_or_quarantine", "quarantine"],
]);

export async function readExpectations(flow: Block, layer: LayerName, files: NamedFiles): Promise<RuleInput[]> {
  const key = `${layer}_data_quality_expectations_json`;
  const tree = await files.tree(flow, key);
  if (tree === undefined) {
    return [];
  }
  if (tree.kind !== "map") {
    flow.note("fault", key, "Expected a file of sections, such as expect_or_drop, each with rules by name.");
    return [];
  }
  flow.mapped(key, "quality");
  const file = new Block(tree, flow.scope);
  const rules = file.keys.flatMap((section) => rulesOf(file, section));
  // Rules are counted by name, and two sections may use the same.
  for (const [index, rule] of rules.entries()) {
    if (rules.findIndex(({ name }) => name === rule.name) < index) {
      rule.name = `${rule.name}_${rule.severity}`;
    }
  }
  return rules;
}

function rulesOf(file: Block, section: string): RuleInput[] {
  const severity = SEVERITIES.get(section);
  if (severity === undefined) {
    file.note("fault", section, `Unknown section. ${suggestion(section, [...SEVERITIES.keys()])}`);
    return [];
  }
  const { places } = file.scope;
  const block = file.block(section);
  const rules = block.keys.flatMap((name) => {
    block.require(name);
    const check = allOf(conditionsIn(block, name));
    return check === undefined ? [] : [places.mark({ name, check, severity }, block.positionOf(name))];
  });
  const isBad = allOf(rules.map(({ check }) => check));
  if (severity !== "quarantine" || isBad === undefined) {
    return rules;
  }
  // This section describes bad rows, and a row is bad if all its rules are true.
  const name = rules.map((rule) => rule.name).join("_and_");
  return [places.mark({ name, check: notTrue(isBad), severity }, block.positionOf())];
}
