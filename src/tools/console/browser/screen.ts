import { byId } from "./dom.js";

export const main: HTMLElement = document.querySelector("main") as HTMLElement;

/**
 * Replaces the content, and leaves the focus where it was. Where the same place is only drawn again, it also keeps
 * what was typed, unfolded and scrolled.
 */
export function show(content: HTMLElement, isSamePlace: boolean): void {
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  const before = isSamePlace ? [...main.querySelectorAll("[id]")].map(stateOf) : [];
  const listTop = main.querySelector(".choices")?.scrollTop ?? 0;
  const twinIn = focused === null ? undefined : twinFinder(focused);
  main.replaceChildren(content);
  main.querySelector(".choices")?.scrollTo(0, listTop);
  for (const restore of before) {
    restore();
  }
  if (twinIn !== undefined) {
    (twinIn() ?? main).focus({ preventScroll: true });
  }
  if (!isSamePlace) {
    scrollTo(0, 0);
    main.querySelector(".version[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
}

function stateOf(old: Element): () => void {
  const { scrollLeft } = old;
  return () => {
    const fresh = byId(old.id);
    fresh?.scrollTo(scrollLeft, 0);
    if (old instanceof HTMLDetailsElement && fresh instanceof HTMLDetailsElement) {
      fresh.open = old.open;
    } else if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) {
      fresh.value = old.value;
    }
  };
}

function twinFinder(old: Element): () => HTMLElement | undefined {
  const isTwin = (other: Element): boolean =>
    old.id === ""
      ? other.className === old.className && other.getAttribute("href") === old.getAttribute("href")
      : other.id === old.id;
  return () => {
    const twin = [...main.querySelectorAll<HTMLElement>("a, [id]")].find(isTwin);
    if (twin instanceof HTMLInputElement) {
      twin.setSelectionRange(twin.value.length, twin.value.length);
    }
    return twin;
  };
}
