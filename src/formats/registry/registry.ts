import { rethrowUnless, UsageError } from "../../errors.js";
import type { RegistrySettings } from "../../log/kafka/settings.js";
import { getOrCreate } from "../../values/collections.js";
import { backoffMs, jittered, sleep } from "../../waiting.js";
import { uuidText } from "../typing/logical-types.js";
import { Apicurio, apicurioAddress } from "./apicurio.js";
import type { FetchedSchema, SchemaFile } from "./fetched-schema.js";
import type { SchemaId } from "./framing.js";
import { loginOf } from "./login.js";
import { ForbiddenError, RefusedSchemaError, RestClient } from "./rest-client.js";

export { RefusedSchemaError } from "./rest-client.js";

export interface RegisteredSchema {
  readonly schema: string;
  /** Absent for Avro. */
  readonly schemaType?: string | null;
  /** Outside the default context it starts with the context's name, as in `:.east:orders-value`. */
  readonly subject?: string | null;
  readonly references?: readonly { readonly name: string; readonly subject: string; readonly version: number }[];
}

export interface SubjectVersion extends RegisteredSchema {
  readonly id: number;
  readonly version: number;
}

const REPEATS_OF_A_REFUSAL = 4;
const CONTEXT = /^:\.[^:]*:/;
/** Ids are signed in the registry, which answers a larger one with an error that would pass for an outage. */
const MAX_ID = 2 ** 31 - 1;

/** A registry with Confluent's API. Every method throws `RetriableError` while it does not answer. */
export class Registry {
  /** Without any password. */
  readonly address: string;
  private readonly client: RestClient;
  private readonly apicurio: Apicurio | undefined;

  constructor(settings: RegistrySettings) {
    const url = new URL(settings.url);
    this.address = url.origin + url.pathname.replace(/\/+$/, "");
    const login = loginOf(settings);
    this.client = new RestClient(this.address, settings.tls, login);
    const ownApi = apicurioAddress(this.address);
    if (ownApi !== undefined) {
      const client = new RestClient(ownApi, settings.tls, login, { "content-type": "application/json" });
      this.apicurio = new Apicurio(client, settings.long_ids);
    }
  }

  /** `subject` is that of the message that has the id. */
  async schemaOf({ kind, id }: SchemaId, subject: string): Promise<FetchedSchema | undefined> {
    if (kind !== "guid" && kind !== "id" && this.apicurio !== undefined) {
      return Number.isSafeInteger(id) ? this.apicurio.schemaOf(kind, id, subject) : undefined;
    }
    const schema =
      kind === "guid"
        ? await this.find(`/schemas/guids/${uuidText(Buffer.from(id, "hex"))}`)
        : await this.findById(id, subject);
    return schema && { type: schema.schemaType ?? "AVRO", files: await this.filesOf(schema, "", new Set()) };
  }

  version(subject: string, version: number | "latest"): Promise<SubjectVersion | undefined> {
    return this.find(`/subjects/${encodeURIComponent(subject)}/versions/${version}`);
  }

  /** Gives the schema's id. Throws `RefusedSchemaError`. */
  async register(subject: string, schema: string): Promise<number> {
    // Some registries answer two registrations that collide as they do an incompatible one, so only a repeat counts.
    for (let refusals = 0; ; refusals++) {
      try {
        return await this.registerOnce(subject, schema);
      } catch (error) {
        if (!(error instanceof RefusedSchemaError) || refusals === REPEATS_OF_A_REFUSAL) {
          throw error;
        }
        await sleep(jittered(backoffMs(refusals)));
      }
    }
  }

  /** The texts of all schemas that this one refers to, and its own, each after those that it needs. */
  async withReferences(schema: RegisteredSchema): Promise<string[]> {
    return (await this.filesOf(schema, "", new Set())).map(({ text }) => text);
  }

  private async registerOnce(subject: string, schema: string): Promise<number> {
    const path = `/subjects/${encodeURIComponent(subject)}/versions`;
    const answer = await this.checked(await this.client.postJson<{ id: number }>(path, { schema }), "id");
    if (answer === undefined) {
      throw new RefusedSchemaError(`The schema registry at ${this.address} has no place for the subject ${subject}.`);
    }
    return answer.id;
  }

  /**
   * The subject selects the context in which the id counts. A producer may name its subjects otherwise, and
   * Confluent's registry then looks in the default context. Others have to be asked to.
   */
  private async findById(id: number, subject: string): Promise<RegisteredSchema | undefined> {
    if (id > MAX_ID) {
      return undefined;
    }
    const path = `/schemas/ids/${id}`;
    const inSubject = await this.client.getJson<RegisteredSchema>(`${path}?subject=${encodeURIComponent(subject)}`);
    return inSubject === undefined ? this.find(path) : this.checked(inSubject, "schema");
  }

  private async filesOf(schema: RegisteredSchema, name: string, seen: Set<string>): Promise<SchemaFile[]> {
    const files: SchemaFile[] = [];
    const context = CONTEXT.exec(schema.subject ?? "")?.[0] ?? "";
    for (const reference of schema.references ?? []) {
      const subject = CONTEXT.test(reference.subject) ? reference.subject : context + reference.subject;
      const label = `version ${reference.version} of ${subject}`;
      if (!seen.has(label)) {
        seen.add(label);
        const referred = await this.version(subject, reference.version);
        if (referred === undefined) {
          throw this.client.lacksReference(label);
        }
        files.push(...(await this.filesOf({ subject, ...referred }, reference.name, seen)));
      }
    }
    return [...files, { name, text: schema.schema }];
  }

  private async find<Answer extends RegisteredSchema>(path: string): Promise<Answer | undefined> {
    return this.checked(await this.client.getJson<Answer>(path), "schema");
  }

  private async checked<Answer extends object>(
    answer: Answer | undefined,
    member: string,
  ): Promise<Answer | undefined> {
    if (answer === undefined ? !(await this.isRegistry()) : !(member in answer)) {
      throw this.client.notARegistry();
    }
    return answer;
  }

  /** A wrong address answers 404 to everything, which must not pass for an unknown schema. */
  private async isRegistry(): Promise<boolean> {
    try {
      return (await this.client.getText("/subjects")) !== undefined;
    } catch (error) {
      rethrowUnless(error, ForbiddenError);
      return true;
    }
  }
}

/** The flows of a topology share one, and so its login. */
const opened = new WeakMap<RegistrySettings, Registry>();

export function openRegistry(settings: RegistrySettings | undefined): Registry {
  if (settings === undefined) {
    throw new UsageError("These messages need a schema registry. Set `kafka.schema_registry.url`.");
  }
  return getOrCreate(opened, settings, () => new Registry(settings));
}
