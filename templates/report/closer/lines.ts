// The timeline's lines, top to bottom: for each rank its row of the heat map, and then the rows of its tracks.
import { partitionPoint } from '../../../aggregator/base/lists.ts';
import { SliceField, type TimelineRank } from '../../../aggregator/write/html/closer/data.ts';
import type { Job } from '../job.ts';

export interface Line {
  rank: number;
  /** Null for the rank's row of the heat map, whose slices are the bins. */
  track: string | null;
  depth: number;
  isOptional: boolean;
  /** It tells nothing about shorter times. */
  grainNs: number;
  startsNs: number[];
  endsNs: number[];
  /** As `SliceField` describes it. */
  numbers: number[];
}

export function linesOf({ rank, tracks }: TimelineRank, { bins, binNs }: Job['heatMap']): Line[] {
  const edges = (first: number): number[] => Array.from({ length: bins }, (_, bin) => (first + bin) * binNs);
  const head = {
    rank,
    track: null,
    depth: 0,
    isOptional: false,
    grainNs: binNs,
    startsNs: edges(0),
    endsNs: edges(1),
    numbers: [],
  };
  const rows = tracks.flatMap(({ name, isOptional, grainNs, rows: all }) =>
    all.map((numbers, depth): Line => {
      const [startsNs, endsNs]: number[][] = [[], []];
      for (let at = 0, ns = 0; at < numbers.length; at += SliceField.count) {
        ns += numbers[at + SliceField.gap];
        startsNs.push(ns);
        ns += numbers[at + SliceField.length];
        endsNs.push(ns);
      }
      return { rank, track: name, depth, isOptional, grainNs, startsNs, endsNs, numbers };
    }),
  );
  return [head, ...rows];
}

export const fieldOf = ({ numbers }: Line, slice: number, field: number): number =>
  numbers[slice * SliceField.count + field];

/** The first slice that has not ended before `ns`. */
export const sliceFrom = ({ endsNs }: Line, ns: number): number => partitionPoint(endsNs, (endNs) => endNs < ns);

/** The nearest slice, or -1 if there is none within `reachNs`. */
export function sliceNear(line: Line, ns: number, reachNs: number): number {
  const next = sliceFrom(line, ns);
  const beforeNs = ns - (line.endsNs[next - 1] ?? Number.NEGATIVE_INFINITY);
  const afterNs = (line.startsNs[next] ?? Number.POSITIVE_INFINITY) - ns;
  if (Math.min(beforeNs, afterNs) > reachNs) return -1;
  return afterNs <= beforeNs ? next : next - 1;
}
