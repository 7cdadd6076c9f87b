// Short forms of a list's names that differ from each other. It runs in the browser too.
import { groupBy } from '../base/lists.ts';
import { addTo } from '../base/numbers.ts';
import { shortName } from './names.ts';

const mostTellingWords = 4;
const longestWord = 32;
const shortestStart = 16;

/** Where names would be shortened alike, each gets the words that set it apart; failing that, a number. */
export function shortNames(names: Iterable<string>, longest = 60): Map<string, string> {
  const shorts = new Map([...new Set(names)].map((name) => [name, cut(shortName(name, longest), longest)]));
  const alike = (): string[][] =>
    [...groupBy(shorts.keys(), (name) => shorts.get(name)).values()].filter(({ length }) => length > 1);
  const telling = new Map<string, string[]>();
  for (let round = 0; round < mostTellingWords && alike().length > 0; round++) {
    // The first word says what it is, by being rare in the whole list. A number alone would say nothing.
    const groups = alike();
    const chosen =
      round > 0 ? groups.flatMap((group) => rarestWords(group)) : rarestWords(groups.flat(), shorts.keys());
    for (const [name, word] of chosen) {
      telling.set(name, [...(telling.get(name) ?? []), word]);
      shorts.set(name, withWords(name, telling.get(name) as string[], longest));
    }
  }
  for (const group of alike())
    for (const [index, name] of group.entries()) shorts.set(name, `${shorts.get(name)} (${index + 1})`);
  return shorts;
}

const cut = (text: string, longest: number): string =>
  text.length > longest ? `${text.slice(0, longest - 10)}…${text.slice(-9)}` : text;

/** Without namespaces. Generated kernels have one endless word, with underscores between its parameters. */
const wordsOf = (name: string): string[] =>
  (name.replace(/\(anonymous namespace\)|\b\w+::/g, '').match(/\w+/g) ?? []).flatMap((word) =>
    word.length > 2 * longestWord ? word.split('_') : word,
  );

/** Of each name that has one: its first word that the fewest of the names have, or the fewest of `all`. */
function rarestWords(names: string[], all?: Iterable<string>): [name: string, word: string][] {
  const words = new Map(Array.from(all ?? names, (name) => [name, new Set(wordsOf(name))]));
  const counts = new Map<string, number>();
  for (const own of words.values()) for (const word of own) addTo(counts, word, 1);
  return names.flatMap((name) => {
    let [rarest, fewest] = ['', words.size];
    for (const word of words.get(name) ?? []) {
      const count = counts.get(word) as number;
      if (count < fewest && (!all || /[A-Za-z]{4}/.test(word))) [rarest, fewest] = [word, count];
    }
    return rarest ? [[name, rarest]] : [];
  });
}

function withWords(name: string, words: string[], longest: number): string {
  const [start] = shortName(name, longest)
    .replace(/\b\w+::/g, '')
    .split(/[<(]/);
  const end = words.map((word) => (word === start ? '' : `…${cut(word, longestWord)}`)).join('');
  return start.slice(0, Math.max(shortestStart, longest - end.length)) + end;
}
