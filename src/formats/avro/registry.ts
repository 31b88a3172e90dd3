import { Agent } from "node:https";
import { createRequire } from "node:module";
import type {
  SchemaRegistryAPIClient,
  SchemaRegistryAPIClientArgs,
} from "@kafkajs/confluent-schema-registry/dist/api/index.js";
import { CupelError, messageOf, RetriableError, UsageError } from "../../errors.js";
import { secureContextFor } from "../../log/kafka/security.js";
import type { RegistrySettings } from "../../log/kafka/settings.js";
import { backoffMs, jittered, sleep } from "../../waiting.js";

export interface RegisteredSchema {
  readonly schema: string;
  /** Absent for Avro. */
  readonly schemaType?: string | null;
  readonly references?: readonly { readonly subject: string; readonly version: number }[];
}

export interface SubjectVersion extends RegisteredSchema {
  readonly id: number;
  readonly version: number;
}

/** The registry will not take a schema, for good. */
export class RefusedSchemaError extends CupelError {}

type Middleware = NonNullable<SchemaRegistryAPIClientArgs["middlewares"]>[number];
type Request = () => Promise<{ data(): unknown }>;

const REQUEST_TIMEOUT_MS = 10_000;
const REPEATS_OF_A_REFUSAL = 4;

/**
 * A registry with Confluent's API. Every method throws `RetriableError` while it does not answer.
 *
 * This uses the library's REST client and not its `SchemaRegistry` class, whose `register` rewrites a subject's
 * compatibility level, and which hands out compiled types in place of the schemas' text.
 */
export class Registry {
  /** Without any password. */
  readonly address: string;
  private readonly api: SchemaRegistryAPIClient;

  constructor(settings: RegistrySettings) {
    const url = new URL(settings.url);
    this.address = url.origin + url.pathname.replace(/\/+$/, "");
    const library = createRequire(import.meta.url)("@kafkajs/confluent-schema-registry/dist/api/index.js") as {
      default(options: SchemaRegistryAPIClientArgs): SchemaRegistryAPIClient;
    };
    const headers = authorization(settings, url);
    const middleware: Middleware = () => ({
      request: (request) => request.enhance({ headers, timeout: REQUEST_TIMEOUT_MS }),
    });
    this.api = library.default({
      host: this.address,
      clientId: "cupel",
      retry: { retries: 0 },
      middlewares: [middleware],
      agent:
        url.protocol === "https:" ? new Agent({ secureContext: secureContextFor(settings.tls || true) }) : undefined,
    });
  }

  async schemaById(id: number): Promise<RegisteredSchema | undefined> {
    return this.find(() => this.api.Schema.find({ id }), "schema");
  }

  async version(subject: string, version: number | "latest"): Promise<SubjectVersion | undefined> {
    return this.find(() => this.api.Subject.version({ subject, version }), "schema");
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

  private async registerOnce(subject: string, schema: string): Promise<number> {
    const request: Request = () => this.api.Subject.register({ subject, body: { schema } });
    const answer = await this.find<{ id: number }>(request, "id");
    if (answer === undefined) {
      throw new RefusedSchemaError(`The schema registry at ${this.address} has no place for the subject ${subject}.`);
    }
    return answer.id;
  }

  /** The texts of all schemas that this one refers to, and its own, each after those that it needs. */
  async withReferences(schema: RegisteredSchema, seen: Set<string> = new Set()): Promise<string[]> {
    const texts: string[] = [];
    for (const { subject, version } of schema.references ?? []) {
      const label = `version ${version} of ${subject}`;
      if (!seen.has(label)) {
        seen.add(label);
        const referred = await this.version(subject, version);
        if (referred === undefined) {
          throw new CupelError(`A schema refers to ${label}, which ${this.address} lacks. Register it again.`);
        }
        texts.push(...(await this.withReferences(referred, seen)));
      }
    }
    return [...texts, schema.schema];
  }

  private async find<Answer>(request: Request, member: string): Promise<Answer | undefined> {
    let answer: unknown;
    try {
      answer = (await request()).data();
    } catch (error) {
      if (statusOf(error) !== 404) {
        throw this.translate(error);
      }
      await this.requireRegistry();
      return undefined;
    }
    if (typeof answer !== "object" || answer === null || !(member in answer)) {
      throw this.notARegistry();
    }
    return answer as Answer;
  }

  /** A wrong address answers 404 to everything, which must not pass for an unknown schema. */
  private async requireRegistry(): Promise<void> {
    try {
      await this.api.Subject.all({});
    } catch (error) {
      const status = statusOf(error);
      if (status !== 403) {
        throw status === 404 ? this.notARegistry() : this.translate(error);
      }
    }
  }

  /** Retriable, since a proxy in front of a registry that is down answers in the same way. */
  private notARegistry(): RetriableError {
    return new RetriableError(
      `${this.address} does not answer as a schema registry. Check \`kafka.schema_registry.url\`, and its path.`,
    );
  }

  private translate(error: unknown): CupelError {
    const status = statusOf(error);
    const cause = messageOf(error).replace(/^cupel - (Error, status 400: )?/, "");
    if (status === 401 || status === 403) {
      return new CupelError(
        `The schema registry at ${this.address} refused access (status ${status}). ` +
          "Check the credentials under `kafka.schema_registry`, and their rights.",
      );
    }
    if (status === 409 || status === 422) {
      return new RefusedSchemaError(cause);
    }
    // The library reports a failed connection as status 400, so that status proves nothing.
    return new RetriableError(`The schema registry at ${this.address} does not answer: ${cause}`);
  }
}

export function openRegistry(settings: RegistrySettings | undefined): Registry {
  if (settings === undefined) {
    throw new UsageError("Avro messages need a schema registry. Set `kafka.schema_registry.url`.");
  }
  return new Registry(settings);
}

function statusOf(error: unknown): unknown {
  return error instanceof Error && "status" in error ? error.status : undefined;
}

function authorization(settings: RegistrySettings, url: URL): Record<string, string> {
  if (settings.token !== undefined) {
    return { authorization: `Bearer ${settings.token}` };
  }
  const user = settings.username ?? decodeURIComponent(url.username);
  const password = settings.password ?? decodeURIComponent(url.password);
  return user === "" ? {} : { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` };
}
