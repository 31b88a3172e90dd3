import type { Catalog, Outline } from "../api.js";
import { ask } from "./client.js";
import { choiceList } from "./controls.js";
import { element, userText } from "./dom.js";
import { badge, count, empty, heading, moment, type Tone, table } from "./parts.js";
import { type Drawn, linkTo, type Query } from "./place.js";

const TONES: ReadonlyMap<string, Tone> = new Map([
  ["active", "good"],
  ["staged", "accent"],
  ["rejected", "bad"],
]);

export async function catalogView(_: Outline, { subject }: Query): Promise<Drawn> {
  const catalog = await ask<Catalog>("catalog");
  if (catalog.versions.length === 0) {
    const text = [
      "The catalog is empty. ",
      element("code", {}, "cupel catalog propose"),
      " stages the first versions.",
    ];
    return { content: element("div", "stack", heading("Catalog", "Versions of flows and steps"), empty(text)) };
  }
  const isShown = (entry: { subject: string }): boolean => subject === undefined || entry.subject === subject;
  const choices = [undefined, ...new Set(catalog.versions.map((version) => version.subject))].map((name) => ({
    href: linkTo("catalog", { subject: name }),
    isChosen: name === subject,
    content: name === undefined ? "All" : userText(name),
  }));
  const versions = catalog.versions
    .filter(isShown)
    .map((version) => [
      userText(version.subject),
      String(version.version),
      badge(version.status, TONES.get(version.status)),
      userText(version.author),
      userText(version.reason),
      moment(version.createdAt),
      moment(version.updatedAt),
    ]);
  const log = catalog.log
    .filter(isShown)
    .map((event) => [
      moment(event.at),
      badge(event.action),
      userText(event.subject),
      String(event.version),
      userText(event.by),
      userText(event.reason),
    ]);
  const main = [
    heading("Catalog", `${count(versions.length, "version")} · names are self-declared · times in UTC`),
    table("Versions", ["Of", "Version", "Status", "Author", "Reason", "Created", "Updated"], versions),
    element("h2", {}, "Log"),
    table("Log", ["When", "Action", "Of", "Version", "By", "Reason"], log),
  ];
  return { content: element("div", "split", choiceList("Flows and steps", choices), element("div", "stack", main)) };
}
