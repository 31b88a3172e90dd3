import { z } from "zod";
import { getOrCreate } from "../../values/collections.js";

/** The part of JSON Schema that the declarations produce. Reading and documenting settings both walk it. */
export interface Shape {
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly anyOf?: readonly Shape[];
  readonly oneOf?: readonly Shape[];
  readonly items?: Shape;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: Shape | boolean;
  readonly minimum?: number;
  readonly maximum?: number;
  /** The value is never printed. */
  readonly secret?: boolean;
  /** The value is a file's path, relative to the topology. */
  readonly path?: boolean;
}

const shapes = new WeakMap<z.ZodType, Shape>();

export function shapeOf(declaration: z.ZodType): Shape {
  const options = { io: "input", unrepresentable: "any", target: "draft-7" } as const;
  return getOrCreate(shapes, declaration, () => z.toJSONSchema(declaration, options) as Shape);
}

/** The forms that a setting can take, each of one type. */
export function alternativesOf(shape: Shape): Shape[] {
  const branches = shape.anyOf ?? shape.oneOf;
  if (branches !== undefined) {
    return branches.flatMap(alternativesOf).map((branch) => ({ path: shape.path, secret: shape.secret, ...branch }));
  }
  return Array.isArray(shape.type) ? shape.type.map((type: string) => ({ ...shape, type })) : [shape];
}

export function propertyOf(shape: Shape, name: string): Shape | undefined {
  if (shape.properties !== undefined && Object.hasOwn(shape.properties, name)) {
    return shape.properties[name];
  }
  const { additionalProperties = true } = shape;
  if (typeof additionalProperties === "object") {
    return additionalProperties;
  }
  return additionalProperties ? {} : undefined;
}
