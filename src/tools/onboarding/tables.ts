import { groupBy } from "../../values/collections.js";
import { type Entry, type Layer, qualified, type Source, type TableName } from "./model.js";

/** The tables that a file's flows make, and the names by which commands know them. */
export class Tables {
  private readonly byTable = new Map<string, Layer[]>();
  private readonly readers: ReadonlyMap<Layer | undefined, Source[]>;

  constructor(entries: readonly Entry[]) {
    const layers = entries.flatMap(({ bronze, silver }) => [bronze ?? [], silver ?? []].flat());
    for (const layer of layers) {
      const namesakes = this.namesakesOf(layer.name);
      const first = namesakes.find(({ name }) => same(qualified(name), qualified(layer.name)));
      if (first !== undefined && layer.name.table !== "") {
        const message = `Flow ${first.block.scope.flowId} makes ${qualified(layer.name)} too. Rename one, or make one an append flow of the other.`;
        layer.block.note("fault", `${layer.kind}_table`, message);
      }
      this.byTable.set(layer.name.table.toLowerCase(), [...namesakes, layer]);
    }
    const sources = layers.flatMap((layer) => layer.sources);
    this.readers = groupBy(sources, ({ reads }) => reads && this.find(reads.name));
  }

  /** Either name may leave out its catalog, or have it in front of the database. */
  find(name: TableName): Layer | undefined {
    const wanted = `.${qualified(name).toLowerCase()}`;
    const own = (layer: Layer): string => `.${qualified(layer.name).toLowerCase()}`;
    const namesakes = this.namesakesOf(name);
    return (
      namesakes.find((layer) => own(layer) === wanted) ??
      namesakes.find((layer) => own(layer).endsWith(wanted) || wanted.endsWith(own(layer)))
    );
  }

  readerCount(layer: Layer): number {
    return this.readers.get(layer)?.length ?? 0;
  }

  /** The table's name, with its database in front where two tables of the layer share it. */
  nameOf(layer: Layer): string {
    const rivals = this.namesakesOf(layer.name).filter((other) => other !== layer && other.kind === layer.kind);
    const needsCatalog = rivals.some(({ name }) => same(name.database, layer.name.database));
    const name = { ...layer.name, catalog: needsCatalog ? layer.name.catalog : undefined };
    return asFlowName(rivals.length === 0 ? name.table : qualified(name));
  }

  /** The flow of a bronze table that is not merged with its silver one. It must not take a name that is a table's. */
  flowOf(layer: Layer): string {
    let name = this.nameOf(layer);
    const isTaken = (other: Layer): boolean => other !== layer && same(this.nameOf(other), name);
    if (layer.kind === "bronze" && (layer.changes !== undefined || this.namesakesOf(layer.name).some(isTaken))) {
      do {
        name += "_bronze";
      } while (this.byTable.has(name.toLowerCase()));
    }
    return name;
  }

  private namesakesOf({ table }: TableName): Layer[] {
    return this.byTable.get(table.toLowerCase()) ?? [];
  }
}

export function asFlowName(text: string): string {
  return text.replaceAll(/[^\w-]/g, "_");
}

function same(left: string | undefined, right: string | undefined): boolean {
  return left?.toLowerCase() === right?.toLowerCase();
}
