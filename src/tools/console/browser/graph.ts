import type { GraphEdge, GraphNode } from "../api.js";
import { type Child, element, svgElement, userText } from "./dom.js";

const NODE_WIDTH_PX = 196;
const COLUMN_PX = 244;
const ROW_GAP_PX = 16;

/** A wide graph is squeezed to this share of its width before it scrolls. */
const NARROWEST = 0.7;

export interface Box extends GraphNode {
  readonly href?: string | undefined;
  readonly detail?: Child;
  readonly isChosen?: boolean;
}

interface Spot {
  readonly column: number;
  readonly row: number;
}

/** Draws boxes from left to right. They are ordinary links, in the order of the data's way. */
export function graph(label: string, boxes: readonly Box[], edges: readonly GraphEdge[]): HTMLElement {
  const heightPx = boxes.some(({ detail }) => detail !== undefined) ? 76 : 58;
  const spots = layOut(boxes, edges);
  const cornerOf = (id: string): [left: number, top: number] => {
    const { column = 0, row = 0 } = spots.get(id) ?? {};
    return [column * COLUMN_PX, row * (heightPx + ROW_GAP_PX)];
  };
  const corners = boxes.map(({ id }) => cornerOf(id));
  const width = Math.max(0, ...corners.map(([left]) => left)) + NODE_WIDTH_PX;
  const height = Math.max(0, ...corners.map(([, top]) => top)) + heightPx;
  const share = (px: number): string => `${(100 * px) / width}%`;

  const lines = svgElement("svg", {
    viewBox: `0 0 ${width} ${height}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  for (const { from, to } of edges) {
    const [[fromLeft, fromTop], [endX, toTop]] = [cornerOf(from), cornerOf(to)];
    const [startY, endY] = [fromTop + heightPx / 2, toTop + heightPx / 2];
    const bendX = endX - (COLUMN_PX - NODE_WIDTH_PX);
    const curve = `C${bendX + 28} ${startY} ${bendX + 12} ${endY} ${endX - 7} ${endY}`;
    lines.append(
      svgElement("path", { class: "edge", d: `M${fromLeft + NODE_WIDTH_PX} ${startY}H${bendX}${curve}` }),
      svgElement("path", { class: "arrow", d: `M${endX} ${endY}l-8 -4v8z` }),
    );
  }
  const nodes = boxes.map((box) => {
    const [left, top] = cornerOf(box.id);
    const node = nodeOf(box);
    const size = { width: share(NODE_WIDTH_PX), height: `${heightPx}px` };
    Object.assign(node.style, { left: share(left), top: `${top}px`, ...size });
    return node;
  });
  const area = element("div", "graph", lines, nodes);
  Object.assign(area.style, { maxWidth: `${width}px`, minWidth: `${width * NARROWEST}px`, height: `${height}px` });
  return element("section", { id: "graph", class: "card canvas scroll", "aria-label": label }, area);
}

function nodeOf({ kind, title, caption, href, detail, isChosen }: Box): HTMLElement {
  return element(
    href === undefined ? "div" : "a",
    { class: "node", href, title: `${caption}: ${title}`, "data-kind": kind, "aria-current": isChosen },
    element("span", "caption", userText(caption)),
    element("strong", {}, userText(title)),
    detail !== undefined && element("span", "muted", detail),
  );
}

/** A box stands right of all that feed it, and as level with the first of them as there is room. */
function layOut(boxes: readonly Box[], edges: readonly GraphEdge[]): Map<string, Spot> {
  const feeders = new Map<string, string[]>(boxes.map(({ id }) => [id, []]));
  for (const { from, to } of edges) {
    feeders.get(to)?.push(from);
  }
  const spots = new Map<string, Spot>();
  const freeRows: number[] = [];
  const place = (id: string): Spot => {
    const known = spots.get(id);
    if (known !== undefined) {
      return known;
    }
    // A step may read its own table, and this ends the circle.
    spots.set(id, { column: -1, row: 0 });
    const before = (feeders.get(id) ?? []).map(place);
    const column = Math.max(-1, ...before.map((spot) => spot.column)) + 1;
    // A new source begins below all that is drawn, so that unrelated flows do not cross.
    const row = before[0] === undefined ? Math.max(0, ...freeRows) : Math.max(before[0].row, freeRows[column] ?? 0);
    freeRows[column] = row + 1;
    spots.set(id, { column, row });
    return { column, row };
  };
  for (const { id } of boxes) {
    place(id);
  }
  return spots;
}
