import type { CompiledFlow } from "../../flow/compile.js";
import { changeOf, type Delivery } from "../../flow/records/delivery.js";
import type { Spelling } from "../../formats/typing/spelling.js";
import { FATAL_UPSTREAM, FATAL_UPSTREAM_CODE } from "../read-back.js";

/** A record that was decoded earlier, under today's declared types and without the findings of earlier checks. */
export function retyped(delivery: Delivery, { sources }: CompiledFlow, spelling?: Spelling): Delivery {
  const decoder = sources[delivery.origin.source]?.decoder;
  if (delivery.findings.some(({ error_code }) => error_code === FATAL_UPSTREAM_CODE)) {
    return { ...delivery, findings: FATAL_UPSTREAM };
  }
  if (decoder === undefined || delivery.origin.operation === "absence") {
    return delivery;
  }
  const { row, schema, findings } = decoder.retype(changeOf(delivery), spelling);
  return { ...delivery, row, schema, findings };
}
