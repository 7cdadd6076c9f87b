// A rank's profile over one part of the run, read anew from the frames that it lies in.
import { ignoredStays } from '../match/stays.ts';
import type { Batch, Columns, TableName } from '../model/batch.ts';
import type { NodeClock } from '../model/job.ts';
import type { Span } from '../model/work-table.ts';
import { communicates } from '../profile/activities.ts';
import { type RankProfile, RankProfiler } from '../profile/profile.ts';
import { readEvents } from '../read/events.ts';
import type { StoredPart } from '../store/scratch.ts';
import { ranksOfTask, type TaskPlan } from './plan.ts';
import { SampleFile } from './sample-file.ts';

export interface WindowProfile extends Pick<RankProfile, 'activities' | 'gauges'> {
  rank: number;
  samples: StoredPart | undefined;
}

/** Gauges are read about once a second. */
const gaugeMarginNs = 1e9;
const tables = ['call', 'kernel', 'memory', 'stackSample', 'sample', 'total', 'stretch'] as const;

/** Its samples go to a new file at `samplesPath`. */
export function profileWithin(
  plan: TaskPlan,
  clocks: NodeClock[],
  rank: number,
  span: Span,
  samplesPath: string,
): WindowProfile {
  const [processes] = [...ranksOfTask(plan, plan.taskOfRank[rank])].filter(([main]) => main.rank === rank);
  const profiler = new RankProfiler(processes, plan, () => 0, ignoredStays, true);
  const around = { startNs: span.startNs - gaugeMarginNs, endNs: span.endNs + gaugeMarginNs };
  for (const process of processes) {
    const own = profiler.beginProcess(process);
    let hasCalled = false;
    for (const whole of readEvents(process, {
      ...{ settings: plan.settings, clock: clocks[process.node], need: { tables } },
      wanted: (firstNs, lastNs) => lastNs >= around.startNs && firstNs <= around.endNs,
    })) {
      const { time } = whole.sample;
      const rows = rowsIn(whole.call, span);
      // The work before its first call is measured from an empty one at the start.
      const first: number = hasCalled ? -1 : rows.findIndex((row) => communicates(whole.call.api[row]));
      if (first >= 0 && whole.call.start[rows[first]] > span.startNs) rows.splice(first, 0, rows[first]);
      const call = clipped<'call'>(whole.call, rows, span);
      if (first >= 0 && rows[first] === rows[first + 1]) {
        call.start[first] = call.end[first] = span.startNs;
        call.repeats[first] = 0;
      }
      hasCalled ||= first >= 0;
      const [kernel, memory, stackSample] = [whole.kernel, whole.memory, whole.stackSample].map((table) =>
        clipped(table, rowsIn(table, span), span),
      );
      const sample = taken(whole.sample, rowsIn({ ...whole.sample, start: time, end: time }, around));
      // Only a thinned trace closes its totals often enough to tell a part of the run.
      const total = clipped<'total'>(whole.total, plan.thinning ? rowsIn(whole.total, span) : [], span);
      const batch = { ...whole, call, kernel, memory, stackSample, sample, total } as Batch;
      own.add(batch);
      profiler.addReadings(batch, process);
    }
  }
  const { activities, gauges } = profiler.finish(span);
  const file = new SampleFile(samplesPath);
  const samples = file.add(profiler.samples);
  file.close();
  return { rank, activities, gauges, samples };
}

/** The span with all of each sum of that rank's that reaches into it, since what happened in it may lie anywhere in those. */
export function withWholeSums(plan: TaskPlan, clocks: NodeClock[], rank: number, span: Span): Span {
  const [[main]] = [...ranksOfTask(plan, plan.taskOfRank[rank])].filter(([first]) => first.rank === rank);
  const wider = { ...span };
  for (const { total } of readEvents(main, {
    ...{ settings: plan.settings, clock: clocks[main.node], need: { tables: ['total'] } },
    wanted: (firstNs, lastNs) => lastNs >= span.startNs && firstNs <= span.endNs,
  })) {
    for (const row of rowsIn(total, span)) {
      wider.startNs = Math.min(wider.startNs, total.start[row]);
      wider.endNs = Math.max(wider.endNs, total.end[row]);
    }
  }
  return wider;
}

type Timed = Pick<Columns<'call'>, 'length' | 'start' | 'end'>;

function rowsIn({ length, start, end }: Timed, { startNs, endNs }: Span): number[] {
  const rows: number[] = [];
  for (let row = 0; row < length; row++) if (end[row] > startNs && start[row] <= endNs) rows.push(row);
  return rows;
}

// `Float64Array.from` with a function takes twenty times as long.
function picked(column: Float64Array, rows: number[]): Float64Array {
  const part = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) part[at] = column[rows[at]];
  return part;
}

function taken<Table extends { length: number }>(table: Table, rows: number[]): Table {
  const columns = Object.entries<unknown>(table).flatMap(([name, column]) =>
    column instanceof Float64Array ? [[name, picked(column, rows)]] : [],
  );
  return { ...Object.fromEntries(columns), length: rows.length };
}

/** What a row has summed up shrinks with it. */
function clipped<Name extends TableName>(table: Columns<Name> & Timed, rows: number[], span: Span): Columns<Name> {
  const part = taken(table, rows);
  const { start, end, duration, idle, count, bytes } = part as Timed & Partial<Record<string, Float64Array>>;
  const sums = count ? [duration, count, bytes] : [duration ?? idle];
  for (let row = 0; row < part.length; row++) {
    const wholeNs = end[row] - start[row];
    start[row] = Math.max(start[row], span.startNs);
    end[row] = Math.min(end[row], span.endNs);
    for (const sum of sums)
      if (sum && wholeNs > 0) sum[row] = Math.round((sum[row] * (end[row] - start[row])) / wholeNs);
  }
  return part;
}
