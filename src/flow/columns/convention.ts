import { closest } from "fastest-levenshtein";
import { UsageError } from "../../errors.js";
import { typeToDdl } from "../../values/ddl.js";
import type { ScopeName } from "./model.js";
import { PRESETS } from "./presets.js";
import { fitsLayer, isRole, LAYERS, type Layer, ROLE_NAMES, type Role } from "./roles.js";
import type { Scope } from "./scopes.js";
import type { ColumnDefinition, ColumnList, PresetName, ScopeSettings } from "./settings.js";

/** A column that has its name and role, and still lacks the defaults that depend on inner scopes. */
export interface DraftColumn extends ColumnDefinition {
  readonly name: string;
  readonly role: Role;
  readonly origin: string;
}

export type ListName = Layer | "shared";

/** What the scopes down to some point say together. */
export interface Convention extends Readonly<Record<ListName, readonly DraftColumn[]>> {
  readonly preset: PresetName;
  readonly prefix: string;
  readonly settings: ScopeSettings;
}

export const INHERITED = "*";

export function foldScopes(scopes: readonly Scope[]): Convention {
  return scopes.reduce(applyScope, presetConvention("sys"));
}

function presetConvention(preset: PresetName): Convention {
  const { prefix, columns } = PRESETS[preset];
  const listOf = (layer?: Layer): DraftColumn[] =>
    columns
      .filter(({ role, only }) => layer === undefined || (fitsLayer(role, layer) && (only ?? layer) === layer))
      .map(({ role, stem, type }) => ({
        name: prefix + stem,
        role,
        origin: `preset ${preset}`,
        ...(type === undefined ? {} : { type: typeToDdl(type) }),
      }));
  return { preset, prefix, settings: {}, shared: listOf(), bronze: listOf("bronze"), silver: listOf("silver") };
}

function applyScope(outer: Convention, scope: Scope): Convention {
  const { preset = outer.preset, shared } = scope.settings;
  const inherited = inherit(preset === outer.preset ? outer : presetConvention(preset), scope);
  const next = { ...inherited };
  if (shared !== undefined) {
    next.shared = expandList(shared, "shared", inherited, scope.name);
    for (const layer of LAYERS) {
      // `*` keeps each layer's own inherited columns, which differ from the shared ones.
      next[layer] = expandList(shared, layer, inherited, scope.name).filter(({ role }) => fitsLayer(role, layer));
    }
  }
  for (const layer of LAYERS) {
    const list = scope.settings[layer];
    if (list !== undefined) {
      const library = { ...next, shared: [...next.shared, ...inherited.shared] };
      next[layer] = expandList(list, layer, library, scope.name);
    }
  }
  return next;
}

function mergeSettings(outer: ScopeSettings, inner: ScopeSettings): ScopeSettings {
  const stated = Object.fromEntries(Object.entries(inner).filter(([, value]) => value !== undefined));
  return {
    ...outer,
    ...stated,
    names: { ...outer.names, ...inner.names },
    source_codes: { ...outer.source_codes, ...inner.source_codes },
  };
}

/** The outer columns under the scope's prefix and names. */
function inherit(outer: Convention, scope: Scope): Convention {
  const { prefix = outer.prefix } = scope.settings;
  const names = new Map(Object.entries(scope.settings.names ?? {}));
  const known = [...ROLE_NAMES, ...[...outer.shared, ...outer.bronze, ...outer.silver].map(({ name }) => name)];
  for (const name of names.keys()) {
    if (!known.includes(name)) {
      throw unknownColumn(name, known, `\`names\` of the ${scope.name} scope`);
    }
  }
  const renamed = (draft: DraftColumn): DraftColumn => {
    const prefixed = draft.name.startsWith(outer.prefix) ? prefix + draft.name.slice(outer.prefix.length) : draft.name;
    const name = names.get(draft.name) ?? names.get(draft.role) ?? prefixed;
    return name === draft.name ? draft : { ...draft, name, origin: `${draft.origin}, renamed in ${scope.name}` };
  };
  const { shared, bronze, silver } = outer;
  const settings = mergeSettings(outer.settings, scope.settings);
  return {
    preset: outer.preset,
    prefix,
    settings,
    shared: shared.map(renamed),
    bronze: bronze.map(renamed),
    silver: silver.map(renamed),
  };
}

/** A list's own entry takes the place of an inherited column with the same name. */
function expandList(list: ColumnList, listName: ListName, above: Convention, scope: ScopeName): DraftColumn[] {
  const own = new Map<string, DraftColumn>();
  const order: string[] = [];
  for (const entry of list) {
    if (entry === INHERITED) {
      order.push(...above[listName].map(({ name }) => name));
      continue;
    }
    const draft = typeof entry === "string" ? findColumn(above, listName, entry, scope) : define(entry, above, scope);
    if (own.has(draft.name)) {
      throw new UsageError(`The ${scope} scope lists the system column "${draft.name}" twice. Remove or rename one.`);
    }
    own.set(draft.name, draft);
    order.push(draft.name);
  }
  const inherited = (name: string): DraftColumn[] => above[listName].filter((draft) => draft.name === name);
  return [...new Set(order)].flatMap((name) => own.get(name) ?? inherited(name));
}

/** Looks for a name, then a role, in the list above and the shared list. A role that neither has is a new column. */
export function findColumn(above: Convention, listName: ListName, wanted: string, scope: ScopeName): DraftColumn {
  const candidates = [...above[listName], ...above.shared, ...above.bronze, ...above.silver];
  const found = candidates.find(({ name }) => name === wanted) ?? candidates.find(({ role }) => role === wanted);
  if (found !== undefined) {
    return found;
  }
  if (isRole(wanted)) {
    return define({ role: wanted }, above, scope);
  }
  throw unknownColumn(wanted, [...candidates.map(({ name }) => name), ...ROLE_NAMES], `the ${scope} scope`);
}

function define(definition: ColumnDefinition, above: Convention, scope: ScopeName): DraftColumn {
  const role = definition.role ?? impliedRole(definition);
  if (role === undefined) {
    const inherited = [...above.shared, ...above.bronze, ...above.silver].find(({ name }) => name === definition.name);
    if (inherited === undefined) {
      const subject = definition.name === undefined ? "A system column" : `The system column "${definition.name}"`;
      throw new UsageError(`${subject} in the ${scope} scope needs a \`role\`, an \`expression\` or a \`value\`.`);
    }
    return { ...inherited, ...definition, name: inherited.name, role: inherited.role, origin: scope };
  }
  const namesake = role === "expression" || role === "constant" ? undefined : above.shared.find((d) => d.role === role);
  const name = definition.name ?? namesake?.name ?? above.settings.names?.[role] ?? above.prefix + role;
  return { ...definition, name, role, origin: scope };
}

function impliedRole({ expression, value, source_column }: ColumnDefinition): Role | undefined {
  if (expression !== undefined) {
    return "expression";
  }
  if (value !== undefined) {
    return "constant";
  }
  return source_column === undefined ? undefined : "source_end";
}

function unknownColumn(name: string, known: readonly string[], place: string): UsageError {
  return new UsageError(`"${name}" in ${place} is no system column or role. Did you mean "${closest(name, known)}"?`);
}
