export type Variables = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

/** Replaces `${NAME}` and `${NAME:-default}`, once: what a variable holds is not read again. `$${NAME}` is literal. */
export function substitute(text: string, variables: Variables, onUnset: (name: string) => void): string {
  return text.replace(REFERENCE, (reference: string, escaped: string, name: string, fallback?: string): string => {
    if (escaped !== "") {
      return reference.slice(1);
    }
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    if (value === undefined && fallback === undefined) {
      onUnset(name);
      return reference;
    }
    return value || (fallback ?? "");
  });
}

/** How to write text so that no variable is read in it. */
export function literal(text: string): string {
  return text.replaceAll("${", () => "$${");
}
