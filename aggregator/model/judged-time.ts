// The one base of the shares that a summary shows. It runs in the browser too.
import type { Summary } from './summary.ts';

export type Judged = Pick<Summary, 'ranks' | 'steps' | 'analysed' | 'detail'>;

/** Whether some trace keeps nothing but totals from a time on. */
export const isCutShort = ({ ranks, detail }: Pick<Judged, 'ranks' | 'detail'>): boolean =>
  !detail?.whole_run && ranks.some(({ detail_until_ns }) => detail_until_ns !== null);

/** Where a job is cut short there are no steps, but the totals still cover all of it. */
const isInSteps = (summary: Judged): boolean =>
  summary.ranks.every(({ in_steps }) => in_steps) && (summary.analysed !== null || !isCutShort(summary));

/** The ranks' rows, with their times over the steps if the job has any. */
export function judgedRanks(summary: Judged): Summary['ranks'] {
  return isInSteps(summary) ? summary.ranks.map(inSteps) : summary.ranks;
}

const inSteps = (row: Summary['ranks'][number]): Summary['ranks'][number] => ({
  ...row,
  ...row.in_steps,
  setup_ns: null,
  idle_outside_steps_ns: null,
});

/** What follows "40% of". */
export function judgedName(summary: Judged): string {
  if (!isInSteps(summary)) return 'the job';
  return summary.steps ? "the steps' time" : 'that part';
}

/** The waiting that no kernel hides. As much of it is taken to be hidden as of all communication. */
export function exposedWaitNs({ wait_ns, exposed_comm_ns, overlapped_comm_ns }: Summary['ranks'][number]): number {
  const [exposedNs, hiddenNs] = [exposed_comm_ns ?? 0, overlapped_comm_ns ?? 0];
  const waitNs = (wait_ns ?? 0) * (hiddenNs > 0 ? exposedNs / (exposedNs + hiddenNs) : 1);
  return Math.min(waitNs, exposed_comm_ns ?? waitNs);
}
