import { MAX_QUERY_STRUCT_FIELDS } from "../../limits.js";
import { CalendarDate } from "../../values/calendar-date.js";
import { getOrCreate } from "../../values/collections.js";
import { Decimal, magnitude } from "../../values/decimal.js";
import { Instant } from "../../values/instant.js";
import type { DataType } from "../../values/schema.js";
import { ANY, inferType } from "../../values/types.js";
import type { Row, Value } from "../../values/value.js";
import { isNumber } from "../../values/value.js";

type Kind = "boolean" | "number" | "text" | "date" | "timestamp" | "binary" | "array" | "object";

/** What the values of one column have in common, from which follows a type that holds them all. */
export class Profile {
  /** Undefined while all values are null. */
  kind: Kind | undefined;
  /** Of numbers, and of finite times in milliseconds and dates in days. */
  magnitude = 0;
  scale = 0;
  wholeDigits = 1;
  areAllDoubles = true;
  areAllFinite = true;
  hasNanos = false;
  /** Of an array's items, or of all the members of a map. */
  element: Profile | undefined;
  readonly members: Map<string, Profile> = new Map();

  /** `declared` guides the choice, and yields to values that it cannot hold. */
  constructor(readonly declared: DataType = ANY) {
    if (declared.kind === "array" || declared.kind === "map") {
      this.element = new Profile(declared.kind === "array" ? declared.element : declared.value);
    }
    for (const { name, type } of declared.kind === "struct" ? declared.fields : []) {
      this.members.set(name, new Profile(type));
    }
  }

  observe(value: Value): void {
    const type = inferType(value);
    if (type === undefined || this.kind === "text") {
      return;
    }
    const kind = kindOf(type);
    this.kind = (this.kind ?? kind) === kind ? kind : "text";
    if (isNumber(value)) {
      this.observeNumber(value);
    } else if (value instanceof Instant) {
      this.observeTime(value.epochMillis);
      this.hasNanos ||= value.nanosOfMilli % 1000 !== 0;
    } else if (value instanceof CalendarDate) {
      this.observeTime(value.epochDays);
    } else if (kind === "array" || (kind === "object" && this.declared.kind === "map")) {
      this.element ??= new Profile();
      for (const item of Object.values(value as Row | Value[])) {
        this.element.observe(item);
      }
    } else if (kind === "object") {
      this.observeMembers(value as Row);
    }
  }

  private observeNumber(value: number | bigint | Decimal): void {
    if (typeof value === "number" && !Number.isFinite(value)) {
      this.areAllFinite = false;
    } else if (Number.isSafeInteger(value)) {
      this.magnitude = Math.max(this.magnitude, Math.abs(value as number));
      this.wholeDigits = Math.max(this.wholeDigits, String(Math.abs(value as number)).length);
    } else {
      const { unscaled, scale } = Decimal.from(value);
      const size = magnitude(unscaled);
      // Rounding to a double must not push the largest 64-bit integers out of their range.
      this.magnitude = Math.max(this.magnitude, size < 2n ** 63n ? Math.min(Number(size), 2 ** 62) : 2 ** 63);
      this.scale = Math.max(this.scale, scale);
      this.wholeDigits = Math.max(this.wholeDigits, String(size).length - scale);
      this.areAllDoubles &&= typeof value === "number" || isShortestDouble(value);
    }
  }

  private observeTime(count: number): void {
    if (Number.isFinite(count)) {
      this.magnitude = Math.max(this.magnitude, Math.abs(count));
    }
  }

  private observeMembers(row: Row): void {
    for (const [name, item] of Object.entries(row)) {
      getOrCreate(this.members, name, () => new Profile()).observe(item);
    }
    if (this.members.size > MAX_QUERY_STRUCT_FIELDS) {
      this.kind = "text";
      this.members.clear();
    }
  }
}

function isShortestDouble(value: bigint | Decimal): boolean {
  const double = Number(value.toString());
  return Number.isFinite(double) && Decimal.from(double).compare(Decimal.from(value)) === 0;
}

/** Values of one kind can share a column. */
export function kindOf({ kind }: DataType): Kind {
  switch (kind) {
    case "any":
    case "string":
      return "text";
    case "map":
    case "struct":
      return "object";
    case "boolean":
    case "date":
    case "timestamp":
    case "binary":
    case "array":
      return kind;
    default:
      return "number";
  }
}
