import type { Classified } from "../../flow/records/classifier.js";
import type { Entry } from "../../history/entry.js";
import { rankOf, type Sweeps } from "../../history/markers.js";
import { present } from "../state/fields.js";
import { decodeMarker, encodeMarker } from "../state/frame-codec.js";
import { MARKER_PREFIX } from "../state/keys.js";
import type { Work } from "./work.js";

/** The flow's truncates and complete loads. Every task keeps all of them for good. */
export class Markers implements Sweeps {
  readonly absences: Entry[] = [];
  readonly truncates: Entry[] = [];
  readonly logTruncates: Entry[] = [];
  private readonly all: Entry[] = [];
  private readonly identities = new Set<string>();

  constructor(private readonly work: Work) {
    for (let index = 0; index < work.checkpoint.markers; index++) {
      this.file(decodeMarker(present(work.state.get(MARKER_PREFIX + index))));
    }
  }

  at(index: number): Entry {
    return present(this.all[index]);
  }

  /** Keeps the marker and starts its sweep, unless it is a redelivery. */
  add(classified: Classified): void {
    const { context, checkpoint, state, revisions } = this.work;
    const validation = { revision: revisions.current, runId: context.runId, atMs: Date.now() };
    const entry = context.compiled.entries.marker(classified, validation);
    if (this.identities.has(identityOf(entry))) {
      return;
    }
    const index = checkpoint.markers++;
    state.put(MARKER_PREFIX + index, encodeMarker(entry));
    if (this.deletesKeys(entry)) {
      checkpoint.sweeps.push({ kind: "marker", index });
    }
    this.file(entry);
  }

  /** The end of a load that is no full extract is only kept for a replay from bronze. */
  private deletesKeys({ kind, origin }: Entry): boolean {
    return kind === "truncate" || this.work.context.compiled.flow.sources[origin.source]?.extract === "full";
  }

  private file(marker: Entry): void {
    this.all.push(marker);
    this.identities.add(identityOf(marker));
    if (!this.deletesKeys(marker)) {
      return;
    }
    const followsLog = marker.placing === "follows";
    const list = marker.kind === "absence" ? this.absences : followsLog ? this.logTruncates : this.truncates;
    const sortKey = (entry: Entry): string => (followsLog ? rankOf(entry) : entry.order);
    list.splice(list.findLastIndex((other) => sortKey(other) < sortKey(marker)) + 1, 0, marker);
  }
}

function identityOf({ origin }: Entry): string {
  return origin.position === undefined ? origin.recordId : `${origin.source} ${origin.position} ${origin.committedAt}`;
}
