import type { Outline } from "../api.js";

export type Query = Readonly<Record<string, string | undefined>>;

/** What the page shows. It lives in the address, so that every view can be linked to and gone back to. */
export interface Place {
  readonly view: string;
  readonly query: Query;
}

export interface Drawn {
  readonly content: HTMLElement;
  /** Set while the view should be drawn again by itself. */
  readonly refreshMs?: number | undefined;
  readonly indexedPercent?: number | undefined;
}

export type View = (outline: Outline, query: Query) => Promise<Drawn>;

export function currentPlace(): Place {
  const [view = "", search = ""] = location.hash.slice(1).split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(search)) };
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

export function linkTo(view: string, query: Query = {}): string {
  return withQuery(`#${view}`, query);
}

export function goTo(view: string, query: Query): void {
  location.hash = linkTo(view, query);
}
