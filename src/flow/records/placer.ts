import type { Entry, Origin } from "../../history/entry.js";
import { orderOf, type Place, placeOfArrival, placeOfLoad, placeOfValue, type Scale } from "../../history/places.js";
import { findEnvelope } from "../../sources/envelopes/registry.js";
import { filesAreLoads } from "../../sources/settings.js";
import type { Flow } from "../topology/plan.js";
import { isChangeFeed } from "./content.js";

export type FirstPlacing = Pick<Entry, "placing" | "place" | "order" | "original">;

/** Gives a record the place that the flow's settings say, before it meets its key's other records. */
export class Placer {
  /** The scale of the places that are arrivals. */
  readonly scale: Scale;
  private readonly loadScale: Scale;
  /** By source. */
  private readonly goesBy: readonly ("load" | "position" | "arrival")[];

  constructor(private readonly flow: Flow) {
    // The first source sets the scale, so that a source which is added later moves no place.
    const shared: Scale | undefined =
      flow.sources.length === 1 ? undefined : beginsWithLoads(flow) ? "loads" : "arrivals";
    this.scale = shared ?? "arrivals";
    this.loadScale = shared ?? "loads";
    this.goesBy = flow.sources.map(({ extract, envelope }) => {
      if (extract === "full" || !isChangeFeed(flow)) {
        return "load";
      }
      return findEnvelope(envelope)?.ordersByPosition ? "position" : "arrival";
    });
  }

  /** `sequence` is sortable text. It is undefined without `sequence_by`, and for what has no columns to trust. */
  place(origin: Origin, sequence: string | undefined): FirstPlacing {
    const isBySequence = this.flow.sequence_by !== undefined;
    const own = isBySequence ? sequence && placeOfValue(sequence) : this.placeInSource(origin);
    const place = own || placeOfArrival(origin.arrival, this.scale);
    const placing = own ? "own" : isBySequence ? "follows" : "arrival";
    return { placing, place, order: orderOf(place, origin.arrival), original: undefined };
  }

  private placeInSource({ source, load, position }: Origin): Place | undefined {
    if (this.goesBy[source] === "load") {
      return load && placeOfLoad(load.place, this.loadScale);
    }
    return this.goesBy[source] === "position" && position !== undefined ? placeOfValue(position) : undefined;
  }
}

/** True if the first source, alone, would place by load. */
function beginsWithLoads(flow: Flow): boolean {
  const [first] = flow.sources;
  const hasLoads = first !== undefined && (filesAreLoads(first) || first.load_id !== undefined);
  return hasLoads && (first.extract === "full" || !isChangeFeed({ ...flow, sources: [first] }));
}
