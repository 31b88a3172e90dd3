const SYMBOL = /^(?:[nµμumcdhkMGT]?(?:m|g|s|l|L|t|W|Wh|V|A|Ah|Hz|Pa|J|N|B|b|bit|bar|mol|cal|Ω)|K|[KMGT]i?B)$/;
const WORD = new RegExp(
  `^(?:${[
    "kg|km|cm|mm|ml|kwh|lb|oz|ft|in|inch|inches|yd|mi|gal|ha|psi|mph|kph|rpm|bpm|bps|ppm|ppb|mmhg|db|px|pc|ea|qty",
    "h|hr|d|yr|min|sec|second|minute|hour|day|week|month|year|deg|degree|deg ?[cf]|°[cf]?|celsius|fahrenheit|kelvin",
    "(?:kilo|centi|milli)?(?:gram|met(?:er|re)|lit(?:er|re))|tonne|ton|pound|mile|byte|piece|unit|count",
    "%|‰|percent|pct|euro|dollar|cent|thousand|million|k?\\p{Sc}[km]?",
  ].join("|")})s?$`,
  "iu",
);
const DATE_PATTERN = /^(?:(?:yyyy|yy|mm|dd|hh|ss)[-/.:T ]?){2,6}$|^(?:yyyy|utc|iso[ -]?8601)$/i;
const TYPE_NAME =
  /^(?:text|string|varchar|int|integer|bigint|number|numeric|decimal|float|double|date|datetime|timestamp|bool|boolean)$/i;
const NO_VALUE =
  /^(?:[-–—?.]*|#?n\/?a|nan|nil|null|none|blank|empty|missing|unknown|not \w+|no \w+|pending|tb[acd]|#.*)$/i;
const IN_BRACKETS = /^[([](.*)[)\]]$/;
const MAX_CHARACTERS = 30;

const CURRENCIES: ReadonlySet<string> = new Set(Intl.supportedValuesOf("currency"));

/** True for an empty cell, and for what people write in place of a value. */
export function isNoValue(cell: string): boolean {
  return NO_VALUE.test(IN_BRACKETS.exec(cell)?.[1] ?? cell);
}

/** True for a cell such as `kg`, `[m/s]`, `in EUR` or `yyyy-mm-dd`. */
export function isUnit(cell: string): boolean {
  if (cell.length > MAX_CHARACTERS || isNoValue(cell)) {
    return false;
  }
  const text = (IN_BRACKETS.exec(cell)?.[1] ?? cell).trim().replace(/^in /, "");
  const factors = text.split(/ ?[/·*] ?| per /).map((factor) => factor.replace(/(?:\^?-?[123]|[²³])$/, ""));
  return DATE_PATTERN.test(text) || isTypeName(text) || factors.every(isSimpleUnit);
}

/** A row of units often has the type of a column that has no unit. */
export function isTypeName(cell: string): boolean {
  return TYPE_NAME.test(IN_BRACKETS.exec(cell)?.[1] ?? cell);
}

function isSimpleUnit(text: string): boolean {
  return SYMBOL.test(text) || WORD.test(text) || CURRENCIES.has(text);
}
