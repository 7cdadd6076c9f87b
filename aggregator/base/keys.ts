// Keys of two texts. Every rank needs the same few, and finding one again is far cheaper than making and hashing it.
const mostKept = 1 << 14;
const keys = new Map<string | number, Map<string, string>>();
let kept = 0;

/** The two, joined with a NUL. */
export function joinedKey(first: string | number, second: string): string {
  let key = keys.get(first)?.get(second);
  if (key !== undefined) return key;
  if (++kept % mostKept === 0) keys.clear();
  key = `${first}\0${second}`;
  keys.set(first, (keys.get(first) ?? new Map()).set(second, key));
  return key;
}
