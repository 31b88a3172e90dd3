import { CupelError, RetriableError, rethrowUnless } from "../../errors.js";
import { isRow, type Row } from "../../values/value.js";
import type { VendedAccess } from "../storage/storage.js";
import { type Answer, CatalogClient, NoAnswerError, reasonOf } from "./catalog-client.js";
import type { Properties, Schema, TableChange, TableMetadata } from "./metadata.js";
import type { CatalogSettings } from "./settings.js";
import { type StorageCredential, vendedAccess } from "./vended-access.js";

const NAMESPACE_SEPARATOR = "%1F";
const NOT_FOUND = 404;
const CONFLICT = 409;
const SERVER_ERROR = 500;

export interface NewTable {
  readonly location?: string;
  readonly schema: Schema;
  readonly properties: Properties;
}

/** A REST catalog. A table's name is its namespace's levels and its own, with dots between. */
export class Catalog {
  private readonly client: CatalogClient;
  private config: Properties | undefined;

  constructor(private readonly settings: CatalogSettings) {
    this.client = new CatalogClient(settings);
  }

  /** Undefined if there is no such table. */
  async load(table: string): Promise<TableMetadata | undefined> {
    const answer = await this.client.get(await this.tablePath(table));
    // A bare 404 comes from a proxy, and proves nothing about the table.
    return answer.status === NOT_FOUND && answer.body !== undefined
      ? undefined
      : this.metadataIn(answer, `load ${table}`);
  }

  /** Creates its namespace too, if need be. */
  async create(table: string, description: NewTable): Promise<TableMetadata> {
    const namespace = table.split(".");
    const request = { name: namespace.pop(), ...description };
    const path = `${await this.namespacePath(namespace)}/tables`;
    const send = (): Promise<Answer> =>
      this.client.post(path, request).catch((error: unknown) => {
        // The catalog writes the table's first file, and reports what the store refuses as a fault of its own.
        const remedy = `If that lasts, check that the bucket for ${table} exists, and that the catalog may write to it.`;
        throw error instanceof NoAnswerError && error.status === SERVER_ERROR
          ? new RetriableError(`${error.message} ${remedy}`)
          : error;
      });
    let answer = await send();
    if (answer.status === NOT_FOUND) {
      await this.createNamespace(namespace);
      answer = await send();
    }
    if (answer.status === CONFLICT) {
      throw new RetriableError(`${this.client.title} could not create ${table} (${reasonOf(answer)}).`);
    }
    return this.metadataIn(answer, `create ${table}`);
  }

  /**
   * Gives the table after the change, or undefined if a requirement did not hold. Where the answer leaves doubt,
   * `isApplied` looks for the change in the table. If it is not there it may yet arrive, so that throws.
   */
  async commit(
    table: string,
    change: TableChange,
    isApplied: (metadata: TableMetadata) => boolean,
  ): Promise<TableMetadata | undefined> {
    let doubt: NoAnswerError | undefined;
    try {
      const answer = await this.client.post(await this.tablePath(table), change);
      // A proxy that sends a request again gets a conflict with its own first attempt.
      if (answer.status !== CONFLICT && answer.status !== NOT_FOUND) {
        return this.metadataIn(answer, `commit to ${table}`);
      }
    } catch (error) {
      rethrowUnless(error, NoAnswerError);
      doubt = error;
    }
    const metadata = await this.load(table);
    if (metadata !== undefined && isApplied(metadata)) {
      return metadata;
    }
    if (doubt !== undefined) {
      throw doubt;
    }
    return undefined;
  }

  /** How to reach the table's files, as far as the catalog tells. */
  async accessTo(table: string): Promise<VendedAccess> {
    const delegation = { "x-iceberg-access-delegation": "vended-credentials" };
    const answer = await this.client.get(
      await this.tablePath(table),
      this.settings.vended_credentials ? delegation : {},
    );
    const { location } = this.metadataIn(answer, `give credentials for ${table}`);
    const told = answer.body as { config?: Properties | null; "storage-credentials"?: StorageCredential[] | null };
    return vendedAccess(location, { ...this.config, ...told.config }, told["storage-credentials"] ?? []);
  }

  private async createNamespace(levels: readonly string[]): Promise<void> {
    for (let depth = 1; depth <= levels.length; depth++) {
      const namespace = levels.slice(0, depth);
      try {
        const answer = await this.client.post(await this.namespacePath([]), { namespace });
        if (answer.status !== CONFLICT) {
          this.bodyOf(answer, `create the namespace ${levels.join(".")}`);
        }
      } catch (error) {
        rethrowUnless(error, CupelError);
        // Of two sinks that create it at once, Iceberg's JDBC catalog answers the second with a fault of its own.
        if ((await this.client.get(await this.namespacePath(namespace))).status !== 200) {
          throw error;
        }
      }
    }
  }

  private async tablePath(table: string): Promise<string> {
    const namespace = table.split(".");
    const name = encodeURIComponent(namespace.pop() ?? "");
    return `${await this.namespacePath(namespace)}/tables/${name}`;
  }

  private async namespacePath(levels: readonly string[]): Promise<string> {
    this.config ??= await this.readConfig();
    const { prefix = "", "namespace-separator": separator = NAMESPACE_SEPARATOR } = this.config;
    return [prefix, "namespaces", levels.map(encodeURIComponent).join(separator)].filter(Boolean).join("/");
  }

  private async readConfig(): Promise<Properties> {
    const { warehouse } = this.settings;
    const answer = await this.client.get(warehouse ? `config?warehouse=${encodeURIComponent(warehouse)}` : "config");
    const { defaults, overrides } = answer.body ?? {};
    if (answer.status !== 200 || !(isRow(defaults) || isRow(overrides))) {
      throw new CupelError(
        `${this.client.title} gave no configuration (${reasonOf(answer)}). ` +
          "Check `catalog`, which ends before /v1, and `warehouse`.",
      );
    }
    return { ...(defaults as Properties), ...(overrides as Properties) };
  }

  private metadataIn(answer: Answer, deed: string): TableMetadata {
    const { metadata } = this.bodyOf(answer, deed);
    if (!isRow(metadata) || typeof metadata["table-uuid"] !== "string" || typeof metadata.location !== "string") {
      throw new NoAnswerError(`${this.client.title} was asked to ${deed}, and answered with no table.`);
    }
    return { properties: {}, snapshots: [], refs: {}, ...metadata } as unknown as TableMetadata;
  }

  private bodyOf(answer: Answer, deed: string): Row {
    if (answer.status >= 300) {
      throw new CupelError(`${this.client.title} refused to ${deed} (${reasonOf(answer)}).`);
    }
    return answer.body ?? {};
  }
}
