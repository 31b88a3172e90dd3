import type { Concern, FlowHealth, Health } from "../api/flows.js";
import { type Child, element } from "./dom.js";
import { badge, count, duration, rounded, type Tone, withCode } from "./parts.js";
import { linkTo } from "./place.js";

export const FLOWS_REFRESH_MS = 2000;

const NONE = "–";

export function stateText(state: string): string {
  return state.replace("_", " ");
}

/** Green is for what runs. What has finished or is paused is well too, but at rest. */
export function toneOf({ state, isWell }: Health): Tone {
  if (!isWell) {
    return "bad";
  }
  return state === "running" ? "good" : "";
}

export function stateBadge(health: Health): HTMLElement {
  return badge(stateText(health.state), toneOf(health));
}

function concernBadge({ label, severity }: Concern): HTMLElement {
  return badge(label, severity === "fault" ? "bad" : "warm");
}

/** The flow's state, and beside it all that the state does not tell. */
export function flowBadges(flow: FlowHealth): HTMLElement {
  const others = flow.concerns.filter(({ about }) => about !== "state");
  return element("span", "row", stateBadge(flow), others.map(concernBadge));
}

/** `flows` names those that have it, where that is not clear from the page. */
export function concernCard(concern: Concern, flows?: Child): HTMLElement {
  const { severity, label, cause, remedy } = concern;
  return element(
    "li",
    { class: "concern card padded", "data-severity": severity, "data-key": label },
    element("div", "row", concernBadge(concern), flows),
    element("p", "cause", withCode(cause)),
    remedy !== null && element("p", "remedy", element("strong", {}, "Remedy: "), withCode(remedy)),
  );
}

export function quarantineLink({ name, quarantined }: FlowHealth): Child {
  const href = linkTo("quarantine", { table: `${name}.quarantine` });
  return quarantined === 0 ? "0" : element("a", { class: "bad", href }, count(quarantined));
}

export function secondsText(seconds: number | null): string {
  return seconds === null ? NONE : duration(seconds);
}

export function rateText(rate: number | null): string {
  return rate === null ? NONE : `${rounded(rate)}/s`;
}

export function countText(number: number | null): string {
  return number === null ? NONE : count(number);
}
