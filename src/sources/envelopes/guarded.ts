import { BadInputError, messageOf } from "../../errors.js";
import { sortableText } from "../../values/sortable.js";
import type { Row } from "../../values/value.js";
import type { Envelope, EnvelopeEvent } from "./envelope.js";
import { requiredRow } from "./parts.js";

/** Holds a library user's envelope to what stored records rely on, and turns its failures into quarantine. */
export function guarded(envelope: Envelope): Envelope {
  function unwrap(message: Row): readonly EnvelopeEvent[] | undefined {
    try {
      return envelope.unwrap(message)?.map((event) => ({
        ...event,
        code: event.code.replace(/[^\w-]/g, "_"),
        row: requiredRow(event.row, "row"),
        position: event.position === undefined ? undefined : sortableText(event.position),
      }));
    } catch (error) {
      const reason = `The envelope ${envelope.name} failed on this message: ${messageOf(error)}`;
      throw error instanceof BadInputError ? error : new BadInputError("envelope_failed", reason);
    }
  }
  // Inheriting keeps the methods of an envelope that is an instance of a class.
  return Object.create(envelope, { unwrap: { value: unwrap } });
}
