import type { BronzeRecord, Field, Shown } from "../api.js";
import { type Child, element, userText } from "./dom.js";
import { badge, count, moment } from "./parts.js";

const WIDE_CHARACTERS = 22;

export function fieldList(fields: readonly Field[]): HTMLElement {
  const items = fields.map(({ name, value, before }) => {
    const isWide = value.text.length + (before === undefined ? 0 : before.text.length + 3) > WIDE_CHARACTERS;
    const classes = ["field", before && "changed", isWide && "wide"].filter(Boolean).join(" ");
    const shown = before ? [element("del", {}, cell(before)), " → ", element("ins", {}, cell(value))] : cell(value);
    return element("div", classes, element("dt", {}, userText(name)), element("dd", {}, shown));
  });
  return element("dl", "fields", items);
}

/** What a record is, and what was found wrong with it, above its columns. */
export function recordParts(record: BronzeRecord, lead?: Child, body: Child = fieldList(record.fields)): Child {
  const { operation, marks, reasons } = record;
  const badges = [badge(operation, "warm"), marks.map((mark) => badge(mark, mark === "fatal" ? "bad" : ""))];
  return [
    element("div", "row", lead, badges, recordSource(record)),
    reasons.map(({ code, message, severity }) =>
      element(
        "p",
        severity === "warning" ? "warm" : "bad",
        element("strong", {}, userText(code)),
        " ",
        userText(message),
      ),
    ),
    body,
  ];
}

export function recordSource({ receivedAt, origin }: BronzeRecord): HTMLElement {
  return element("span", "origin muted", "received ", moment(receivedAt), " · ", userText(origin));
}

function cell({ text, kind, omitted }: Shown): HTMLElement {
  return element(
    "span",
    { class: "value", "data-kind": kind },
    text === "" ? element("span", "remark", "empty text") : userText(text),
    omitted !== undefined && element("span", "remark", ` … and ${count(omitted, "more character")}`),
  );
}
