// The ranks' rows as columns of a few bytes a rank, since 75,000 of them have to fit a page. It runs in the browser too.
import { entry } from '../../base/numbers.ts';
import { type Share, shares } from '../../model/time-shares.ts';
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

/** A row is one literal. Filled key by key, 75,000 of them take a second to make and another to read. */
export function unpackRanks(packed: PackedRanks, decode: (column: string) => ArrayBuffer): PageRank[] {
  const bytesOf = (column: string | undefined, size: number): ArrayBuffer =>
    column ? decode(column) : new ArrayBuffer(size * packed.count);
  const [placement, rank, node, wall, hidden, caused, critical] = (['placement', ...figures] as const).map(
    (key) => new Float32Array(bytesOf(packed.figures[key], 4)),
  );
  const columns = shares.map((share) => [share, new Uint16Array(bytesOf(packed.shares[share], 2))]);
  const parts: Record<Share, Uint16Array> = Object.fromEntries(columns);
  return Array.from({ length: packed.count }, (_, at) => {
    const { cpus, gpus, complete } = packed.placements[placement[at]];
    const partNs = wall[at] / partsOfWhole;
    return {
      cpus,
      gpus,
      complete,
      rank: rank[at],
      node: node[at],
      wall_ns: wall[at],
      hidden_ns: hidden[at],
      caused_wait_ns: caused[at],
      critical_path_ns: critical[at],
      compute: partNs * parts.compute[at],
      overlapped: partNs * parts.overlapped[at],
      waiting: partNs * parts.waiting[at],
      latency: partNs * parts.latency[at],
      transfer: partNs * parts.transfer[at],
      communication: partNs * parts.communication[at],
      io: partNs * parts.io[at],
      starved: partNs * parts.starved[at],
      blocked: partNs * parts.blocked[at],
      collecting: partNs * parts.collecting[at],
      copies: partNs * parts.copies[at],
      idle: partNs * parts.idle[at],
      setup: partNs * parts.setup[at],
      unrecorded: partNs * parts.unrecorded[at],
    };
  });
}
