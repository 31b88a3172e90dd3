import { Outbox } from "../../log/batches/outbox.js";
import type { Producer } from "../../log/log.js";
import type { Manifest } from "../control/manifest.js";
import type { Cluster } from "../deploy.js";
import { encodeInbox, type InboxMessage } from "../inbox.js";

const COMMIT_BYTES = 4 * 1024 * 1024;

/** Lets a command put messages before a flow's tasks. It writes in transactions, so none arrives twice. */
export class InboxWriter {
  private outbox = new Outbox(Date.now());

  private constructor(
    private readonly cluster: Cluster,
    private readonly manifest: Manifest,
    private readonly producer: Producer,
  ) {}

  static async use(
    cluster: Cluster,
    manifest: Manifest,
    action: (writer: InboxWriter) => Promise<void>,
  ): Promise<void> {
    const producer = await cluster.log.openProducer(`${manifest.topics.route}.command`);
    try {
      const writer = new InboxWriter(cluster, manifest, producer);
      await action(writer);
      await writer.commit();
    } finally {
      await producer.close();
    }
  }

  send(task: number, message: InboxMessage): Promise<void> {
    return this.sendEncoded(task, encodeInbox(message, this.cluster.control.schemas));
  }

  async sendEncoded(task: number, text: string): Promise<void> {
    this.outbox.to(this.manifest.topics.route, task).add(null, text);
    if (this.outbox.byteLength >= COMMIT_BYTES) {
      await this.commit();
    }
  }

  private async commit(): Promise<void> {
    const { outbox, cluster } = this;
    this.outbox = new Outbox(Date.now());
    if (outbox.messageCount > 0) {
      await cluster.control.publishSchemas();
      await this.producer.commit(outbox, cluster.topology.name, []);
    }
  }
}
