import type { Path, Report } from "../../flow/topology/problems.js";
import { alternativesOf, propertyOf, type Shape } from "../../flow/topology/shape.js";
import type { Scalar, Tree } from "../../flow/topology/tree.js";
import type { Written, WrittenMap } from "./entry.js";

const REFERENCE = /(?<!\$)\$\{[A-Za-z_]\w*(?::-([^{}]*))?\}/g;

/** Where a setting is secret only in part: what shows that the part is there. */
const SECRET_PARTS: ReadonlyMap<unknown, RegExp> = new Map([
  ["url", /^(?!\w+:\/\/).|:\/\/[^:@]*:.+@|password=[^&]/is],
  ["connection_string", /(?:^|;)(?!\s*(?:Endpoint|SharedAccessKeyName|EntityPath)=|\s*\w+=(?:;|$))[^;]/i],
]);

export function isWrittenMap(value: Written | undefined): value is WrittenMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function memberOf(value: Written | undefined, name: string): Written | undefined {
  return isWrittenMap(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** Settings as plain data that reads back the same, with no variable resolved. Reports every secret that is spelt out. */
export function writtenOf(tree: Tree, shapes: readonly Shape[], path: Path, report: Report): Written {
  const forms = shapes.flatMap(formsOf);
  if (tree.kind === "list") {
    return tree.items.map((item, index) => writtenOf(item, forms, [...path, index], report));
  }
  if (tree.kind === "map") {
    const maps = forms.filter((form) => form.type === "object");
    const members = [...tree.members].map(([name, member]): [string, Written] => {
      const properties = maps.flatMap((form) => propertyOf(form, name) ?? []);
      return [name, writtenOf(member, properties, [...path, name], report)];
    });
    return Object.fromEntries(members);
  }
  const written = scalarOf(tree, forms);
  if (written !== null && forms.some((form) => form.secret) && holdsSecret(path.at(-1), String(written))) {
    report(path, `The catalog stores no secrets. Put this one in a variable, and write \${NAME} here with no default.`);
  }
  return written;
}

/** One value may stand for a list of one, so a list's items count as forms too. */
function formsOf(shape: Shape): Shape[] {
  return alternativesOf(shape).flatMap((form) => (form.type === "array" ? formsOf(form.items ?? {}) : [form]));
}

function scalarOf({ value, spelling }: Scalar, forms: readonly Shape[]): Written {
  if (value === null || typeof value === "string") {
    return value;
  }
  const takes = (...types: unknown[]): boolean => forms.some((form) => types.includes(form.type));
  if (typeof value === "boolean" && takes("boolean", undefined)) {
    return value;
  }
  const isExact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isExact && takes("number", "integer", undefined) ? value : (spelling ?? String(value));
}

function holdsSecret(setting: unknown, text: string): boolean {
  const literal = text.replace(REFERENCE, "$1");
  return SECRET_PARTS.get(setting)?.test(literal) ?? literal !== "";
}
