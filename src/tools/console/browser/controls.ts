import { type Child, element } from "./dom.js";

export interface TextControl {
  readonly id: string;
  readonly label: string;
  readonly action: string;
  readonly value?: string | undefined;
  readonly placeholder?: string | undefined;
  readonly type?: "password";
  submit(text: string): void;
}

export interface Choice {
  readonly href: string;
  readonly isChosen: boolean;
  readonly content: Child;
}

export function textControl({ id, label, action, value, placeholder, type, submit }: TextControl): HTMLElement {
  const input = element("input", { id, value, placeholder, type, autocomplete: "off", spellcheck: "false" });
  const form = element("form", "control", labelled(label, input), element("button", { id: `${id}-go` }, action));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(input.value);
  });
  return form;
}

export function picker(
  label: string,
  names: readonly string[],
  chosen: string,
  choose: (name: string) => void,
): HTMLElement {
  const options = names.map((name) => element("option", { value: name, selected: name === chosen }, name));
  const select = element("select", { id: "picker" }, options);
  select.addEventListener("change", () => choose(select.value));
  return labelled(label, select);
}

/** A list of links that is one stop for Tab, and is walked with the arrow keys. */
export function choiceList(label: string, choices: readonly Choice[]): HTMLElement | undefined {
  const stop = choices.find(({ isChosen }) => isChosen) ?? choices[0];
  const links = choices.map((choice) => {
    const { href, isChosen, content } = choice;
    const tabindex = choice === stop ? "0" : "-1";
    return element("a", { class: "choice", href, tabindex, "aria-current": isChosen }, content);
  });
  const list = element("nav", { class: "card choices", "aria-label": label }, links);
  list.addEventListener("keydown", (event) => {
    const position = links.indexOf(event.target as HTMLAnchorElement);
    const targets = { ArrowDown: position + 1, ArrowUp: position - 1, Home: 0, End: links.length - 1 };
    const target = links[new Map(Object.entries(targets)).get(event.key) ?? -1];
    if (target !== undefined) {
      event.preventDefault();
      target.focus();
    }
  });
  return links.length === 0 ? undefined : list;
}

/** Its id lets it stay as it was when the view is drawn again. */
export function fold(id: string, summary: string, isOpen: boolean, ...content: readonly Child[]): HTMLElement {
  return element("details", { id, open: isOpen }, element("summary", { id: `${id}-summary` }, summary), content);
}

function labelled(text: string, control: HTMLElement): HTMLElement {
  return element("label", "label", element("span", "label-text", text), control);
}
