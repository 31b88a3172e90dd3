import { quote, SqlError } from "../error.js";
import { bounded } from "../term.js";
import { STRING } from "../values/types.js";
import { attempting, type Family, scalar } from "./define.js";

// The URL class would not do: it normalises hosts, ports and paths, and Spark gives them as they were written.
const URI = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;
const ILLEGAL_IN_URI = /[\s"<>\\^`{|}]|%(?![\da-f]{2})/i;

function urlPart(url: string, part: string, key: string | undefined): string | null {
  if (ILLEGAL_IN_URI.test(url)) {
    throw new SqlError("INVALID_URL", `${quote(url)} is no URL. Use try_parse_url to get null instead.`);
  }
  const [, protocol, authority, path, query, fragment] = URI.exec(url) ?? [];
  if (key !== undefined) {
    const pair = part === "QUERY" ? query?.split("&").find((one) => one.startsWith(`${key}=`)) : undefined;
    return pair?.slice(key.length + 1) ?? null;
  }
  const at = authority?.lastIndexOf("@") ?? -1;
  const parts = new Map([
    ["PROTOCOL", protocol],
    ["AUTHORITY", authority],
    ["USERINFO", at < 0 ? undefined : authority?.slice(0, at)],
    ["HOST", authority?.slice(at + 1).replace(/:\d*$/, "")],
    ["PATH", path],
    ["QUERY", query],
    ["FILE", query === undefined ? path : `${path}?${query}`],
    ["REF", fragment],
  ]);
  return parts.get(part) ?? null;
}

function urlEncode(text: string): string {
  return bounded(new URLSearchParams([["", text]]).toString().slice(1));
}

function urlDecode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll("+", " "));
  } catch {
    throw new SqlError("CANNOT_DECODE_URL", `${quote(text)} has a malformed escape.`);
  }
}

const PARSE_URL = scalar(["string", "string", "string"], STRING, urlPart, 2);

export const URLS: Family = {
  parse_url: PARSE_URL,
  try_parse_url: attempting(PARSE_URL),
  url_encode: scalar(["string"], STRING, urlEncode),
  url_decode: scalar(["string"], STRING, urlDecode),
  try_url_decode: attempting(scalar(["string"], STRING, urlDecode)),
};
