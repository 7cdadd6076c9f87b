// Seeded chance that is the same whenever it is asked, so that a rerun with a change meets the same noise.

/** From 0 up to 1. */
export function chance(...keys: number[]): number {
  let hash = 0x2545f491;
  for (const key of keys) {
    hash = Math.imul(hash ^ key, 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
    hash ^= hash >>> 16;
  }
  return (hash >>> 0) / 2 ** 32;
}

export function normal(...keys: number[]): number {
  return Math.sqrt(-2 * Math.log(1 - chance(...keys, 1))) * Math.cos(2 * Math.PI * chance(...keys, 2));
}

/** One draw after another. */
export class Dice {
  private draws = 0;

  constructor(
    private readonly seed: number,
    private readonly purpose: number,
  ) {}

  between(least: number, most: number): number {
    return least + (most - least) * chance(this.seed, this.purpose, this.draws++);
  }

  /** Each doubling is as likely as the next. */
  scale(least: number, most: number): number {
    return least * (most / least) ** this.between(0, 1);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.between(0, items.length))];
  }
}
