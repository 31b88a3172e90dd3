import { assert } from "../errors.js";
import type { SinkSettings } from "../flow/topology/sink-settings.js";
import type { Destination, SinkContext } from "./sink.js";

/** Loads only the kind that is used. Nothing is connected to yet. */
export async function destinationOf(settings: SinkSettings, context: SinkContext): Promise<Destination> {
  if (settings.postgres !== undefined) {
    return (await import("./postgres/destination.js")).postgresDestination(settings.postgres, context);
  }
  if (settings.delta !== undefined) {
    return (await import("./delta/destination.js")).deltaDestination(settings.delta, context);
  }
  if (settings.kafka !== undefined) {
    return (await import("./kafka/destination.js")).kafkaDestination(settings.kafka, context, settings);
  }
  assert(settings.eventhub !== undefined, "a sink has a destination");
  return (await import("./kafka/event-hub.js")).eventHubDestination(settings.eventhub, context, settings);
}
