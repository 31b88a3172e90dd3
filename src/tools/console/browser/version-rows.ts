import type { ChangedRow, ChangedTable, Effect, Trial } from "../api/catalog.js";
import { fieldsControl } from "./controls.js";
import { type Child, element, userText } from "./dom.js";
import { badge, count, section, type Tone, withCode } from "./parts.js";
import { fieldList } from "./records.js";

const TONES: Readonly<Record<ChangedRow["change"], Tone>> = { added: "good", removed: "bad", changed: "warm" };

export interface Requester {
  readonly isStep: boolean;
  /** Of the catalog that the page shows. */
  readonly sequence: number;
  request(period: string | undefined): void;
}

/** The rows that a version would change, or else why they are not known and how to see them. */
export function rowsSection(effect: Effect, requester: Requester): HTMLElement {
  const { trial, unapproved, takesRequests } = effect;
  const action = trial === undefined ? "Run it and compare rows" : "Run it again";
  return section(
    "Rows",
    trial === undefined ? uncompared(effect) : compared(effect, trial, requester.isStep),
    takesRequests && unapproved.length > 0 && requestForm(requester, action),
  );
}

function uncompared({ withheld, unapproved, takesRequests, command }: Effect): HTMLElement {
  const acts = unapproved.map((act) => element("li", {}, withCode(act)));
  const advice = takesRequests
    ? "The button runs it with the console's rights, so read its settings and files first."
    : "A console started with `--try-proposals` has a button for that here.";
  return warning(
    element("h3", {}, "No rows have been compared"),
    withheld !== undefined && element("p", "reason", withCode(withheld)),
    acts.length > 0 && element("p", {}, "Nobody has approved this version, and a trial of it would:"),
    acts.length > 0 && element("ul", {}, acts),
    element("p", {}, otherWay(command), acts.length > 0 && [" ", withCode(advice)]),
  );
}

function compared({ withheld, command }: Effect, trial: Trial, isStep: boolean): Child {
  const notes = trial.notes.map((note) => element("p", "reason", withCode(note)));
  const hidden = withheld === undefined ? [] : [element("p", {}, withCode(withheld), " ", otherWay(command))];
  return [
    element("p", { class: "muted", role: "status" }, summaryOf(trial, isStep)),
    hidden.length + notes.length > 0 && warning(hidden, notes),
    trial.tables.map(tableCard),
  ];
}

function otherWay(command: string): Child {
  return [element("code", {}, userText(command)), " prints the rows."];
}

function warning(...content: readonly Child[]): HTMLElement {
  return element("div", { class: "concern uncompared card padded", "data-severity": "warning" }, content);
}

function requestForm({ isStep, sequence, request }: Requester, action: string): HTMLElement {
  const period = { id: "period", label: "Period, if the steps use one", placeholder: "202412" };
  const form = fieldsControl({
    id: "trial",
    action,
    fields: isStep ? [period] : [],
    submit: ([text]) => request(text?.trim() || undefined),
  });
  // A form that stays keeps its listener, and so the catalog that it was drawn for.
  form.dataset.key = String(sequence);
  return form;
}

function summaryOf({ records, tables, notes }: Trial, isStep: boolean): string {
  if (!isStep && records === 0 && tables.length === 0) {
    return "No rows have been compared, since there is no input to try it on yet.";
  }
  const method = isStep
    ? "Tried on the present tables."
    : `Tried on ${count(records, "recent record")}, from an empty state.`;
  if (tables.length === 0) {
    return notes.length === 0
      ? `${method} No row would change.`
      : `${method} No row differed, but the trial was not whole:`;
  }
  return isStep ? `${method} A step's rows have no key, so one that changes is removed and added.` : method;
}

function tableCard(changes: ChangedTable, position: number): HTMLElement {
  const counts = (["changed", "removed", "added"] as const).map(
    (change) => changes[change] > 0 && badge(`${count(changes[change])} ${change}`, TONES[change]),
  );
  const items = changes.rows.map(({ change, key, fields }) =>
    element("li", "changed-row", element("div", "row", badge(change, TONES[change]), userText(key)), fieldList(fields)),
  );
  const rest = changes.added + changes.removed + changes.changed - items.length;
  const title = element("header", "row", element("h3", {}, userText(changes.name)), counts);
  const list = element("ol", {}, items, rest > 0 && element("li", "muted", `… and ${count(rest, "more row")}`));
  const attributes = { class: "changed-table card padded", "data-key": changes.name };
  return items.length === 0
    ? element("article", attributes, title)
    : element("details", { ...attributes, open: position === 0 }, element("summary", {}, title), list);
}
