import type { Classified } from "../../flow/records/classifier.js";
import type { Entry } from "../../history/entry.js";
import { identityOfMarker } from "../../history/log-truncates.js";
import { Markers } from "../../history/markers.js";
import type { Arrival } from "../../history/places.js";
import { present } from "../state/fields.js";
import { decodeMarker, encodeMarker } from "../state/frame-codec.js";
import { MARKER_PREFIX } from "../state/keys.js";
import type { Work } from "./work.js";

/** The flow's truncates and complete loads, numbered as they reached this task. Every task keeps all of them for good. */
export class StoredMarkers {
  readonly markers: Markers = new Markers();
  private readonly all: Entry[] = [];
  /** The earliest arrival of each marker. */
  private readonly arrivals = new Map<string, Arrival>();

  constructor(private readonly work: Work) {
    for (let index = 0; index < work.checkpoint.markers; index++) {
      this.file(decodeMarker(present(work.state.get(MARKER_PREFIX + index))));
    }
  }

  get count(): number {
    return this.all.length;
  }

  /** Those that a key has yet to meet, if it has met the first `met`, and those whose sweep has ended. */
  unmetAfter(met: number): Entry[] {
    const sweep = this.work.checkpoint.sweeps.find((one) => one.kind === "marker");
    return sweep === undefined ? [] : this.all.slice(Math.max(met, sweep.index)).filter((one) => this.deletesKeys(one));
  }

  /** Keeps the marker and has it swept over the keys, unless it is a redelivery of one that arrived earlier. */
  add(classified: Classified): void {
    const { context, checkpoint, state, revisions } = this.work;
    const validation = { revision: revisions.current, runId: context.runId, atMs: Date.now() };
    const marker = context.compiled.entries.marker(classified, validation);
    const known = this.arrivals.get(identityOfMarker(marker.origin));
    if (known !== undefined && known <= marker.origin.arrival) {
      return;
    }
    const index = checkpoint.markers++;
    state.put(MARKER_PREFIX + index, encodeMarker(marker));
    const isLate = !this.file(marker);
    const waiting = checkpoint.sweeps.find((sweep) => sweep.kind === "marker" && sweep.cursor === undefined);
    if (waiting?.kind === "marker") {
      waiting.isLate ||= isLate;
    } else if (this.deletesKeys(marker)) {
      checkpoint.sweeps.push({ kind: "marker", index, isLate });
    }
  }

  /** The end of a load that is no full extract is only kept for a replay from bronze. */
  private deletesKeys({ kind, origin }: Entry): boolean {
    return kind === "truncate" || this.work.context.compiled.flow.sources[origin.source]?.extract === "full";
  }

  /** False if the marker is late. */
  private file(marker: Entry): boolean {
    this.all.push(marker);
    this.arrivals.set(identityOfMarker(marker.origin), marker.origin.arrival);
    return !this.deletesKeys(marker) || this.markers.add(marker);
  }
}
