import type { Spelling } from "../../formats/typing/spelling.js";
import type { Origin } from "../../history/entry.js";
import type { Log, TopicPartition } from "../../log/log.js";
import { messagesOf } from "../../log/scan.js";
import { addressOf, isChangeNotice, positionName } from "../../sources/addresses.js";
import { spellingOf } from "../../sources/files/habits.js";
import type { Manifest } from "../control/manifest.js";
import type { Cluster } from "../deploy.js";
import { entryOf } from "../input/file-cursor.js";
import { displacedKey, type LoadedFileEntry, loadedFileKey } from "../input/loaded-files.js";
import { replacedFrom } from "../input/made-anew.js";
import type { ReadBack } from "../read-back.js";
import { decodeMarker } from "../state/frame-codec.js";
import { FILE_PREFIX, LOAD_PREFIX, LOAD_SIZES_PREFIX, MARKER_PREFIX } from "../state/keys.js";
import { type Checkpoint, readCheckpoint, type SourcePosition } from "../task/checkpoint.js";

/** What a flow has read so far, according to its changelog, or where that is lost, to its records. */
export class Past {
  /** By `source-partition`. */
  readonly positions: Map<string, SourcePosition> = new Map();
  /** By state key. */
  readonly files: Map<string, LoadedFileEntry> = new Map();
  /** The state of loads on topics, as it was stored. */
  readonly loadState: Map<string, string> = new Map();
  readonly markers: Origin[] = [];
  /** Those that no task has announced yet. */
  readonly snapshotEnds: string[] = [];
  /** The numbers of the files that have given records, and of those whose change quarantine reports. */
  readonly filesWithRecords: Set<number> = new Set();
  readonly filesSeenToChange: Set<number> = new Set();
  /** The first task's, which reads files and loads. Undefined if the changelog is lost. */
  first: Checkpoint | undefined;
  /** How many erasures all its tasks have carried out. */
  erasures = 0;
  private readonly filesByNumber = new Map<number, LoadedFileEntry>();

  static async read(log: Log, manifest: Manifest | undefined): Promise<Past> {
    const past = new Past();
    const topic = manifest?.topics.changelog ?? "";
    if (manifest === undefined || !(await log.describeTopics([topic])).has(topic)) {
      return past;
    }
    for (let task = 0; task < manifest.tasks; task++) {
      const checkpoint = await readCheckpoint(log, manifest, task);
      past.erasures = Math.min(checkpoint?.erasures ?? 0, task === 0 ? Number.POSITIVE_INFINITY : past.erasures);
      past.snapshotEnds.push(...(checkpoint?.snapshotEnds ?? []));
      past.first = task === 0 ? checkpoint : past.first;
      for (const [name, position] of Object.entries(checkpoint?.positions ?? {})) {
        past.positions.set(name, position);
      }
    }
    const { markers = 0, lastFileNumber = 0, partitionLoads = {}, file } = past.first ?? {};
    if (markers + lastFileNumber + Object.keys(partitionLoads).length > 0) {
      await past.readFlowState(log, topic);
    }
    if (file !== undefined) {
      past.addFile(loadedFileKey(file.source, file.movedTo ?? file.path), entryOf(file, false));
    }
    for (const entry of [...past.files.values()].filter(({ isCopy }) => !isCopy)) {
      past.filesByNumber.set(entry.number, entry);
    }
    return past;
  }

  get lastFileNumber(): number {
    return [...this.files.values()].reduce((highest, { number }) => Math.max(highest, number), 0);
  }

  /** The epoch of the messages that a source partition has today. */
  async epochNow(cluster: Cluster, name: string, partition: TopicPartition): Promise<number | undefined> {
    const position = this.positions.get(name);
    const isAnew = position !== undefined && (await replacedFrom(cluster, partition, position)) !== undefined;
    return isAnew ? (position.epoch ?? 0) + 1 : position?.epoch;
  }

  /** A record shows that its source was read at least that far. */
  noteRecord(record: Pick<Origin, "recordId" | "source" | "fileName" | "receivedAtMs">): void {
    const { recordId, source, fileName, receivedAtMs } = record;
    const at = addressOf(recordId);
    if (at?.kind === "file") {
      (isChangeNotice(recordId) ? this.filesSeenToChange : this.filesWithRecords).add(at.file);
    }
    if (at?.kind === "file" && fileName !== undefined && !this.filesByNumber.has(at.file)) {
      const entry = { number: at.file, timeMs: receivedAtMs, isLoaded: true, seenAs: undefined };
      this.filesByNumber.set(at.file, entry);
      this.addFile(loadedFileKey(source, fileName), entry);
    }
    if (at?.kind !== "topic") {
      return;
    }
    const name = positionName(source, at.partition);
    const known = this.positions.get(name);
    if ((at.epoch ?? 0) >= (known?.epoch ?? 0)) {
      const offset = at.epoch === known?.epoch ? Math.max(at.offset + 1, known?.offset ?? 0) : at.offset + 1;
      this.positions.set(name, {
        ...(at.epoch === known?.epoch ? known : {}),
        offset,
        highestTimestampMs: Math.max(receivedAtMs, known?.highestTimestampMs ?? 0),
        epoch: at.epoch,
      });
    }
  }

  /** A value that did not fit its type is still text, and must be read again as its file spelt it. */
  withSpelling(message: ReadBack): ReadBack {
    return message.type === "delivery" ? { ...message, spelling: this.spellingAt(message.delivery.origin) } : message;
  }

  spellingAt({ recordId }: Origin): Spelling | undefined {
    const at = addressOf(recordId);
    const { inherited = {}, shown } = (at?.kind === "file" ? this.filesByNumber.get(at.file) : undefined) ?? {};
    return shown && spellingOf(inherited, shown);
  }

  /** Of two loads under one name, the later has the name. */
  private addFile(key: string, entry: LoadedFileEntry): void {
    const other = this.files.get(key) ?? entry;
    const [earlier, later] = other.number > entry.number && !other.isCopy ? [entry, other] : [other, entry];
    if (earlier.number !== later.number && !earlier.isCopy) {
      this.files.set(displacedKey(key, earlier), earlier);
    }
    this.files.set(key, later);
  }

  private async readFlowState(log: Log, topic: string): Promise<void> {
    for await (const messages of messagesOf(log, { topic, partition: 0 })) {
      for (const { key, value } of messages) {
        const prefix = String.fromCharCode(key?.[0] ?? 0);
        if (prefix === FILE_PREFIX && value === null) {
          this.files.delete(String(key));
        } else if (prefix === FILE_PREFIX) {
          this.files.set(String(key), JSON.parse(String(value)));
        } else if (prefix === LOAD_PREFIX || prefix === LOAD_SIZES_PREFIX) {
          this.loadState.set(String(key), String(value));
        } else if (prefix === MARKER_PREFIX) {
          this.markers.push(decodeMarker(String(value)).origin);
        }
      }
    }
  }
}
