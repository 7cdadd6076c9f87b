// The ranks' rows as columns of a few bytes a rank, since 75,000 of them have to fit a page. It runs in the browser too.
import { entry } from '../../base/numbers.ts';
import { meanShares, type Share, shares } from '../../model/time-shares.ts';
import type { PageRank } from './report-data.ts';

const figures = ['rank', 'node', 'wall_ns', 'hidden_ns', 'caused_wait_ns', 'critical_path_ns'] as const;
const partsOfWhole = 50_000;

type Placement = Pick<PageRank, 'cpus' | 'gpus' | 'complete'>;

/** Columns are in base64. One that is 0 throughout is left out. */
export interface PackedRanks {
  placements: Placement[];
  /** 32-bit floats. `placement` is an index of `placements`. */
  figures: Partial<Record<(typeof figures)[number] | 'placement', string>>;
  /** 16 bits, in parts of the rank's `wall_ns`. */
  shares: Partial<Record<Share, string>>;
  count: number;
}

export function packRanks(ranks: PageRank[], encode: (column: ArrayBuffer) => string): PackedRanks {
  const placements = new Map<string, number>();
  const placementOf = ({ cpus, gpus, complete }: PageRank): number =>
    entry(placements, JSON.stringify({ cpus, gpus, complete }), () => placements.size);
  const packed = (columns: [string, Float32Array<ArrayBuffer> | Uint16Array<ArrayBuffer>][]) =>
    Object.fromEntries(columns.flatMap(([key, all]) => (all.some(Boolean) ? [[key, encode(all.buffer)]] : [])));
  const partOf = (rank: PageRank, share: Share): number =>
    Math.round(partsOfWhole * Math.min(1, rank[share] / rank.wall_ns));
  return {
    figures: packed([
      ['placement', Float32Array.from(ranks, placementOf)],
      ...figures.map((key): [string, Float32Array<ArrayBuffer>] => [
        key,
        Float32Array.from(ranks, (rank) => rank[key]),
      ]),
    ]),
    shares: packed(shares.map((share) => [share, Uint16Array.from(ranks, (rank) => partOf(rank, share))])),
    placements: Array.from(placements.keys(), (key) => JSON.parse(key)),
    count: ranks.length,
  };
}

export function unpackRanks(packed: PackedRanks, decode: (column: string) => ArrayBuffer): PageRank[] {
  const column = (key: keyof PackedRanks['figures']) => new Float32Array(decode(packed.figures[key] ?? ''));
  const placement = column('placement');
  const blank = { ...meanShares([]), ...Object.fromEntries(figures.map((key) => [key, 0])), ...packed.placements[0] };
  const ranks = Array.from({ length: packed.count }, (_, at) =>
    Object.assign({ ...blank } as PageRank, packed.placements[placement[at] ?? 0]),
  );
  for (const key of figures) {
    const values = column(key);
    for (let at = 0; at < values.length; at++) ranks[at][key] = values[at];
  }
  for (const share of shares) {
    const parts = new Uint16Array(decode(packed.shares[share] ?? ''));
    for (let at = 0; at < parts.length; at++) ranks[at][share] = (ranks[at].wall_ns * parts[at]) / partsOfWhole;
  }
  return ranks;
}
