// Which ranks and stretches the page's timeline has in detail. Only their frames are read.
import { sum } from '../../../base/numbers.ts';
import type { TracedProcess } from '../../../model/job.ts';
import type { Merge } from '../../../model/merge.ts';
import { joined, lengthOf, middleOf, overlap } from '../../../model/spans.ts';
import type { Span } from '../../../model/work-table.ts';
import { RowScale } from '../../timeline/plan.ts';
import type { TimelineData } from './data.ts';
import { momentsOf } from './moments.ts';
import { slicesOf } from './slices.ts';

const [fewestRanks, mostRanks] = [4, 16];
/** Waits and sampled functions get the rest. */
const shareForEvents = 0.7;
/** Around a moment, more events than those of so many steps are of little use, unless they are few. */
const [stepsAround, fewEvents] = [4, 8000];
/** The ranks that are shown may be far quieter than the job is. */
const reach = 3;

export async function timelineData(merge: Merge, telling: number[], mostSlices: number): Promise<TimelineData | null> {
  const { job, summary } = merge;
  if (!job.processes[0].info.recordsDurations) return null;
  const whole = { startNs: 0, endNs: summary.job.wall_ns };
  const recorded = recordedSpans(merge);
  const { moments, momentOfFinding } = momentsOf(merge, recorded ?? [whole]);
  const processesOf = (ranks: number[]): TracedProcess[] => job.processes.filter(({ rank }) => ranks.includes(rank));
  const rowsOf = (processes: TracedProcess[]): number => sum(processes.map(({ rows }) => rows));

  const eventsEach = (shareForEvents * mostSlices) / moments.length;
  const some = telling.slice(0, mostRanks);
  const rowsPerStep = rowsOf(processesOf(some)) / some.length / (summary.steps?.count ?? Number.POSITIVE_INFINITY);
  // A whole step of a few ranks tells more than a sliver of many.
  const ranks = some.slice(0, Math.max(fewestRanks, Math.floor(eventsEach / rowsPerStep)));
  const processes = processesOf(ranks);
  const events = Math.floor(Math.min(eventsEach, Math.max(fewEvents, stepsAround * rowsPerStep * ranks.length)));
  const rows = rowsOf(processes);
  const around = moments.map((moment) =>
    rows <= shareForEvents * mostSlices ? whole : overlap(whole, spanAround(merge, processes, moment, events, rows)),
  );
  const read = joined(around);
  const detail = read
    .flatMap((span) => (recorded ?? [whole]).map((part) => overlap(span, part)))
    .filter((span) => lengthOf(span) > 0);
  const slices = await slicesOf(merge, ranks, processes, { read, detail }, (1 - shareForEvents) * mostSlices);
  if (slices.labels.length === 0) return null;
  return {
    ...{ ...slices, detail, recorded, momentOfFinding },
    moments: moments.map((moment, at) => ({ ...moment, ...overlap(moment, around[at]) })),
  };
}

function recordedSpans({ summary }: Merge): Span[] | null {
  return summary.detail?.windows.map(({ start_ns, end_ns }) => ({ startNs: start_ns, endNs: end_ns })) ?? null;
}

/** The stretch around the moment's middle that holds at most so many of these processes' events. */
function spanAround(merge: Merge, processes: TracedProcess[], moment: Span, events: number, rows: number): Span {
  const middleNs = middleOf(moment);
  const scale = new RowScale(merge);
  const guess = (sign: number): number => {
    const share = scale.shareBefore(middleNs) + (sign * reach * events) / rows;
    return share <= 0 || share >= 1 ? Number.POSITIVE_INFINITY : Math.abs(scale.timeAt(share) - middleNs);
  };
  const [before, after] = [new Nearest(events, guess(-1)), new Nearest(events, guess(1))];
  for (const process of processes) {
    for (const batch of merge.events(process, { startNs: middleNs - before.limit, endNs: middleNs + after.limit })) {
      for (const { length, start, end } of [batch.call, batch.kernel, batch.memory]) {
        for (let row = 0; row < length; row++) {
          if (start[row] > middleNs) after.add(start[row] - middleNs);
          else before.add(middleNs - end[row]);
        }
      }
    }
  }
  // What one side does not need goes to the other.
  const earlier = Math.min(before.count, Math.max(events >> 1, events - after.count));
  return {
    startNs: Math.ceil(middleNs - before.limitFor(earlier)),
    endNs: Math.floor(middleNs + after.limitFor(events - earlier)),
  };
}

/** The least of many distances. All that are below `limit` are known. */
class Nearest {
  count = 0;
  private readonly distances: Float64Array;

  constructor(
    private readonly most: number,
    public limit: number,
  ) {
    this.distances = new Float64Array(2 * most + 1);
  }

  add(distance: number): void {
    if (distance >= this.limit) return;
    this.distances[this.count++] = distance;
    if (this.count === this.distances.length) [this.limit, this.count] = [this.limitFor(this.most), this.most];
  }

  /** Within it lie at most `count`. */
  limitFor(count: number): number {
    if (count >= this.count) return this.limit;
    return Math.max(0, this.distances.subarray(0, this.count).sort()[count] - 1);
  }
}
