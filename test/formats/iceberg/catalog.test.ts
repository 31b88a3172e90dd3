import { createHash, createHmac } from "node:crypto";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { RetriableError } from "../../../src/errors.js";
import { Catalog } from "../../../src/formats/iceberg/catalog.js";
import { catalogSettings } from "../../../src/formats/iceberg/settings.js";
import { vendedAccess } from "../../../src/formats/iceberg/vended-access.js";

interface Seen {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

type Reply = readonly [status: number, body?: object] | "silence" | "hang up" | undefined;

const TABLE = { metadata: { "table-uuid": "u", location: "s3://lake/t" } };
const CHANGE = { requirements: [], updates: [] };
const refusal = (status: number, message = "No.") => [status, { error: { message, code: status } }] as const;

/** A catalog with one table, unless `reply` says otherwise. */
async function fakeCatalog(reply: (seen: Seen) => Reply, settings: (url: string) => object = () => ({})) {
  const requests: Seen[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method = "", url = "", headers } = incoming;
    const seen = { method, url, headers, body: await text(incoming) };
    requests.push(seen);
    const answer = reply(seen) ?? [200, url.startsWith("/v1/config") ? { defaults: {}, overrides: {} } : TABLE];
    if (answer === "hang up") {
      outgoing.destroy();
    } else if (answer !== "silence") {
      outgoing.writeHead(answer[0]).end(JSON.stringify(answer[1]));
    }
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const posts = () => requests.filter(({ method }) => method === "POST");
  return { catalog: new Catalog(catalogSettings.parse({ catalog: url, ...settings(url) })), requests, posts };
}

test("a table's path has the catalog's prefix and separator", async () => {
  const config = { defaults: { prefix: "unused" }, overrides: { prefix: "catalogs/7" } };
  const { catalog, requests } = await fakeCatalog(
    ({ url }) => (url.includes("config") ? [200, config] : undefined),
    () => ({ warehouse: "a&b", token: "fixed" }),
  );
  await catalog.load("shop.eu west.a?b");
  expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/v1/config?warehouse=a%26b", "Bearer fixed"],
    ["/v1/catalogs/7/namespaces/shop%1Feu%20west/tables/a%3Fb", "Bearer fixed"],
  ]);
});

test.each([500, 403])("a namespace that is refused with %i will do if it is there", async (status) => {
  const create = async (exists: boolean) => {
    let tableRequests = 0;
    const { catalog } = await fakeCatalog(({ url }) => {
      const replies: Record<string, () => Reply> = {
        "/v1/namespaces/shop/tables": () => (tableRequests++ === 0 ? refusal(404) : undefined),
        "/v1/namespaces": () => refusal(status, "Not created."),
        "/v1/namespaces/shop": () => (exists ? [200, { namespace: ["shop"] }] : refusal(404)),
      };
      return replies[url]?.();
    });
    return catalog.create("shop.t", { schema: { type: "struct", fields: [] }, properties: {} });
  };
  expect(await create(true)).toMatchObject(TABLE.metadata);
  await expect(create(false)).rejects.toThrow("Not created.");
});

test("an OAuth token is used until the catalog refuses it", async () => {
  let [issued, valid] = [0, 1];
  const reply = ({ url, headers }: Seen): Reply => {
    if (url === "/token") {
      return [200, { access_token: `token-${++issued}`, expires_in: 3600 }];
    }
    return headers.authorization === `Bearer token-${valid}` ? undefined : refusal(419);
  };
  const login = (url: string) => ({ token_url: `${url}/token`, client_id: "cupel", client_secret: "hush" });
  const { catalog } = await fakeCatalog(reply, login);
  await catalog.load("shop.t");
  expect(issued).toBe(1);
  valid = 2;
  expect(await catalog.load("shop.t")).toMatchObject(TABLE.metadata);
  expect(issued).toBe(2);
});

test("SigV4 signs each request as it arrives, with its body", async () => {
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  vi.stubEnv("AWS_PROFILE", undefined);
  vi.stubEnv("AWS_ACCESS_KEY_ID", "key");
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "hush");
  vi.stubEnv("AWS_SESSION_TOKEN", "session");
  onTestFinished(() => void vi.unstubAllEnvs());
  const arn = "arn:aws:s3tables:eu-west-1:1:bucket/lake";
  const { catalog, requests } = await fakeCatalog(
    ({ url }) => (url.includes("config") ? [200, { defaults: { prefix: encodeURIComponent(arn) } }] : undefined),
    () => ({ warehouse: arn, sigv4: { service: "s3tables", region: "eu-west-1" } }),
  );
  await catalog.commit("shop.t", CHANGE, () => false);
  expect(requests).toHaveLength(2);
  for (const request of requests) {
    expect(request.headers["x-amz-security-token"]).toBe("session");
    expect(request.headers.authorization).toMatch(/Credential=key\/\d{8}\/eu-west-1\/s3tables\/aws4_request, /);
    expect(request.headers.authorization?.split("Signature=")[1]).toBe(signatureOf(request, "hush"));
  }
});

