import type { LogFields, Logger } from "../logger.js";
import { terminalText } from "../tools/printers/terminal-text.js";
import type { CommonOptions } from "./invocation.js";
import { statusLine } from "./status-line.js";

const LEVELS: readonly (keyof Logger)[] = ["debug", "info", "warn", "error"];
const LABELS: Readonly<Record<keyof Logger, string>> = {
  debug: "debug: ",
  info: "",
  warn: "warning: ",
  error: "error: ",
};

export async function createLogger({ logFormat, logLevel }: CommonOptions): Promise<Logger> {
  if (logFormat === "json") {
    const { pino } = await import("pino");
    const formatters = { level: (level: string): object => ({ level }) };
    return pino<never>({ level: logLevel, formatters, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
  }
  const writerFor = (level: keyof Logger): Logger["info"] => {
    if (LEVELS.indexOf(level) < LEVELS.indexOf(logLevel)) {
      return () => {};
    }
    return (fields, message) => statusLine.writeAbove(textLine(level, fields, message, logLevel === "debug"));
  };
  return { debug: writerFor("debug"), info: writerFor("info"), warn: writerFor("warn"), error: writerFor("error") };
}

/** A message says all that a person needs, so its fields only show under `debug`. */
function textLine(level: keyof Logger, fields: LogFields, message: string, showsFields: boolean): string {
  const { flow } = fields;
  const subject = typeof flow === "string" && !message.startsWith(flow) ? `${flow}: ` : "";
  const details = showsFields ? Object.entries(fields).map(([name, value]) => ` ${name}=${fieldText(value)}`) : [];
  const lines = `${LABELS[level]}${subject}${message}${details.join("")}`.split("\n");
  // Later lines are indented, so that text from a record cannot pass for a line of the log.
  return `${lines.map(terminalText).join("\n  ")}\n`;
}

function fieldText(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) {
    return String(value);
  }
  return JSON.stringify(value, (_, item: unknown) => (typeof item === "bigint" ? String(item) : item));
}
