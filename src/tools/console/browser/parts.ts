import type { BronzeRecord, Field, Shown } from "../api.js";
import { type Child, element, userText } from "./dom.js";

export type Tone = "good" | "bad" | "warm" | "accent" | "";

const WIDE_CHARACTERS = 22;

export function count(number: number, noun?: string): string {
  const digits = number.toLocaleString("en-US");
  return noun === undefined ? digits : `${digits} ${noun}${number === 1 ? "" : "s"}`;
}

/** A time in UTC, with every digit that is not a trailing zero. Anything else, such as a sequence value, as it is. */
export function moment(text: string): HTMLElement {
  const [, day, clock, fraction = ""] = /^(\d{4}-\d\d-\d\d)T([\d:]{8})(\.\d+)?Z$/.exec(text) ?? [];
  return day === undefined
    ? userText(text)
    : element("time", { title: text }, `${day} ${clock}${fraction.replace(/\.?0*$/, "")}`);
}

export function badge(text: string, tone: Tone = ""): HTMLElement {
  return element("span", `badge ${tone}`, userText(text));
}

export function heading(title: Child, remark: Child): HTMLElement {
  return element("div", {}, element("h1", {}, title), element("p", "muted", remark));
}

export function empty(...text: readonly Child[]): HTMLElement {
  return element("p", "card empty", text);
}

export function problem(text: string): HTMLElement {
  return element("p", { class: "card padded problem", role: "alert" }, userText(text));
}

/** `figures` are the titles of the columns that align to the right. */
export function table(
  label: string,
  titles: readonly string[],
  rows: readonly (readonly Child[])[],
  figures: readonly string[] = [],
): HTMLElement {
  const classes = titles.map((title) => (figures.includes(title) ? "figure" : undefined));
  const head = titles.map((title, position) => element("th", { scope: "col", class: classes[position] }, title));
  const cellsOf = (row: readonly Child[]): Child =>
    row.map((cell, position) => element("td", { class: classes[position] }, cell));
  const body = rows.map((row) => element("tr", {}, cellsOf(row)));
  const parts = [element("thead", {}, element("tr", {}, head)), element("tbody", {}, body)];
  return element("div", "card scroll", element("table", { "aria-label": label }, parts));
}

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
export function recordParts(record: BronzeRecord, lead?: Child): Child {
  const { operation, marks, receivedAt, origin, reasons, fields } = record;
  const badges = [badge(operation, "warm"), marks.map((mark) => badge(mark, mark === "fatal" ? "bad" : ""))];
  const source = element("span", "muted", "received ", moment(receivedAt), " · ", userText(origin));
  return [
    element("div", "row", lead, badges, source),
    reasons.map(({ code, message, severity }) =>
      element(
        "p",
        severity === "warning" ? "warm" : "bad",
        element("strong", {}, userText(code)),
        " ",
        userText(message),
      ),
    ),
    fieldList(fields),
  ];
}

function cell({ text, kind, omitted }: Shown): HTMLElement {
  return element(
    "span",
    { class: "value", "data-kind": kind },
    text === "" ? element("span", "remark", "empty text") : userText(text),
    omitted !== undefined && element("span", "remark", ` … and ${count(omitted, "more character")}`),
  );
}
