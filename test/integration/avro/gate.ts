import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** A way to a service that can be shut, which stages an outage while the service keeps its data. */
export async function openGate(serviceUrl: string) {
  const service = new URL(serviceUrl);
  const sockets = new Set<Socket>();
  const gate = {
    url: "",
    isShut: false,
    refusals: 0,
    shut(): void {
      gate.isShut = true;
      for (const socket of sockets) {
        socket.destroy();
      }
    },
  };
  const server = createServer((client) => {
    if (gate.isShut) {
      gate.refusals++;
      client.destroy();
      return;
    }
    const upstream = connect(Number(service.port), service.hostname);
    for (const socket of [client, upstream]) {
      sockets.add(socket.on("error", () => socket.destroy()));
    }
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    gate.shut();
    server.close();
  });
  gate.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${service.pathname}`;
  return gate;
}
