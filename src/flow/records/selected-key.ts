import { type FlowKey, plainKey } from "../../sources/flow-key.js";
import { SqlError } from "../../sql/expression.js";
import { matchField, member } from "../../sql/values/member.js";
import { type Row, setColumn } from "../../values/value.js";
import type { Renames } from "../renames.js";
import { SelectList } from "../rules/select-list.js";

/** A key does not depend on the time. */
const NO_TIME = { receivedAt: "" };

/** The key that a source's `select` gives to its rows. */
export function selectedKey(select: string[], key: readonly string[]): FlowKey {
  const { named } = new SelectList({ select });
  const parts = key.map((name) => ({ name, expression: matchField(named, name)?.expression }));
  const afterSelect = plainKey(key);
  return {
    inputs: parts.flatMap(({ name, expression }) => expression?.columns ?? [name]),
    of(row, schema) {
      const selected: Row = {};
      try {
        for (const { name, expression } of parts) {
          setColumn(
            selected,
            name,
            expression === undefined ? member(row, name) : expression.bind(schema)(row, NO_TIME),
          );
        }
      } catch (error) {
        if (error instanceof SqlError) {
          return undefined;
        }
        throw error;
      }
      return afterSelect.of(selected, schema);
    },
  };
}

/** The same key in rows that may have its columns under other names. */
export function renamedKey(key: FlowKey, renames: Renames): FlowKey {
  const naming = renames.asCalledIn(key.inputs);
  return {
    inputs: key.inputs,
    allNames: key.inputs.flatMap(renames.namesOf),
    of: (row, schema) => key.of(naming.row(row), naming.schema(schema)),
  };
}
