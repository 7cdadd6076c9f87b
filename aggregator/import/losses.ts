// What a run's files lack, as far as the analysis must know of it.
import { sum } from '../base/numbers.ts';
import { agreeing, counted } from '../base/words.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Capture } from './capture.ts';

const filesOf = (captures: Capture[]): string =>
  `${agreeing(captures, 'file', 'files')} of ${nameRanks(captures.map(({ info }) => info.rank as number))}`;

/** In one note for all, which comes before the others. */
export function tellDropped(captures: Capture[]): void {
  const some = captures.filter(({ dropped }) => dropped > 0);
  if (some.length === 0) return;
  const count = sum(some.map(({ dropped }) => dropped));
  const example = some.find(({ droppedExample }) => droppedExample)?.droppedExample;
  const why = example ? `${count === 1 ? ':' : '. For one,'} ${example}` : '';
  const what =
    count === 1 ? 'is unreadable or has impossible times, and is' : 'are unreadable or have impossible times, and are';
  captures[0].notices.unshift(`In the ${filesOf(some)}, ${counted(count, 'event')} ${what} left out${why}.`);
}

/**
 * A rank's waiting in a kernel that is not there looks like its own work. That is harmless only where all ranks lack
 * the same collectives.
 */
export function markUnseenWaits(captures: Capture[]): void {
  if (!captures.some(({ hasLoneKernels }) => hasLoneKernels)) return;
  const withoutGpu = captures.filter(({ info, untimed }) => info.recordsKernels === false && untimed.length === 0);
  const onGpu = captures.some(({ rcclKernels }) => rcclKernels.some(({ onHost }) => !onHost));
  for (const capture of captures) {
    const { info, firstNs, lastNs, kernelsEndNs = lastNs } = capture;
    if (onGpu && info.recordsKernels === false) info.unseen_waits_ns = lastNs - firstNs;
    else if (capture.dropsCollectives) info.unseen_waits_ns = (info.gpu_gap_ns ?? 0) + lastNs - kernelsEndNs;
  }
  if (onGpu && withoutGpu.length > 0) {
    captures[0].notices.push(
      `There is no kernel in the ${filesOf(withoutGpu)}. Give ProfilerActivity.CUDA to the profiler on every rank.`,
    );
  }
}
