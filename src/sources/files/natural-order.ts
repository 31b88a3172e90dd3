const RUNS = /\d+|\D+/g;

/** Compares names as people do, `2` before `10`, and alike in every locale. */
export function compareNaturally(left: string, right: string): number {
  const leftRuns = left.match(RUNS) ?? [];
  const rightRuns = right.match(RUNS) ?? [];
  for (const [index, leftRun] of leftRuns.entries()) {
    const order = compareRuns(leftRun, rightRuns[index] ?? "");
    if (order !== 0) {
      return order;
    }
  }
  return leftRuns.length - rightRuns.length || compare(left, right);
}

function compareRuns(left: string, right: string): number {
  return /^\d/.test(left) && /^\d/.test(right) ? compare(BigInt(left), BigInt(right)) : compare(left, right);
}

function compare<Part extends string | bigint>(left: Part, right: Part): number {
  return Number(left > right) - Number(left < right);
}