/** As AWS works it out for a service other than S3, which escapes a path once more. */
function signatureOf({ method, url, headers, body }: Seen, secret: string): string {
  const sha256 = (content: string) => createHash("sha256").update(content).digest("hex");
  const [, scope = "", names = ""] =
    /Credential=\w+\/(.+?), SignedHeaders=(.+?),/.exec(`${headers.authorization}`) ?? [];
  const [path = "", query = ""] = url.split("?");
  const signedHeaders = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, path.replaceAll("%", "%25"), query, signedHeaders.join(""), names, sha256(body)];
  const message = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(canonical.join("\n"))].join("\n");
  let key: Buffer = Buffer.from(`AWS4${secret}`);
  for (const part of [...scope.split("/"), message]) {
    key = createHmac("sha256", key).update(part).digest();
  }
  return key.toString("hex");
}

test.each([
  [refusal(401, "Bad token."), /refused access \(status 401: Bad token\.\)\. Check the sink's `token`/],
  [refusal(403), /refused access \(status 403/],
  [refusal(400, "No such warehouse."), /gave no configuration.*No such warehouse.*`warehouse`/],
  [[404], /gave no configuration \(status 404\)\. Check `catalog`/],
  [[302], /gave no configuration \(status 302\)/],
] as const)("the answer %j gives one message, and is not waited for", async (reply, message) => {
  const { catalog } = await fakeCatalog(
    () => reply,
    () => ({ token: "hush" }),
  );
  const error = await catalog.load("shop.t").catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(RetriableError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("hush");
});

test("a catalog that is away, slow or throttling is asked again", async () => {
  const realTimeout = AbortSignal.timeout;
  const timeouts = vi.spyOn(AbortSignal, "timeout").mockImplementationOnce(() => realTimeout(200));
  onTestFinished(() => timeouts.mockRestore());
  const faults: Reply[] = ["silence", refusal(503), undefined, "hang up", refusal(429)];
  const { catalog } = await fakeCatalog(() => faults.shift());
  expect(await catalog.load("shop.t")).toMatchObject(TABLE.metadata);
  expect(faults).toEqual([]);
});

test("a longer outage is left to the caller to wait for", async () => {
  const { catalog } = await fakeCatalog(() => "hang up");
  await expect(catalog.load("shop.t")).rejects.toThrow(RetriableError);
});

test("only the catalog's own 404 means that there is no table", async () => {
  const replies: Reply[] = [undefined, refusal(404), [404]];
  const { catalog } = await fakeCatalog(() => replies.shift());
  expect(await catalog.load("shop.t")).toBeUndefined();
  await expect(catalog.load("shop.t")).rejects.toThrow(/status 404/);
});

test.each<Reply>(["hang up", refusal(500), refusal(504), [200, {}]].map((reply) => [reply]) as never)(
  "a commit that is answered with %j is looked up, and never sent again",
  async (reply) => {
    const { catalog, posts } = await fakeCatalog(({ method }) => (method === "POST" ? reply : undefined));
    expect(await catalog.commit("shop.t", CHANGE, () => true)).toMatchObject(TABLE.metadata);
    await expect(catalog.commit("shop.t", CHANGE, () => false)).rejects.toThrow(RetriableError);
    expect(posts()).toHaveLength(2);
  },
);

test("a throttled commit is sent again, and a conflict may be with the commit itself", async () => {
  const replies: Reply[] = [refusal(429), refusal(409), refusal(409)];
  const { catalog } = await fakeCatalog(({ method }) => (method === "POST" ? replies.shift() : undefined));
  expect(await catalog.commit("shop.t", CHANGE, () => false)).toBeUndefined();
  expect(await catalog.commit("shop.t", CHANGE, () => true)).toMatchObject(TABLE.metadata);
  expect(replies).toEqual([]);
});

test("of vended credentials, those for the longest start of the location count", () => {
  const keys = (name: string) => ({ "s3.access-key-id": name, "s3.session-token-expires-at-ms": "5000" });
  const credentials = ["s3", "s3://lake/t/", "s3://lake/tea"].map((prefix) => ({ prefix, config: keys(prefix) }));
  expect(vendedAccess("s3://lake/t", { "client.region": "eu-west-1" }, credentials)).toEqual({
    settings: { region: "eu-west-1", access_key_id: "s3://lake/t/" },
    expiresAtMs: 5000,
  });
  const sas = { "adls.sas-token.shop.dfs.core.windows.net": "sig=1", "adls.sas-token.other": "sig=2" };
  expect(vendedAccess("abfss://lake@shop.dfs.core.windows.net/t", sas, []).settings).toEqual({ sas_token: "sig=1" });
});
