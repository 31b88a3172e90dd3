import { isAlias, isMap, isScalar, isSeq, Lexer, LineCounter, parseDocument, type YAMLError, type YAMLMap } from "yaml";
import { MAX_NESTING_DEPTH, MAX_SETTINGS_VALUES } from "../../limits.js";
import { type FilePosition, type Problem, TopologyError } from "./problems.js";
import type { Tree } from "./tree.js";

const INVALID = "Not valid YAML or JSON.";
const COMMENT_ADVICE = 'A comment starts with "#".';

// These messages of the parser quote the text, which may be a secret, or speak to a programmer.
const OWN_MESSAGES: Readonly<Record<string, string>> = {
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Double it, or use single quotes.",
  TAG_RESOLVE_FAILED: 'Text that starts with "!" needs quotes.',
  BAD_SCALAR_START: "Text that starts with this character needs quotes.",
  MULTIPLE_DOCS: 'The file holds several documents. Remove the "---" between them.',
  RESOURCE_EXHAUSTION: `Settings nest over ${MAX_NESTING_DEPTH} deep.`,
  TAB_AS_INDENT: "YAML is indented with spaces, not tabs.",
};

// The parser only notices these some lines later, and in its own terms.
const SLIPS: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "Remove the Markdown fence around the text."],
  [/^[ \t]*\/[/*]/m, COMMENT_ADVICE],
  [/^ *(?:[\w-]+:)?[\u00a0\u2007\u202f\u3000]/m, "This line has a no-break or wide space. Type a plain one."],
];

/** Reads YAML, and so JSON. Throws `TopologyError`. */
export function parseYaml(text: string, file: string): Tree {
  refuseDeepBrackets(text, file);
  const lines = new LineCounter();
  const document = parseDocument(text, {
    lineCounter: lines,
    prettyErrors: false,
    intAsBigInt: true,
    uniqueKeys: false,
  });
  const positionAt = (offset: number): FilePosition => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const errors = [...document.errors, ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")];
  if (errors.length > 0) {
    const slips = SLIPS.flatMap(([pattern, advice]): Problem[] => {
      const offset = text.search(pattern);
      return offset === -1 ? [] : [{ path: [], message: `${INVALID} ${advice}`, position: positionAt(offset) }];
    });
    const sourceLines = text.split("\n");
    const firstOfLine = new Map<number, Problem>();
    const tabs = errors.filter(({ code }) => code === "TAB_AS_INDENT");
    for (const error of (tabs.length > 0 ? tabs : errors).toReversed()) {
      const position = positionAt(error.pos[0]);
      const message = syntaxMessage(error, sourceLines[position.line - 1] ?? "");
      firstOfLine.set(position.line, { path: [], message, position });
    }
    throw new TopologyError(slips.length > 0 ? slips : [...firstOfLine.values()]);
  }
  return new TreeBuilder(positionAt).document(document.contents);
}

/** The parser needs seconds for a megabyte of open brackets. */
function refuseDeepBrackets(text: string, file: string): void {
  let depth = 0;
  for (const token of new Lexer().lex(text)) {
    depth += Number(token === "[" || token === "{") - Number(token === "]" || token === "}");
    if (depth > MAX_NESTING_DEPTH) {
      throw new TopologyError([{ path: [], message: `${file}: Settings nest over ${MAX_NESTING_DEPTH} deep.` }]);
    }
  }
}

function syntaxMessage(error: YAMLError, line: string): string {
  const message = OWN_MESSAGES[error.code] ?? `${error.message.replace(/: .*/s, "")}.`;
  const hint = /(?:[[,]|: ) ?\$\{/.test(line) ? " Inside brackets or braces, a variable needs quotes." : "";
  return `${INVALID} ${message}${hint}`;
}

interface Built {
  readonly tree: Tree;
  /** With its aliases expanded. */
  readonly valueCount: number;
}

class TreeBuilder {
  private readonly anchors = new Map<string, Built>();
  private readonly problems: Problem[] = [];
  private valueCount = 0;

  constructor(private readonly positionAt: (offset: number) => FilePosition) {}

  document(contents: unknown): Tree {
    const tree = this.build(contents, 0);
    if (this.problems.length > 0) {
      throw new TopologyError(this.problems);
    }
    return tree;
  }

  private build(node: unknown, depth: number): Tree {
    const position = this.positionOf(node);
    if (depth > MAX_NESTING_DEPTH) {
      throw new TopologyError([{ path: [], message: `Settings nest over ${MAX_NESTING_DEPTH} deep.`, position }]);
    }
    if (isAlias(node)) {
      return this.expand(node.source, position);
    }
    const countBefore = this.valueCount++;
    const tree = this.convert(node, depth, position);
    const anchor = (node as { anchor?: string } | null)?.anchor;
    if (anchor !== undefined) {
      this.anchors.set(anchor, { tree, valueCount: this.valueCount - countBefore });
    }
    return tree;
  }

  private expand(anchor: string, position: FilePosition): Tree {
    const built = this.anchors.get(anchor);
    if (built === undefined) {
      const message = 'No anchor before this alias has its name. Text that starts with "*" needs quotes.';
      this.problems.push({ path: [], message, position });
      return { kind: "scalar", value: null, position };
    }
    this.valueCount += built.valueCount;
    if (this.valueCount > MAX_SETTINGS_VALUES) {
      const message = `The aliases expand to more than ${MAX_SETTINGS_VALUES} values. Use fewer.`;
      throw new TopologyError([{ path: [], message, position }]);
    }
    return built.tree;
  }

  private convert(node: unknown, depth: number, position: FilePosition): Tree {
    if (isMap(node)) {
      return { kind: "map", members: this.members(node, depth), position };
    }
    if (isSeq(node)) {
      return { kind: "list", items: node.items.map((item) => this.build(item, depth + 1)), position };
    }
    if (!isScalar(node)) {
      return { kind: "scalar", value: null, position };
    }
    const isSmall = typeof node.value === "bigint" && Number.isSafeInteger(Number(node.value));
    return { kind: "scalar", value: isSmall ? Number(node.value) : node.value, spelling: node.source, position };
  }

  private members(node: YAMLMap, depth: number): Map<string, Tree> {
    const own = new Map<string, Tree>();
    const merged = new Map<string, Tree>();
    for (const { key, value } of node.items) {
      const position = this.positionOf(key);
      const tree = this.build(value, depth + 1);
      const name = isScalar(key) ? (key.source ?? String(key.value)) : undefined;
      if (name === undefined) {
        this.problems.push({ path: [], message: "A name must be plain text.", position });
      } else if (/^\/[/*]/.test(name)) {
        this.problems.push({ path: [], message: `${INVALID} ${COMMENT_ADVICE}`, position });
      } else if (name === "<<") {
        this.merge(tree, merged, position);
      } else if (own.has(name)) {
        const message = `"${name}" is given twice, first on line ${own.get(name)?.position?.line}. Remove one.`;
        this.problems.push({ path: [], message, position });
      } else {
        own.set(name, { ...tree, position });
      }
    }
    return new Map([...merged, ...own]);
  }

  /** YAML's merge key, in which the first map to have a name wins. */
  private merge(tree: Tree, merged: Map<string, Tree>, position: FilePosition): void {
    for (const source of tree.kind === "list" ? tree.items.toReversed() : [tree]) {
      if (source.kind !== "map") {
        this.problems.push({ path: [], message: '"<<" takes a map or a list of maps.', position });
        return;
      }
      for (const [name, member] of source.members) {
        merged.set(name, member);
      }
    }
  }

  private positionOf(node: unknown): FilePosition {
    return this.positionAt((node as { range?: number[] } | null)?.range?.[0] ?? 0);
  }
}
