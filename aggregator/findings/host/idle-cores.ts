// Cores that a job without GPUs holds and leaves idle.
import { sum } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { counted } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import type { Change } from '../../model/scenario.ts';
import { elapsedNs, type RankFigures, usefulNs } from '../../profile/profile.ts';
import type { Found } from '../evidence.ts';
import type { Timing } from '../timing.ts';
import { heldCoresOf, seatsOf, threadSetting } from './core-pools.ts';

/** A briefer job is a trial, for which idle cores matter little. */
const leastJobNs = 5e9;
/** Of a rank's time, and of its own work. A rank that does less could not use more cores. */
const leastBusy = { working: 0.5, awake: 0.8 };

/** Whether more threads or ranks would be faster is not known, so the replay gives only a bound and no cost. */
export async function idleCores({ job, summary, replay }: Merge, { results, workNs }: Timing): Promise<Found[]> {
  const { ranks } = results;
  const isBusy = ({ starvation }: RankFigures): boolean => (starvation?.awakeShare ?? 0) >= leastBusy.awake;
  const works = sum(ranks.map(usefulNs)) >= leastBusy.working * sum(ranks.map(elapsedNs));
  if (workNs < leastJobNs || summary.missing_ranks.length > 0 || !works || !ranks.every(isBusy)) return [];
  // A node's cores come with its GPUs, whether or not kernels were recorded.
  if (job.processes.some(({ info }) => info.gpu_runtime || info.agents?.some(({ type }) => type === 'GPU'))) return [];
  const nodes = Array.from(seatsOf(results).values(), (seats) => ({
    ...{ seats, held: heldCoresOf(seats) },
    threads: sum(seats.map(({ busyThreads, cores }) => Math.max(busyThreads, Math.round(cores)))),
  }));
  const [held, threads] = [sum(nodes.map((node) => node.held)), sum(nodes.map((node) => node.threads))];
  if (2 * threads > held || nodes.some((node) => node.threads >= node.held)) return [];
  const change: Change = { kind: 'scale', ranks: ranks.map(({ rank }) => rank), factor: threads / held };
  const [savingNs] = (await replay([[change]])).savingsNs;
  const bound =
    savingNs === null
      ? ''
      : ` Using them all would save at most ${formatDuration(savingNs)}, ${formatPercent(savingNs / summary.job.wall_ns)} of the job.`;
  const text =
    `The job holds ${counted(held, 'core')} and keeps only ${threads} busy.${bound} Run more ranks or threads ` +
    `(${threadSetting(nodes[0].seats[0])}), or ask for fewer cores, unless they are left idle for their memory.`;
  return [
    {
      ranks: [],
      cost_ns: null,
      saving_ns: savingNs,
      text,
      evidence: { cause: 'idle cores', busy_threads: threads, cores: held },
    },
  ];
}
