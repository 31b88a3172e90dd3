import { BadInputError } from "../../errors.js";
import type { Coordinates } from "../../flow/records/delivery.js";
import { NO_ARRIVAL } from "../../history/places.js";
import { messagesOf } from "../../log/scan.js";
import { addressOf, isChangeNotice, lineId } from "../../sources/addresses.js";
import type { SourceFile } from "../../sources/source.js";
import { originOf } from "../read-back.js";
import type { Intake } from "../task/intake.js";
import type { Work } from "../task/work.js";
import type { LoadedFileEntry } from "./loaded-files.js";

/** The rows in quarantine which say that a file has changed after it was loaded. */
export class ChangeNotices {
  private reported: Set<number> | undefined;

  constructor(
    private readonly work: Work,
    private readonly intake: Intake,
  ) {}

  report(source: number, file: SourceFile, { number, timeMs }: LoadedFileEntry): void {
    const { logger, manifest } = this.work.context;
    const message =
      `${file.path} changed after it was loaded, and is not loaded again. ` +
      "Deliver the change under a new name, or set `overwrites: load` on the source.";
    logger.warn({ flow: manifest.flow, file: file.path }, `${manifest.flow}: ${message}`);
    const at: Coordinates = {
      source,
      recordId: lineId(source, number, `changed${Math.floor(file.modifiedAtMs)}`),
      arrival: NO_ARRIVAL,
      receivedAtMs: timeMs,
      load: undefined,
      fileName: file.path,
      line: undefined,
    };
    this.intake.dispatch(this.intake.examine(at, new BadInputError("file_changed", message), () => undefined));
  }

  /** For the files of format 1, whose entries do not say. Quarantine is read once. */
  async wasReported(file: number): Promise<boolean> {
    this.reported ??= await this.readReported();
    return this.reported.has(file);
  }

  private async readReported(): Promise<Set<number>> {
    const { log, manifest } = this.work.context;
    const reported = new Set<number>();
    for await (const messages of messagesOf(log, { topic: manifest.topics.quarantine, partition: 0 })) {
      const ids = messages.filter(({ value }) => value !== null).map((message) => originOf(message).recordId);
      for (const address of ids.filter(isChangeNotice).map(addressOf)) {
        if (address?.kind === "file") {
          reported.add(address.file);
        }
      }
    }
    return reported;
  }
}
