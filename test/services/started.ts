import { onTestFinished } from "vitest";

/** The service, which is stopped when the present test ends. */
export async function started<Service extends { stop(): Promise<void> }>(starting: Service | Promise<Service>) {
  const service = await starting;
  onTestFinished(() => service.stop());
  return service;
}
