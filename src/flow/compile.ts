import type { Logger } from "../logger.js";
import { plainKey } from "../sources/flow-key.js";
import { openSource } from "../sources/open.js";
import { replacesColumns } from "../sources/settings.js";
import type { Source } from "../sources/source.js";
import { showsTrace } from "./columns/column-set.js";
import { compileLayout, type Layout } from "./columns/layout.js";
import { doubtsAbout } from "./protect/checks.js";
import { ProtectedSource, sparingProtected } from "./protect/protected-source.js";
import { Classifier } from "./records/classifier.js";
import { Collisions } from "./records/collisions.js";
import { contentTest } from "./records/content.js";
import { EntryMaker } from "./records/entries.js";
import { columnsExpected } from "./records/named-columns.js";
import { isKeyedByRow } from "./records/row-key.js";
import { renamedKey, selectedKey } from "./records/selected-key.js";
import { Shapes } from "./records/shapes.js";
import { type Shaper, SourceShaper } from "./records/source-shaper.js";
import { TableView, type ViewContext } from "./records/table-view.js";
import { type Naming, Renames, underFirstNames } from "./renames.js";
import type { Flow, Topology } from "./topology/plan.js";

/** A flow's settings, turned into functions once for all of an instance's tasks. */
export interface CompiledFlow {
  /** Its settings call renamed columns by their first names. */
  readonly flow: Flow;
  readonly renames: Renames;
  readonly sources: readonly Source[];
  /** By source. Every decoded row must pass here once, since this is also where it is protected. */
  readonly shapers: readonly (Shaper | undefined)[];
  readonly hasPlaceholders: boolean;
  readonly shapes: Shapes;
  readonly classifier: Classifier;
  readonly entries: EntryMaker;
  /** One per silver table. */
  readonly views: readonly TableView[];
  readonly viewContext: ViewContext;
  readonly layouts: { readonly bronze: Layout; readonly quarantine: Layout; readonly silver: readonly Layout[] };
  warnOnce(message: string): void;
}

const MAX_DISTINCT_WARNINGS = 1000;

export async function compileFlow(topology: Topology, planned: Flow, logger: Logger): Promise<CompiledFlow> {
  const renames = new Renames(planned.renames);
  const flow = underFirstNames(planned, renames);
  const { baseDir } = topology;
  const warnOnce = warningOnce(flow, logger);
  const collisions = new Collisions(flow, warnOnce);
  const isContent = contentTest(flow, collisions.rename);
  const shapes = new Shapes(isContent);
  const viewContext: ViewContext = { baseDir, collisions, renames, isContent, warnOnce };
  const views = await Promise.all(flow.silver.map((table) => TableView.compile(table, viewContext)));

  const sources = (await openSources(topology, planned, logger)).map((source, index) => {
    const rules = flow.protection?.sources[index];
    return rules === undefined ? source : { ...source, decoder: sparingProtected(source.decoder, rules.stored) };
  });
  const shapers = flow.sources.map((settings, index) => {
    const [rules, shaper] = [flow.protection?.sources[index], SourceShaper.of(settings, flow, renames)];
    return rules === undefined ? shaper : new ProtectedSource(rules, shaper);
  });
  for (const doubt of doubtsAbout(flow, topology.flows)) {
    warnOnce(doubt);
  }
  const readsBronze = flow.sources.some((source) => source.flow?.endsWith(".bronze"));

  return {
    flow,
    renames,
    sources,
    shapers,
    hasPlaceholders: readsBronze || sources.some((source) => source.hasPlaceholders),
    shapes,
    classifier: new Classifier(flow, shapes, collisions, renames),
    entries: new EntryMaker(flow, collisions.rename, renames),
    views,
    viewContext,
    layouts: compileLayouts(flow, views, viewContext),
    warnOnce,
  };
}

function warningOnce(flow: Flow, logger: Logger): (message: string) => void {
  const warned = new Set<string>();
  return (message) => {
    if (!warned.has(message) && warned.size < MAX_DISTINCT_WARNINGS) {
      warned.add(message);
      logger.warn({ flow: flow.name }, `${flow.name}: ${message}`);
    }
  };
}

function compileLayouts(
  flow: Flow,
  views: readonly TableView[],
  { renames, isContent }: ViewContext,
): CompiledFlow["layouts"] {
  const layoutContext = {
    sources: flow.sources,
    asCalledIn: (names: readonly string[]): Naming => renames.asCalledIn(names),
    contentColumns: (names: string[]): string[] => names.filter(isContent),
  };
  const silverLayouts = flow.silver.map(({ strategy }, index) => {
    const trackedColumns = (names: string[]): string[] => names.filter((name) => views[index]?.isTracked(name));
    return compileLayout(flow.columns, "silver", { ...layoutContext, strategy, trackedColumns });
  });
  return {
    bronze: compileLayout(flow.columns, "bronze", layoutContext),
    quarantine: compileLayout(flow.columns, "quarantine", layoutContext),
    silver: silverLayouts,
  };
}

export function openSources({ baseDir, storage, kafka }: Topology, flow: Flow, logger: Logger): Promise<Source[]> {
  const renames = new Renames(flow.renames);
  const { namesOf } = renames;
  const expectedColumns = columnsExpected(flow);
  const { key, decoding } = flow;
  const context = {
    baseDir,
    storage,
    key,
    decoding,
    expectedColumns,
    namesOf,
    schemaRegistry: kafka.schema_registry,
    logger,
  };
  const opening = flow.sources.map((settings) => {
    const { select, kafka_columns } = settings;
    const isSelected = select !== undefined && kafka_columns !== true && key !== undefined && key.length > 0;
    const isRenamed = !replacesColumns(settings) && key?.some((name) => namesOf(name).length > 1);
    const unselectedKey = key && isRenamed ? plainKey(key) : undefined;
    const flowKey = isSelected ? selectedKey(select, key) : unselectedKey;
    return openSource(settings, {
      ...context,
      selectedKey: flowKey && renamedKey(flowKey, renames),
      isKeyedByRow: isKeyedByRow(flow),
      isTraced: showsTrace(flow.columns),
      remoteTopic: settings.remoteTopic,
      sample: settings.sample,
    });
  });
  return Promise.all(opening);
}
