import { topologySettings } from "./settings.js";
import { alternativesOf, type Shape, shapeOf } from "./shape.js";

const MARKER = "<!-- From here on, `npm run generate` writes this page from the declarations of the settings. -->";

const TYPE_WORDS: Readonly<Record<string, string>> = {
  string: "text",
  integer: "whole number",
  number: "number",
  boolean: "boolean",
  null: "null",
};

interface Section {
  readonly path: string;
  readonly shape: Shape;
}

/** The page with the reference of all settings after its marker. */
export function withReference(page: string): string {
  return `${page.split(MARKER)[0]}${MARKER}\n${new Reference().text(shapeOf(topologySettings))}`;
}

class Reference {
  /** By their settings, so that a map used in several places is described once. */
  private readonly sections = new Map<string, Section>();

  text(root: Shape): string {
    this.sections.set("", { path: "", shape: root });
    const texts = new Map<string, string>();
    // Describing a section finds those within it, which this loop then reaches.
    for (const section of this.sections.values()) {
      texts.set(section.path, this.section(section));
    }
    return [...texts.keys()]
      .sort()
      .map((path) => texts.get(path))
      .join("");
  }

  private section({ path, shape }: Section): string {
    const rows = Object.entries(shape.properties ?? {}).map(([name, setting]) => {
      const type = this.type(setting, path === "" ? name : `${path}.${name}`);
      const byDefault = shape.required?.includes(name) ? "required" : defaultText(setting.default);
      const description = `${setting.description ?? ""}${setting.secret ? " Never printed." : ""}`;
      return `| ${[`\`${name}\``, type, byDefault, description].map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
    });
    const title = path === "" ? "Top level" : `\`${path}\``;
    return `\n### ${title}\n\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n${rows.join("")}`;
  }

  private type(shape: Shape, path: string): string {
    return [...new Set(alternativesOf(shape).map((form) => this.form(form, path)))].join(" or ");
  }

  private form(form: Shape, path: string): string {
    const values = form.const === undefined ? form.enum : [form.const];
    if (values !== undefined) {
      return values.map((value) => `\`${value}\``).join(", ");
    }
    if (form.type === "array") {
      return `list of ${this.type(form.items ?? {}, path)}`;
    }
    if (form.type === "object") {
      const { additionalProperties: values } = form;
      return typeof values === "object" ? `map of ${this.type(values, `${path}.NAME`)}` : this.link(form, path);
    }
    const isBounded = form.minimum !== undefined && (form.maximum ?? Number.MAX_SAFE_INTEGER) < Number.MAX_SAFE_INTEGER;
    const range = isBounded ? `, ${form.minimum} to ${form.maximum}` : "";
    return form.path ? "path" : `${TYPE_WORDS[String(form.type)] ?? "any value"}${range}`;
  }

  private link(shape: Shape, path: string): string {
    const identity = JSON.stringify(shape.properties);
    const isTaken = [...this.sections.values()].some((section) => section.path === path);
    const section = this.sections.get(identity) ?? { path: isTaken ? `${path} ${this.sections.size}` : path, shape };
    this.sections.set(identity, section);
    return `[settings](#${section.path.toLowerCase().replaceAll(".", "").replaceAll(" ", "-")})`;
  }
}

function defaultText(value: unknown): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text === undefined || text === "{}" || text === "[]" ? "" : `\`${text}\``;
}
