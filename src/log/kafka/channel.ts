import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { type CupelError, messageOf } from "../../errors.js";
import type { Logger } from "../../logger.js";
import type { Api, RequestOf, ResponseOf } from "./apis.js";
import { connectionFault, unsupported } from "./connection-faults.js";
import { UnreachableError, UnsupportedError } from "./errors.js";
import { apiKeys, type Broker, type Connection, createBroker, protocolFor, versionsOf } from "./kafkajs.js";
import { renewableContextFor } from "./security.js";
import type { TlsSettings } from "./settings.js";
import { WireReader, type WireRequest, WireWriter } from "./wire.js";

const CONNECT_TIMEOUT_MS = 6_000;
export const REQUEST_TIMEOUT_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;
/** The share of a SASL session that is left when it is renewed. */
const RENEWAL_SHARE = 0.2;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface ChannelOptions {
  readonly clientId: string;
  readonly tls: TlsSettings;
  readonly sasl: object | undefined;
  readonly logger: Logger;
}

export function nameOf({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** One connection to a broker, which answers its requests strictly in order. Any fault ends it for good. */
export class Channel {
  private readonly broker: Broker;
  private readonly connection: Connection;
  private readonly waiting: Set<(fault: CupelError) => void> = new Set();
  private opened: Promise<void> | undefined;
  private socket: Socket | undefined;
  private fault: CupelError | undefined;

  constructor(
    private readonly address: Address,
    private readonly options: ChannelOptions,
  ) {
    const { broker, connection } = createBroker(
      {
        host: address.host,
        port: address.port,
        clientId: options.clientId,
        sasl: options.sasl,
        connectionTimeout: REQUEST_TIMEOUT_MS,
        socketFactory: ({ onConnect }) => this.openSocket(onConnect),
      },
      options.logger,
    );
    this.broker = broker;
    this.connection = connection;
    const processData = connection.processData.bind(connection);
    // Something that is not Kafka may answer, and a throw from a socket's listener would end the process.
    connection.processData = (chunk: Buffer): void => {
      try {
        processData(chunk);
      } catch {
        this.close(new Error("it does not speak Kafka's protocol"));
      }
    };
  }

  get load(): number {
    return this.waiting.size;
  }

  get closed(): boolean {
    return this.fault !== undefined;
  }

  call<Name extends Api>(
    api: Name,
    request: RequestOf<Name>,
    timeoutMs: number = REQUEST_TIMEOUT_MS,
  ): Promise<ResponseOf<Name>> {
    return this.guard(timeoutMs, async () => {
      await this.ready();
      const version = this.negotiate(api, versionsOf(api));
      return (await this.connection.send(protocolFor(api, version, request))) as ResponseOf<Name>;
    });
  }

  /** The one in which `call` would make the request. */
  versionOf(api: Api): Promise<number> {
    return this.guard(REQUEST_TIMEOUT_MS, async () => {
      await this.ready();
      return this.negotiate(api, versionsOf(api));
    });
  }

  /** Goes past kafkajs's encoder, which would copy the body three times. */
  send<Response>(request: WireRequest<Response>, timeoutMs: number = REQUEST_TIMEOUT_MS): Promise<Response> {
    return this.guard(timeoutMs, async () => {
      await this.ready();
      const apiKey = apiKeys[request.api];
      const version = this.negotiate(request.api, request.versions);
      const isFlexible = version >= (request.flexibleFrom ?? Number.POSITIVE_INFINITY);
      const correlationId = this.connection.nextCorrelationId();
      const writer = new WireWriter().int16(apiKey).int16(version).int32(correlationId).string(this.options.clientId);
      writer.isFlexible = isFlexible;
      request.write(writer.tags(), version);
      const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
        const entry = { apiKey, correlationId, resolve, reject };
        this.connection.requestQueue.push({ entry, expectResponse: true, sendRequest: () => this.write(writer) });
      });
      const reader = new WireReader(payload, isFlexible);
      reader.tags();
      const { response, throttleMs } = request.read(reader, version);
      this.connection.requestQueue.maybeThrottle(throttleMs);
      return response;
    });
  }

  close(reason: unknown): void {
    if (this.fault !== undefined) {
      return;
    }
    const fault = connectionFault(reason, nameOf(this.address));
    this.fault = fault;
    // With an error, so that kafkajs drops its requests and its connect timer.
    this.socket?.destroy(fault);
    this.connection.requestQueue.destroy();
    for (const fail of this.waiting) {
      fail(fault);
    }
  }

  private async ready(): Promise<void> {
    this.opened ??= this.guard(CONNECT_TIMEOUT_MS, () => this.broker.connect());
    await this.opened;
    if (this.options.sasl !== undefined) {
      this.connection.reauthenticationThreshold = Math.floor(Number(this.connection.sessionLifetime) * RENEWAL_SHARE);
      await this.connection.authenticate().catch((error: unknown) => {
        // A connection must keep its principal, which a role's new session changes. A new connection shows any real fault.
        throw new UnreachableError(`The session with ${nameOf(this.address)} was not renewed. ${messageOf(error)}`);
      });
    }
  }

  private negotiate(api: keyof typeof apiKeys, versions: readonly number[]): number {
    const offered = this.broker.versions[apiKeys[api]];
    const version = offered && versions.findLast((each) => each >= offered.minVersion && each <= offered.maxVersion);
    if (version === undefined) {
      throw unsupported(nameOf(this.address), api, versions, offered);
    }
    return version;
  }

  /** kafkajs leaves some promises pending when a socket dies, so every wait also ends with the channel. */
  private guard<Result>(timeoutMs: number, work: () => Promise<Result>): Promise<Result> {
    if (this.fault !== undefined) {
      return Promise.reject(this.fault);
    }
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.close(new Error(`silent for ${timeoutMs / 1000} s`)), timeoutMs);
      const stopWaiting = (): void => {
        clearTimeout(timer);
        this.waiting.delete(fail);
      };
      const fail = (fault: CupelError): void => {
        stopWaiting();
        reject(fault);
      };
      this.waiting.add(fail);
      work().then(
        (result) => {
          stopWaiting();
          resolve(result);
        },
        (error: unknown) => (error instanceof UnsupportedError ? fail(error) : this.close(error)),
      );
    });
  }

  private write(writer: WireWriter): void {
    const parts = writer.finish();
    const size = Buffer.allocUnsafe(4);
    size.writeInt32BE(parts.reduce((sum, part) => sum + part.length, 0));
    this.socket?.cork();
    for (const part of [size, ...parts]) {
      this.socket?.write(part);
    }
    this.socket?.uncork();
  }

  private openSocket(onConnect: () => void): Socket {
    const { host, port } = this.address;
    const { tls } = this.options;
    if (this.fault !== undefined) {
      throw this.fault;
    }
    try {
      const servername = isIP(host) ? undefined : host;
      this.socket =
        tls === false
          ? connect({ host, port }, onConnect)
          : connectTls({ host, port, servername, secureContext: renewableContextFor(tls) }, onConnect);
    } catch (error) {
      this.close(error);
      throw error;
    }
    this.socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
    // These listeners come before kafkajs's, which would hide the cause.
    this.socket.on("error", (error) => this.close(error));
    this.socket.on("end", () => this.close(new Error("it closed the connection")));
    return this.socket;
  }
}
