import { type Cell, cellText, NULL_CELL } from "../../engine/tables/cells.js";
import type { Printer } from "./printer.js";
import { terminalText } from "./terminal-text.js";

/** Longer values are shown whole, and push the rest of their line aside. */
const MAX_PADDED_WIDTH = 60;
const ASCII = /^[ -~]*$/;
const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uFF01-\uFF60]/gu;
const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;

/** Columns as wide as their values so far, so that a table of any length streams. */
export function alignedPrinter(columns: readonly string[]): Printer {
  const names = columns.map(terminalText);
  const widths = names.map(displayWidth);
  let hasHeading = false;

  const line = (texts: readonly string[]): string => {
    const padded = texts.map(
      (text, index) => text + " ".repeat(Math.max(0, (widths[index] ?? 0) - displayWidth(text))),
    );
    return `${padded.join("  ").trimEnd()}\n`;
  };
  return (chunk) => {
    const texts = chunk.map((cells) => cells.map(shown));
    for (const row of texts) {
      for (const [index, text] of row.entries()) {
        widths[index] = Math.max(widths[index] ?? 0, Math.min(displayWidth(text), MAX_PADDED_WIDTH));
      }
    }
    const heading = hasHeading ? "" : line(names) + line(widths.map((width) => "-".repeat(width)));
    hasHeading = true;
    return heading + texts.map(line).join("");
  };
}

function shown(cell: Cell): string {
  return cell === NULL_CELL ? "NULL" : terminalText(cellText(cell));
}

function displayWidth(text: string): number {
  return ASCII.test(text) ? text.length : [...text.replace(NO_WIDTH, "").replace(DOUBLE_WIDTH, "xx")].length;
}
