// The job's transfers, as a replay has summed them up: by call site and size, and between nodes also by time and node.
import { replayLimits, Track, TransferKey, Transfers } from '../../tables/replay.ts';
import { groupBy } from '../base/lists.ts';
import { entry, largest } from '../base/numbers.ts';
import { meanWeightIn, type Window } from '../model/thinning.ts';
import { judgedCells, type Span, spanOver, type WorkTable } from '../model/work-table.ts';
import type { TimeSplit } from '../profile/time-use.ts';
import type { ReplayRules } from '../store/addon.ts';
import type { ReplayState } from './state.ts';

/** As `Transfers` of tables/replay.ts. */
export type TransferSum = Record<'stays' | 'operations' | 'partial' | 'bytes' | 'ns' | 'logs', number>;

export interface TransferCell extends TransferSum {
  key: number;
  group: number;
  bin: number;
}

/** Transfers that should take about equally long: of one call site, and within a factor of two in size. */
export interface LikeTransfers {
  place: number;
  isSmall: boolean;
  isFar: boolean;
  /** In order of group and bin. Within nodes there is one. */
  cells: TransferCell[];
}

/** The ranks of a node, or those of them with more or less transfer. The last group of a large job has all that are left. */
export interface RankGroup {
  nodes: number[];
  ranks: number;
}

export interface JobTransfers {
  groups: RankGroup[];
  binNs: number;
  kinds: LikeTransfers[];
  /** By rank, whether or not kernels ran beside them. */
  byRank: Record<'small' | 'large' | 'judgedSmall' | 'judgedLarge', Float64Array>;
}

const mostGroups = TransferKey.far / TransferKey.group;
/** From one rank's time in transfer to the next's, where a node's ranks are parted. */
const leastDrop = 1.2;
/** Of one size. A job with many call sites and nodes gets longer bins of time. */
const [mostCells, fewestBins] = [1 << 18, 16];
const summed = ['stays', 'operations', 'partial', 'bytes', 'ns', 'logs'] as const;

interface Ground {
  ranks: { rank: number; split: TimeSplit; setupNs: number }[];
  causes: { waitNs: Float64Array };
  work: WorkTable;
}

/** A slow link may touch only a few ranks of a node, so those with most transfer get groups of their own. */
export function transferRulesOf(
  { nodeOfRank, job }: { nodeOfRank: Int32Array; job: { endNs: number } },
  places: number,
  { ranks, causes, work }: Ground,
): { groups: RankGroup[]; rules: ReplayRules['transfers'] } {
  const timed = ranks.map(({ rank, split, setupNs }) => ({
    rank,
    ns: Math.max(1, split.exposedNs + (split.overlappedNs ?? 0) - setupNs - causes.waitNs[rank]),
  }));
  const parts = [...groupBy(timed, ({ rank }) => nodeOfRank[rank]).values()].flatMap((onNode) => {
    const sorted = onNode.toSorted((a, b) => b.ns - a.ns);
    const drops = sorted.slice(1).map(({ ns }, at) => (sorted[at].ns >= leastDrop * ns ? sorted[at].ns - ns : 0));
    const cut = 1 + drops.indexOf(largest(drops));
    return drops[cut - 1] > 0 ? [sorted.slice(0, cut), sorted.slice(cut)] : [sorted];
  });
  parts.sort((a, b) => b[0].ns - a[0].ns);
  const members = parts.slice(0, mostGroups).map((part, at) => (at + 1 < mostGroups ? part : parts.slice(at).flat()));
  const bins = Math.max(fewestBins, Math.min(TransferKey.group, Math.floor(mostCells / places / members.length)));
  const binNs = Math.max(1, Math.ceil(job.endNs / bins));
  const groupOfRank = new Uint8Array(nodeOfRank.length);
  for (const [group, some] of members.entries()) for (const { rank } of some) groupOfRank[rank] = group;
  return {
    groups: members.map((some) => ({
      nodes: [...new Set(some.map(({ rank }) => nodeOfRank[rank]))],
      ranks: some.length,
    })),
    rules: { groupOfRank, binNs, ...spanOver(work, judgedCells(work)), isPart: work.isPart },
  };
}

/** `parts` are rows of `Transfers`, and `state` is that at the replay's end. What lies in `windows` stands for the time around them. */
export function transfersOf(
  parts: Float64Array[],
  state: ReplayState,
  groups: RankGroup[],
  { binNs, ...judged }: Span & { binNs: number },
  size: number,
  windows: readonly Window[] = [],
): JobTransfers {
  const meanWeight = meanWeightIn(windows, judged);
  const digit = (key: number, unit: number, next: number): number => Math.floor((key % next) / unit);
  const cells = new Map<number, TransferCell>();
  for (const rows of parts) {
    for (let at = 0; at < rows.length; at += Transfers.fields) {
      const key = rows[at + Transfers.key];
      const [group, bin] = [digit(key, TransferKey.group, TransferKey.far), key % TransferKey.group];
      const cell = entry(cells, key, () => ({
        key,
        group,
        bin,
        stays: 0,
        operations: 0,
        partial: 0,
        bytes: 0,
        ns: 0,
        logs: 0,
      }));
      const isBinned = windows.length > 0 && digit(key, TransferKey.far, TransferKey.small) === 1;
      const weight = isBinned ? meanWeightIn(windows, { startNs: bin * binNs, endNs: (bin + 1) * binNs }) : meanWeight;
      for (const field of summed) cell[field] += weight * rows[at + Transfers[field]];
    }
  }
  const kinds = new Map<number, LikeTransfers>();
  for (const key of Float64Array.from(cells.keys()).sort()) {
    entry(kinds, Math.floor(key / TransferKey.far), () => ({
      place: Math.floor(key / TransferKey.place),
      isSmall: digit(key, TransferKey.small, TransferKey.size) === 1,
      isFar: digit(key, TransferKey.far, TransferKey.small) === 1,
      cells: [] as TransferCell[],
    })).cells.push(cells.get(key) as TransferCell);
  }
  const [small, large, judgedSmall, judgedLarge] = [Track.small, Track.large, Track.judgedSmall, Track.judgedLarge].map(
    (part) => Float64Array.from({ length: size }, (_, rank) => meanWeight * state.transferNs(rank, part)),
  );
  return { groups, binNs, kinds: [...kinds.values()], byRank: { small, large, judgedSmall, judgedLarge } };
}

export function sumOf(parts: Iterable<TransferSum>): TransferSum {
  const all = { stays: 0, operations: 0, partial: 0, bytes: 0, ns: 0, logs: 0 };
  for (const part of parts) for (const field of summed) all[field] += part[field];
  return all;
}

/** The geometric mean, which a few long interruptions hardly move. */
export function typicalNs({ stays, logs }: TransferSum): number {
  const log = logs / stays / replayLimits.logUnit;
  return 2 ** Math.floor(log) * (1 + (log % 1));
}
