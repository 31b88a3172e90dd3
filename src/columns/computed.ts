import type { DataType } from "../values/schema.js";
import type { Cell } from "./context.js";
import { columnError } from "./definition.js";
import type { SystemColumn } from "./model.js";

export function castCell(_cell: Cell, _type: DataType, column: SystemColumn): Cell {
  return expressionCell(column);
}

export function castConstant(_json: string, _type: DataType, column: SystemColumn): Cell {
  return expressionCell(column);
}

export function sourceColumnCell(column: SystemColumn): Cell {
  return expressionCell(column);
}

export function expressionCell(column: SystemColumn): Cell {
  throw columnError(column, "casts and expressions are not supported.");
}
