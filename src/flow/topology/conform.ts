import { resolve } from "node:path";
import { parseNumber } from "../../values/json-reader.js";
import { nearestName, type Path, type Problem, suggestion } from "./problems.js";
import { alternativesOf, propertyOf, type Shape } from "./shape.js";
import type { Mapping, Scalar, Tree } from "./tree.js";
import { substitute, type Variables } from "./variables.js";

export interface ConformOptions {
  readonly baseDir: string;
  /** Undefined leaves `${NAME}` as it is. */
  readonly variables: Variables | undefined;
}

export interface Conformed {
  readonly value: unknown;
  readonly problems: Problem[];
  /** Settings whose value is a guess after a problem, so that more complaints about them would mislead. */
  readonly guessed: Path[];
}

const BOOLEANS: ReadonlyMap<string, boolean> = new Map([
  ...["true", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "no", "off"].map((word) => [word, false] as const),
]);

/**
 * Turns what people write into what a declaration expects: variables are read, scalars take the declared type, one
 * value stands for a list of one, and paths become absolute. Unknown names are reported and left out.
 */
export function conform(tree: Tree, shape: Shape, options: ConformOptions): Conformed {
  const walk = new Walk(options);
  return { value: walk.value(tree, shape, []), problems: walk.problems, guessed: walk.guessed };
}

class Walk {
  readonly problems: Problem[] = [];
  readonly guessed: Path[] = [];

  constructor(private readonly options: ConformOptions) {}

  value(tree: Tree, shape: Shape, path: Path): unknown {
    const forms = alternativesOf(shape);
    if (tree.kind === "scalar") {
      return this.scalar(tree, forms, path);
    }
    const itemShape = forms.find((form) => form.type === "array")?.items;
    if (tree.kind === "list") {
      return tree.items.map((item, index) => this.value(item, itemShape ?? {}, [...path, index]) ?? null);
    }
    const form = closestObject(tree, forms);
    if (form === undefined && itemShape !== undefined) {
      return [this.value(tree, itemShape, [...path, 0])];
    }
    return this.mapping(tree, form ?? {}, path);
  }

  private mapping(tree: Mapping, shape: Shape, path: Path): unknown {
    const entries: [string, unknown][] = [];
    for (const [name, member] of tree.members) {
      const property = propertyOf(shape, name);
      if (property === undefined) {
        entries.push(...this.unknownName(tree, name, shape, path));
      } else if (name === "__proto__" && shape.type !== undefined) {
        this.problems.push({ path: [...path, name], message: "This name is reserved. Choose another." });
      } else {
        entries.push([name, this.value(member, property, [...path, name])]);
      }
    }
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  /** Goes on with the name that was probably meant, so that one slip is one problem. */
  private unknownName(tree: Mapping, name: string, shape: Shape, path: Path): [string, unknown][] {
    const member = tree.members.get(name) as Tree;
    const properties = shape.properties ?? {};
    const isBare = member.kind === "scalar" && member.value === null;
    if (isBare && Object.values(properties).some((property) => property.secret)) {
      // In braces, the part of a password after a comma reads as a name.
      const message = "Unknown setting. A value with a comma needs quotes, and a colon needs a space after it.";
      this.problems.push({ path, message, position: member.position });
      return [];
    }
    const names = Object.keys(properties);
    this.problems.push({ path: [...path, name], message: `Unknown setting. ${suggestion(name, names)}` });
    const meant = nearestName(name, names);
    if (meant === undefined || tree.members.has(meant)) {
      return [];
    }
    this.guessed.push([...path, meant]);
    return [[meant, conform(member, properties[meant] ?? {}, this.options).value]];
  }

  private scalar(tree: Scalar, forms: readonly Shape[], path: Path): unknown {
    const value = typeof tree.value === "string" ? this.text(tree.value, path) : tree.value;
    const typed = this.typed({ ...tree, value }, forms);
    const itemShape = forms.find((form) => form.type === "array")?.items;
    if (typed !== undefined) {
      return typed.value;
    }
    if (value === null || (value === "" && tree.value !== "")) {
      return undefined;
    }
    const isJoined = typeof value === "string" && /^[\p{L}\p{N}_ ]+(,[\p{L}\p{N}_ ]+)+$/u.test(value);
    if (itemShape !== undefined && isJoined) {
      this.problems.push({
        path,
        message: "This reads as one value with commas in it. Write a list in brackets: [a, b].",
      });
      this.guessed.push(path);
    }
    const item = itemShape && this.typed({ ...tree, value }, alternativesOf(itemShape));
    return item === undefined ? value : [item.value];
  }

  private text(written: string, path: Path): string {
    const { variables } = this.options;
    if (variables === undefined) {
      return written;
    }
    return substitute(written, variables, (name) => {
      const message = `The environment variable ${name} is not set. Set it, or give a default: \${${name}:-value}.`;
      this.problems.push({ path, message });
      this.guessed.push(path);
    });
  }

  /** Undefined if the scalar fits none of the forms. */
  private typed({ value, spelling }: Scalar, forms: readonly Shape[]): { value: unknown } | undefined {
    const formOf = (...types: unknown[]): Shape | undefined => forms.find((form) => types.includes(form.type));
    if (formOf(undefined) !== undefined) {
      const isFraction = typeof value === "number" && !Number.isSafeInteger(value) && spelling !== undefined;
      return { value: isFraction ? (parseNumber(spelling) ?? value) : value };
    }
    if (value === null || typeof value === "object") {
      return value === null && formOf("null") !== undefined ? { value } : undefined;
    }
    const text = typeof value === "string" ? value : (spelling ?? String(value));
    const textForms = forms.filter((form) => form.type === "string");
    const takesAnyText = textForms.some((form) => form.enum === undefined && form.const === undefined);
    if (typeof value !== "string" || !takesAnyText) {
      const boolean = BOOLEANS.get(text.trim().toLowerCase());
      if (formOf("boolean") !== undefined && boolean !== undefined) {
        return { value: boolean };
      }
      const number = typeof value === "number" ? value : Number(text.trim() || Number.NaN);
      if (formOf("number", "integer") !== undefined && Math.abs(number) <= Number.MAX_SAFE_INTEGER) {
        return { value: number };
      }
    }
    if (textForms.length === 0) {
      return undefined;
    }
    return { value: textForms.some((form) => form.path) ? resolve(this.options.baseDir, text) : text };
  }
}

/** Of several kinds of map, the one whose fixed values and names fit best. */
function closestObject(tree: Mapping, forms: readonly Shape[]): Shape | undefined {
  const closeness = (form: Shape): number => {
    let score = 0;
    for (const [name, member] of tree.members) {
      const property = propertyOf(form, name);
      const fixed = property?.const === undefined ? property?.enum : [property.const];
      score += Number(property !== undefined);
      score += member.kind === "scalar" && fixed?.includes(member.value) ? tree.members.size : 0;
    }
    return score;
  };
  const objects = forms.filter((form) => form.type === "object");
  return objects.length > 1 ? objects.toSorted((left, right) => closeness(right) - closeness(left))[0] : objects[0];
}
