// Each rank's losses by cause, as its row in the summary has them.
import type { PassResults } from '../merge/run-passes.ts';
import type { Summary } from '../model/summary.ts';
import { judgedCells, sumOver } from '../model/work-table.ts';
import { elapsedNs, type RankFigures, usefulNs } from '../profile/profile.ts';
import { gpuTimeOf } from './gpu-time.ts';
import { collectingByRank, ioByRank } from './host-losses.ts';
import { starvedNsOf } from './starved-time.ts';
import { transferTimes } from './transfers.ts';

export const unknownLosses = {
  latency_ns: null,
  mpi_io_ns: null,
  io_ns: null,
  cpu_starved_ns: null,
  blocked_ns: null,
  garbage_collection_ns: null,
  other_gpus_idle_ns: null,
  unrecorded_ns: null,
};

type Losses = Record<keyof typeof unknownLosses, number | null>;

const rounded = (ns: number | null | undefined): number | null => (typeof ns === 'number' ? Math.round(ns) : null);

/** The gauges tell only how much of its own work it was, so a part of that work gets what the rest cannot hold. */
function blockedNsOf(rank: RankFigures, partNs = usefulNs(rank)): number | null {
  if (!rank.starvation) return null;
  const [ownNs, { awakeShare }] = [usefulNs(rank), rank.starvation];
  const withoutThreadsNs = elapsedNs(rank) * (1 - rank.cores.ran - rank.cores.queued);
  return Math.max(0, Math.min(ownNs * (1 - awakeShare), withoutThreadsNs) - Math.max(0, ownNs - partNs));
}

/** To be called after the replay, which alone tells the time of transfers. */
export function addLosses(results: PassResults, ranks: Summary['ranks']): void {
  const { work, plan } = results;
  const small = transferTimes(results, 'small');
  const [onFiles, collecting] = [ioByRank(results), collectingByRank(results)];
  for (const over of ['job', 'judged'] as const) {
    const gpus = gpuTimeOf(results, over);
    const starvedNs = starvedNsOf(results, over);
    for (const [index, row] of ranks.entries()) {
      const losses: Losses | null = over === 'job' ? row : row.in_steps;
      if (!losses) continue;
      const [gpu, { pausedNs }] = [gpus[index], work.rows[index]];
      const ownPausedNs = over === 'job' ? row.paused_ns : pausedNs ? sumOver(pausedNs, judgedCells(work)) : 0;
      losses.unrecorded_ns = rounded(gpu?.unseenNs ?? ownPausedNs);
      losses.latency_ns = rounded(small?.[over][row.rank]);
      losses.cpu_starved_ns = rounded(starvedNs[index]);
      losses.other_gpus_idle_ns = rounded(gpu?.idleNs.otherGpus);
      const [io, part] = [onFiles[index], over === 'job' ? 'wholeNs' : 'judgedNs'] as const;
      losses.mpi_io_ns = rounded(io?.inCalls[part]);
      losses.io_ns = rounded(io && Math.max(0, io[part] - io.inCalls[part]));
      const blockedNs = blockedNsOf(results.ranks[index], over === 'job' ? undefined : row.in_steps?.work_ns);
      losses.blocked_ns = rounded(blockedNs && Math.max(0, blockedNs - (losses.io_ns ?? 0)));
      losses.garbage_collection_ns = rounded(collecting[index]?.[part]);
      if (over === 'job')
        row.idle_outside_steps_ns = rounded(
          gpu && gpu.idleNs.startUp + (plan.cutOffNs.has(row.rank) ? 0 : gpu.idleNs.end),
        );
    }
  }
}
