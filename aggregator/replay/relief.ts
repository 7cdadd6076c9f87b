// From which pieces of a host's work a given time is taken. Samples place it only roughly, and a long piece is booked
// whole in the stretch of its middle, so what does not fit in a stretch goes to the nearest that have room.
import { entry, sum } from '../base/numbers.ts';
import { type Pieces, type Rule, times } from './pieces.ts';

/** By key. */
type Stretch = Map<number, Pieces>;

/** By stretch and key. What the pieces have beyond the `usualNs` of their key goes first. */
export function reliefRules(
  stretches: Stretch[],
  amountsNs: number[],
  usualNs?: Map<number, number>,
): Map<number, Rule>[] {
  const leftNs = [...amountsNs];
  const valuesOf = (value: (pieces: Pieces, key: number, at: number, place: number) => number): number[][] =>
    stretches.map((stretch, at) => Array.from(stretch, ([key, pieces], place) => value(pieces, key, at, place)));
  const excess = valuesOf(({ sumNs, count }, key) =>
    usualNs ? Math.max(0, sumNs - count * (usualNs.get(key) ?? 0)) : 0,
  );
  const cutNs = fill(excess, leftNs);
  const rest = valuesOf(({ sumNs }, _, at, place) => sumNs - cutNs[at][place]);
  const shrunkNs = fill(rest, leftNs);
  return stretches.map((stretch, at) => {
    const rules = new Map<number, Rule>();
    for (const [place, [key, pieces]] of [...stretch].entries()) {
      if (cutNs[at][place] + shrunkNs[at][place] === 0) continue;
      const factor = 1 - (shrunkNs[at][place] / rest[at][place] || 0);
      rules.set(key, cutNs[at][place] > 0 ? [factor, 0, factor * capOf(pieces, cutNs[at][place]), 0] : times(factor));
    }
    return rules;
  });
}

/** How much of each room is used. `leftNs` keeps what found none. */
function fill(rooms: number[][], leftNs: number[]): number[][] {
  const allNs = rooms.map(sum);
  const freeNs = [...allNs];
  let open = [...leftNs.keys()];
  for (let off = 0; off < rooms.length && open.length > 0 && freeNs.some((ns) => ns > 0); off++) {
    for (const from of open) {
      for (const at of [from - off, from + off]) {
        const ns = Math.min(leftNs[from], freeNs[at] ?? 0);
        if (ns === 0) continue;
        leftNs[from] -= ns;
        freeNs[at] -= ns;
      }
    }
    open = open.filter((from) => leftNs[from] > 0);
  }
  return rooms.map((room, at) => room.map((ns) => ns * (1 - freeNs[at] / allNs[at] || 0)));
}

/** A piece of each key, once `totalNs` is taken from the keys as their pieces' lengths vary. */
export function usualLengthsOf(stretches: Stretch[], totalNs: number): Map<number, number> {
  const pooled = new Map<number, Omit<Pieces, 'longestNs'>>();
  for (const [key, { sumNs, count, squares }] of stretches.flatMap((stretch) => [...stretch])) {
    const all = entry(pooled, key, () => ({ sumNs: 0, count: 0, squares: 0 }));
    all.sumNs += sumNs;
    all.count += count;
    all.squares += squares;
  }
  const varying = Array.from(pooled.values(), ({ sumNs, count, squares }) => Math.max(0, squares - sumNs ** 2 / count));
  const eachNs = totalNs / sum(varying);
  return new Map(
    Array.from(pooled, ([key, { sumNs, count }], at) => [
      key,
      Math.max(0, sumNs - (eachNs * varying[at] || 0)) / count,
    ]),
  );
}

/** The length at which the pieces lose `lessNs`, if they are of two lengths, as their sum and squares then tell. */
function capOf({ sumNs, count, longestNs, squares }: Pieces, lessNs: number): number {
  const shortNs = (sumNs * longestNs - squares) / (count * longestNs - sumNs);
  const long = (sumNs - count * shortNs) / (longestNs - shortNs);
  return Math.max((sumNs - lessNs) / count, long >= 0.5 ? longestNs - lessNs / long : 0);
}
