// A rank's gauges over time, read anew from its trace. For all ranks, `RankFigures.usage` has the sums.
import { Gauges } from '../model/gauge-series.ts';
import type { Span } from '../model/work-table.ts';
import { readEvents } from '../read/events.ts';
import { ranksOfTask } from './plan.ts';
import type { PassResults } from './run-passes.ts';

const mostKept = 1024;
/** Gauges are read about once a second, and the NICs less often where that is costly. */
const marginNs = 5e9;

/** On the aligned clock. With `around`, only the frames near that span are read. */
export function readGauges(
  { plan, clocks }: Pick<PassResults, 'plan' | 'clocks'>,
  rank: number,
  around?: Span,
): Gauges {
  const gauges = new Gauges(mostKept);
  const wanted =
    around &&
    ((firstNs: number, lastNs: number) => lastNs >= around.startNs - marginNs && firstNs <= around.endNs + marginNs);
  for (const [main] of ranksOfTask(plan, plan.taskOfRank[rank])) {
    if (main.rank !== rank) continue;
    const reading = {
      settings: plan.settings,
      clock: clocks[main.node],
      need: { tables: ['sample'] as const },
      wanted,
    };
    for (const { sample } of readEvents(main, reading)) gauges.add(sample);
  }
  return gauges;
}
