import type { Row } from "cupel";

/** Replaces an order's lines with the number of items in them. */
export default function countItems({ id, status, lines }: Row): Row {
  const quantities = ((lines ?? []) as Row[]).map((line) => Number(line.quantity));
  return { id: id ?? null, status: status ?? null, items: quantities.reduce((sum, quantity) => sum + quantity, 0) };
}
