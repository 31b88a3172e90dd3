/** A name without what people vary: letter case, spaces, underscores, hyphens and the form of accents. */
export function foldedName(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]+/g, "");
}

/** The columns that a header names, spelt as the flow spells them where it knows them. */
export function columnsOf(header: readonly string[], knownColumns: readonly string[]): string[] {
  const cells = header.map((cell) => cell.trim().normalize("NFC"));
  cells.length = cells.findLastIndex((cell) => cell !== "") + 1;

  const unmatched = knownColumns.filter((name) => !cells.includes(name));
  const respelt = new Map<string, string>();
  for (const cell of cells.filter((each) => each !== "" && !knownColumns.includes(each))) {
    const index = unmatched.findIndex((name) => foldedName(name) === foldedName(cell));
    const [name] = index < 0 ? [] : unmatched.splice(index, 1);
    if (name !== undefined) {
      respelt.set(cell, name);
    }
  }
  const respell = respellingLike(
    respelt,
    cells.filter((cell) => knownColumns.includes(cell)),
  );
  const names = cells.map((cell) => respelt.get(cell) ?? (knownColumns.includes(cell) ? cell : respell(cell)));
  return distinct(names.map((name, index) => name || `_c${index}`));
}

/** For each column that neither the flow nor an earlier file spells this way, the earlier spelling if there is one. */
export function earlierSpellings(
  columns: readonly string[],
  knownColumns: readonly string[],
  earlierColumns: readonly string[],
): Map<string, string> {
  const [present, settled] = [new Set(columns), new Set([...knownColumns, ...earlierColumns])];
  const absent = earlierColumns.filter((name) => !present.has(name));
  // Reversed, so that of two old spellings the first wins.
  const byFolded = new Map(absent.toReversed().map((name) => [foldedName(name), name]));
  const spellings = new Map<string, string>();
  for (const name of columns.filter((each) => !settled.has(each))) {
    const earlier = byFolded.get(foldedName(name));
    if (earlier !== undefined) {
      spellings.set(name, earlier);
      byFolded.delete(foldedName(name));
    }
  }
  return spellings;
}

/**
 * A header that writes `id` as `ID` has surely done the same to the columns that the flow does not name. Left as they
 * are, they would be new columns, and every row would seem to have changed.
 */
function respellingLike(respelt: ReadonlyMap<string, string>, unchanged: readonly string[]): (cell: string) => string {
  const respellings: readonly ((cell: string) => string)[] = [
    (cell) => cell.toLowerCase(),
    (cell) => cell.toUpperCase(),
    (cell) => cell.toLowerCase().replace(/\s+/g, "_"),
    (cell) => cell.toUpperCase().replace(/\s+/g, "_"),
  ];
  const explains = (respell: (cell: string) => string): boolean =>
    [...respelt].every(([cell, name]) => respell(cell) === name) && unchanged.every((cell) => respell(cell) === cell);
  return (respelt.size > 0 ? respellings.find(explains) : undefined) ?? ((cell) => cell);
}

/** A name that repeats is numbered, as `phone` and `phone_2`. */
function distinct(names: readonly string[]): string[] {
  const taken = new Set(names);
  const counts = new Map<string, number>();
  return names.map((name) => {
    let count = (counts.get(name) ?? 0) + 1;
    while (count > 1 && taken.has(`${name}_${count}`)) {
      count++;
    }
    counts.set(name, count);
    const unique = count === 1 ? name : `${name}_${count}`;
    taken.add(unique);
    return unique;
  });
}
