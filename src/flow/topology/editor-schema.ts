import { topologySettings } from "./settings.js";
import { alternativesOf, type Shape, shapeOf } from "./shape.js";

type JsonSchema = Record<string, unknown>;

const VARIABLE: JsonSchema = { type: "string", pattern: "\\$\\{" };

/** The JSON Schema of a topology file as it is written: with variables, single values for lists, and environments. */
export function editorSchema(): string {
  const shape = shapeOf(topologySettings);
  const whole = new Writer("settings");
  const overrides = new Writer("overrides");
  const root = whole.object(shape, "topology");
  const environments = {
    type: "object",
    description: "Overrides by environment, chosen with `--env`.",
    additionalProperties: overrides.object(shape, "topology"),
  };
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Cupel topology",
    ...root,
    properties: { ...(root.properties as object), environments, $schema: { type: "string" } },
    patternProperties: { "^x-": { description: "Ignored: a home for YAML anchors." } },
    definitions: Object.fromEntries([...whole.definitions, ...overrides.definitions]),
  };
  return `${JSON.stringify(schema, null, 1)}\n`;
}

/** Overrides may leave out what is required, and may remove a setting with null. */
class Writer {
  readonly definitions = new Map<string, JsonSchema>();
  private readonly names = new Map<string, string>();

  constructor(private readonly kind: "settings" | "overrides") {}

  object({ properties = {}, additionalProperties: others, required }: Shape, name: string): JsonSchema {
    const members = Object.entries(properties).map(([member, shape]) => [member, this.setting(shape, member)]);
    return {
      type: "object",
      properties: Object.fromEntries(members),
      required: this.kind === "settings" ? required : undefined,
      additionalProperties: typeof others === "object" ? this.setting(others, `${name}-entry`) : others,
    };
  }

  private setting(shape: Shape, name: string): JsonSchema {
    const forms = [...this.forms(shape, name), ...(this.kind === "overrides" ? [{ type: "null" }] : [])];
    const distinct = [...new Map(forms.map((form) => [JSON.stringify(form), form])).values()];
    const annotations = { description: shape.description, default: shape.default };
    return distinct.length === 1 && !("$ref" in (distinct[0] ?? {}))
      ? { ...annotations, ...distinct[0] }
      : { ...annotations, anyOf: distinct };
  }

  private forms(shape: Shape, name: string): JsonSchema[] {
    return alternativesOf(shape).flatMap((form): JsonSchema[] => {
      const { type, minimum, maximum } = form;
      if (type === "array") {
        const items = this.forms(form.items ?? {}, name);
        return [{ type, items: items.length === 1 ? items[0] : { anyOf: items } }, ...items];
      }
      if (type === "object") {
        return [{ $ref: `#/definitions/${this.define(form, name)}` }];
      }
      const scalar = { type, enum: form.enum, const: form.const, minimum, maximum };
      return type === "string" && form.enum === undefined && form.const === undefined ? [scalar] : [scalar, VARIABLE];
    });
  }

  private define(shape: Shape, name: string): string {
    const definition = this.object(shape, name);
    const identity = JSON.stringify(definition);
    const plain = `${name}-${this.kind}`;
    const chosen = this.names.get(identity) ?? (this.definitions.has(plain) ? `${plain}-${this.names.size}` : plain);
    this.names.set(identity, chosen);
    this.definitions.set(chosen, definition);
    return chosen;
  }
}
