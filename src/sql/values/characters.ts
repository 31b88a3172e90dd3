const SURROGATE = /[\ud800-\udfff]/;

// SQL counts code points, where JavaScript counts UTF-16 units. For most text the two agree.

export function characterCount(text: string): number {
  return SURROGATE.test(text) ? [...text].length : text.length;
}

export function sliceCharacters(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? [...text].slice(start, end).join("") : text.slice(start, end);
}
