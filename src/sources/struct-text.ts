const STRUCT = /^Struct\{([^=]+=.*)\}$/s;
const BEFORE_MEMBER = /,(?=[^,=]+=)/;

/**
 * The members of `Struct{id=1,region=west}`, as Kafka Connect's StringConverter writes a key. Undefined for other text.
 * Nothing in it is quoted, so `isColumn` tells a further member from a value that holds a comma and an equals sign.
 */
export function structMembers(text: string, isColumn: (name: string) => boolean): [string, string][] | undefined {
  const parts = STRUCT.exec(text)?.[1]?.split(BEFORE_MEMBER);
  if (parts === undefined) {
    return undefined;
  }
  const members: [string, string][] = [];
  for (const part of parts) {
    const name = part.slice(0, part.indexOf("="));
    const previous = members.at(-1);
    if (previous === undefined || isColumn(name)) {
      members.push([name, part.slice(name.length + 1)]);
    } else {
      previous[1] += `,${part}`;
    }
  }
  return members;
}
