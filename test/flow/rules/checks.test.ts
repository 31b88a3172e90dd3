import { expect, test } from "vitest";
import { compileChangeType } from "../../../src/flow/rules/change-type.js";
import { type CheckSubject, compileChecks, StopRuleError } from "../../../src/flow/rules/checks.js";
import { changeTypeSettings } from "../../../src/flow/rules/settings.js";
import { NO_FINDINGS } from "../../../src/values/finding.js";
import { UNKNOWN_SCHEMA } from "../../../src/values/schema.js";
import type { Row } from "../../../src/values/value.js";
import { CONTEXT, schemaOf } from "../../sql/harness.js";

function subject(row: Row, more: Partial<CheckSubject> = {}): CheckSubject {
  return { ...CONTEXT, row, schema: UNKNOWN_SCHEMA, keyColumns: ["id"], isDelete: false, unavailable: [], ...more };
}

const checks = compileChecks([
  { name: "key", check: "ID > 0", severity: "fatal" },
  { name: "mail", check: "email LIKE '%@%'", severity: "warning" },
  { name: "share", check: "id / parts < 10", severity: "quarantine" },
]);

test("a clean row has the shared empty list", () => {
  expect(checks(subject({ id: 1, email: "a@b", parts: 1 }))).toBe(NO_FINDINGS);
});

test.each([
  ["null is not true", subject({ id: 1, parts: 1 }), ["mail warning email"]],
  ["every rule is tried", subject({ id: -1 }), ["key fatal ID", "mail warning email", "share quarantine id,parts"]],
  ["a delete meets only rules on the key", subject({ id: -1 }, { isDelete: true }), ["key fatal ID"]],
  [
    "a placeholder meets no rule",
    subject({ id: 1, EMAIL: "?" }, { unavailable: ["EMAIL"] }),
    ["share quarantine id,parts"],
  ],
  ["a failure is fatal", subject({ id: 1, email: "@", parts: 0 }), ["expression_failed fatal id,parts"]],
  [
    "so is a wrong type",
    subject({ id: 1, email: "@" }, { schema: schemaOf("parts DATE") }),
    ["expression_failed fatal id,parts"],
  ],
])("%s", (_, given, expected) => {
  expect(checks(given).map((one) => `${one.error_code} ${one.error_severity} ${one.affected_fields}`)).toEqual(
    expected,
  );
});

test("a failure names the rule, the expression and the place", () => {
  expect(checks(subject({ id: 1, email: "@", parts: 0 }))[0]?.error_message).toMatch(
    /^The rule share \(id \/ parts < 10\) failed at position 4: \[DIVIDE_BY_ZERO\]/,
  );
});

test("stop throws if the check is not true, but not if it cannot be computed", () => {
  const stops = compileChecks([{ name: "halt", check: "ok", severity: "stop" }]);
  expect(stops(subject({ ok: "true" }))).toBe(NO_FINDINGS);
  expect(() => stops(subject({ ok: false }))).toThrow(StopRuleError);
  expect(stops(subject({ ok: 5 }))).toMatchObject([{ error_code: "expression_failed" }]);
});

const CODES = { field: "op", delete: ["D", 3, true], truncate: ["T"], ignore: ["x"] };

function changeType(settings: object, row: Row) {
  return compileChangeType(changeTypeSettings.parse(settings))(row, UNKNOWN_SCHEMA, CONTEXT.receivedAt);
}

test.each([
  [CODES, { op: "d" }, "delete"],
  [CODES, { OP: "3" }, "delete"],
  [CODES, { op: "TRUE" }, "delete"],
  [CODES, { op: "T" }, "truncate"],
  [CODES, { op: "X" }, "ignore"],
  [CODES, { op: "other" }, "upsert"],
  [CODES, {}, "upsert"],
  [{ ...CODES, upsert: ["U"], delete_when: "gone" }, { op: "u", gone: true }, "delete"],
  [{ delete_when: "gone", truncate_when: "n = 0" }, { gone: true, n: 0 }, "truncate"],
  [{ delete_when: "gone" }, { gone: null }, "upsert"],
])("change type %j of %j", (settings, row, expected) => {
  expect(changeType(settings, row)).toBe(expected);
});

test.each([
  [{ ...CODES, upsert: ["U"] }, { op: "other" }, "unknown_change_type"],
  [{ ...CODES, upsert: ["U"] }, {}, "unknown_change_type"],
  [{ delete_when: "n > 1" }, { n: "x" }, "expression_failed"],
])("change type %j refuses %j", (settings, row, code) => {
  expect(() => changeType(settings, row)).toThrow(expect.objectContaining({ name: "BadInputError", code }));
});
