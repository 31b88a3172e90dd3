import type { Catalog, ChangedFile, ChangedSetting, Effect, VersionDetail } from "../api/catalog.js";
import { labelOf, logTable, statusBadge, versionLink } from "./catalog-parts.js";
import { ask } from "./client.js";
import { type Child, element, userText } from "./dom.js";
import { count, section, table, withCode } from "./parts.js";
import { ASKED_AGAIN, type Drawn, linkTo, type Query } from "./place.js";
import { main } from "./screen.js";
import { type Requester, rowsSection } from "./version-rows.js";

/** A press of the button counts for one drawing. It is not in the address, so no link or refresh runs unapproved code. */
let pressed: Query | undefined;

/** What one version changes. A trial is costly, so it is run again only when asked, or when the catalog has changed. */
export async function versionPage(subject: string, number: string): Promise<Drawn> {
  const named = { subject, version: number };
  const request = pressed?.subject === subject && pressed.version === number ? pressed : undefined;
  pressed = undefined;
  const detail = await (request === undefined
    ? ask<VersionDetail>("catalog/version", named)
    : ask<VersionDetail>("catalog/trial", request, "POST"));
  const requester: Requester = {
    isStep: subject.startsWith("step "),
    sequence: detail.sequence,
    request(period: string | undefined): void {
      // A second press would start a second trial.
      if (main.ariaBusy !== "true") {
        pressed = { ...named, sequence: String(detail.sequence), period };
        dispatchEvent(new Event(ASKED_AGAIN));
      }
    },
  };
  const { version, settings, files, effect, log } = detail;
  const { against, author, reason } = version;
  const basis =
    against === undefined ? "It is new." : ["Compared with ", versionLink({ subject, version: against }), "."];
  const content = element(
    "div",
    "stack",
    element("p", "crumbs", element("a", { href: linkTo("catalog") }, "All versions")),
    element(
      "div",
      {},
      element("div", "row", element("h1", {}, userText(labelOf(version))), statusBadge(version)),
      element("p", "muted", userText(author), ": “", userText(reason), "” · ", basis),
    ),
    effect && verdict(effect),
    settings.length > 0 && section("Settings", settingTable(settings)),
    files.length > 0 && section("Files", files.map(fileCard)),
    effect && !version.retires && rowsSection(effect, requester),
    section("Log", logTable(log)),
  );
  return { content, hasChanged: async () => (await ask<Catalog>("catalog")).sequence !== detail.sequence };
}

function verdict({ replay, notes }: Effect): Child {
  if (replay === undefined && notes.length === 0) {
    return undefined;
  }
  const isNeeded = replay !== undefined && replay.length > 0;
  return element(
    "section",
    { class: "concern card padded", "aria-label": "Replay", "data-severity": isNeeded ? "warning" : undefined },
    replay && element("h2", {}, isNeeded ? "It needs a replay" : "It needs no replay"),
    isNeeded && element("p", {}, "The stored history does not fit it: ", userText(replay.join("; ")), "."),
    notes.map((note) => element("p", {}, withCode(note))),
  );
}

function settingTable(settings: readonly ChangedSetting[]): HTMLElement {
  const side = (tag: "del" | "ins", text: string | undefined): Child =>
    text === undefined ? element("span", "remark", "not set") : element(tag, "written", userText(text));
  const cells = settings.map(({ setting, before, after }) => [
    element("code", {}, userText(setting)),
    side("del", before),
    side("ins", after),
  ]);
  return table("Settings", ["Setting", "Before", "After"], cells);
}

function fileCard({ file, line, before, after }: ChangedFile): HTMLElement {
  const lines = (tag: "del" | "ins", sign: string, texts: readonly string[]): Child =>
    texts.length > 0 && element(tag, "written", userText(texts.map((text) => `${sign} ${text}`).join("\n")));
  return element(
    "article",
    "changed-file card padded",
    element("p", {}, element("code", {}, userText(file)), element("span", "muted", `, from line ${count(line)}`)),
    lines("del", "-", before),
    lines("ins", "+", after),
  );
}
