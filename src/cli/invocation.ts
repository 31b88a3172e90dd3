import type { TopologyOptions } from "../flow/topology/load.js";
import type { Logger } from "../logger.js";

export interface CommonOptions {
  readonly brokers?: string;
  readonly dataDir: string;
  readonly name?: string;
  readonly env?: string;
  readonly group?: string;
  readonly catalog?: boolean;
  /** Only `replay` has it. */
  readonly specVersion?: number;
  readonly partitions?: number;
  readonly logFormat: "text" | "json";
  readonly logLevel: keyof Logger;
}

export interface Invocation<Options = object> {
  /** In the order of the command's usage. The topology's file comes first. */
  readonly args: readonly (string | undefined)[];
  readonly options: Options & CommonOptions;
  readonly logger: Logger;
}

/** The common options that say how a topology is loaded. */
export function topologyOptionsOf(
  options: CommonOptions,
): Pick<TopologyOptions, keyof TopologyOptions & keyof CommonOptions> {
  const { brokers, dataDir, name, env, group, partitions } = options;
  return { brokers, dataDir, name, env, group, partitions };
}

/** The default export of a command's file. It fails by throwing: `UsageError` exits with 2, any other error with 1. */
export type Handler<Options> = (invocation: Invocation<Options>) => Promise<void>;
