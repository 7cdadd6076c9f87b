// Every search box reads its text in the same way: as words that must all occur, and as a rank if it is one.

/** The rank in `7`, `rank 60000` or `60,000`. */
function rankAsked(text: string): number | null {
  const digits = /^(?:ranks?\s*)?(\d+|\d{1,3}(?:[,.'_\s]\d{3})+)$/i.exec(text.trim())?.[1];
  return digits ? Number(digits.replace(/\D/g, '')) : null;
}

export interface Searched<Item> {
  textOf(item: Item): string;
  holdsRank(item: Item, rank: number): boolean;
}

/** Those that hold the rank come first, then whole names. Beside a rank, `7` finds only that number, as in `node007`, and not `170`. */
export function found<Item>(items: Item[], text: string, { textOf, holdsRank }: Searched<Item>): Item[] {
  const words = text
    .toLowerCase()
    .split(/[\s…]+/)
    .filter(Boolean);
  if (words.length === 0) return items;
  const rank = rankAsked(text);
  const holders = new Set(rank === null ? [] : items.filter((item) => holdsRank(item, rank)));
  if (rank !== null && /^rank/i.test(words[0])) return [...holders];
  const number = new RegExp(`(?<!\\d)0*${rank}(?!\\d)`);
  const matches = (line: string): boolean =>
    holders.size > 0 ? number.test(line) : words.every((word) => line.includes(word));
  const others = items.filter((item) => !holders.has(item) && matches(textOf(item).toLowerCase()));
  const isNamed = (item: Item): boolean => ` ${textOf(item)} `.includes(` ${text.trim()} `);
  return [...new Set([...holders, ...others.filter(isNamed), ...others])];
}

export function Search({ label, onSearch }: { label: string; onSearch: (text: string) => void }) {
  const prompt = `Search ${label.toLowerCase()}`;
  return (
    <input
      type="search"
      placeholder={prompt}
      aria-label={prompt}
      onInput={(event) => onSearch(event.currentTarget.value)}
    />
  );
}
