// The function in which ranks stop in turn. A pause is a time between two calls that is far longer than usual there.
// Its function holds most of that excess and little of the usual work, which tells it from work that merely varies, and
// from the system's noise, which falls in whatever is running.
import { Api, SampleFlag } from '../../../tables/records.ts';
import { partitionPoint } from '../../base/lists.ts';
import { addTo, entry, largest, median, sum, top } from '../../base/numbers.ts';
import type { Frame } from '../../model/frames.ts';
import type { TracedProcess } from '../../model/job.ts';
import { JobStacks } from '../../model/job-stacks.ts';
import type { Merge } from '../../model/merge.ts';
import { lengthOf, totalLengthOf, windowsIn } from '../../model/spans.ts';
import { type Window, windowAt } from '../../model/thinning.ts';
import { judgedCells, type Span, spanOver } from '../../model/work-table.ts';
import { communicates } from '../../profile/activities.ts';
import { SampleKind } from '../../profile/samples.ts';
import { busiestLine } from '../../summarise/functions.ts';
import type { Results } from '../../summarise/job-samples.ts';

export interface PausingFunction {
  frame: Frame;
  /** As `results.ranks`: their pauses there. */
  byRankNs: number[];
  eachNs: number;
}

interface Pause extends Span {
  excessNs: number;
}

interface Sample extends Span {
  stack: number;
}

/** A function, or one line of it. */
interface Place {
  lines: Map<Frame, number>;
  depth: number;
  inPausesNs: number;
  elsewhereNs: number;
}

/** The traces of so many ranks are read again, up to so many rows each. */
const [mostRanks, mostRows] = [6, 500_000];
const fewestPauses = 4;
/** In samples. */
const shortestPause = 1.5;
/** Of the pauses' excess, and of the usual work. */
const [leastOfPauses, mostOfUsual] = [0.6, 0.3];
/** Of its time in pauses. A function that also runs in the other steps is work that varies. */
const mostElsewhere = 0.5;
const notOwnWork = SampleFlag.inCall | SampleFlag.io | SampleFlag.collecting;

const lineOf = ({ id, file, line }: Frame): string => `${id}\0${file}\0${line}`;
const keysOf = (frames: readonly Frame[]): string[] =>
  frames.flatMap((frame) => (frame.own ? [frame.id, lineOf(frame)] : []));

export async function findPausingFunction(merge: Merge, results: Results): Promise<PausingFunction | undefined> {
  const stacks = new JobStacks();
  const seen = mostRestless(results).map(({ process, span }) => ({
    ...readRank(merge, process, span, stacks, results.thinning?.windows),
    process,
  }));
  // What most ranks do at once holds nobody up.
  const inTurn = seen.map((rank) =>
    rank.pauses.filter((pause) => {
      const sharedNs = median(seen.flatMap((other) => (other === rank ? [] : overlapWith(other.pauses, pause, 0))));
      return sharedNs < (pause.endNs - pause.startNs) / 2;
    }),
  );
  const pauses = inTurn.flat();
  if (pauses.length < fewestPauses) return undefined;

  const [inPauses, elsewhere] = [new Map<number, number>(), new Map<number, number>()];
  for (const [at, { process, samples }] of seen.entries()) {
    const periodNs = process.info.sampling?.period_ns ?? 0;
    for (const sample of samples) {
      // A sample's time is good only to a period.
      const nearNs = overlapWith(inTurn[at], sample, periodNs);
      addTo(inPauses, sample.stack, nearNs);
      addTo(elsewhere, sample.stack, sample.endNs - sample.startNs - nearNs);
    }
  }
  await merge.symbols.resolve(stacks.instructions());
  const places = new Map<string, Place>();
  for (const [stack, ns] of inPauses) {
    const frames = stacks.instructionsOf(stack).flatMap((instruction) => merge.symbols.framesAt(instruction));
    const counted = new Set<string>();
    for (const [inner, frame] of frames.entries()) {
      for (const key of keysOf([frame]).filter((one) => !counted.has(one))) {
        counted.add(key);
        const place = entry(places, key, () => ({ lines: new Map(), depth: 0, inPausesNs: 0, elsewhereNs: 0 }));
        addTo(place.lines, frame, ns);
        place.depth = Math.max(place.depth, frames.length - inner);
        place.inPausesNs += ns;
        place.elsewhereNs += elsewhere.get(stack) as number;
      }
    }
  }
  const [excessNs, usualNs] = [sum(pauses.map((pause) => pause.excessNs)), sum(elsewhere.values())];
  const fitting = [...places].filter(
    ([, { inPausesNs, elsewhereNs }]) =>
      inPausesNs >= leastOfPauses * excessNs &&
      elsewhereNs <= Math.min(mostOfUsual * usualNs, mostElsewhere * inPausesNs),
  );
  // The innermost, and its function before its line.
  const [key, place] = fitting.sort((a, b) => b[1].depth - a[1].depth)[0] ?? [];
  if (!place || usualNs === 0) return undefined;
  // The calls time them better than samples do, but those that two ranks had at once were passed over.
  const sampledNs = place.inPausesNs + (place.elsewhereNs < place.inPausesNs / 2 ? place.elsewhereNs : 0);
  const pausesNs = Math.max(excessNs, sampledNs);
  const byRankNs = timesByRank(results, key);
  const seenNs = sum(seen.map(({ process, share }) => byRankNs[indexOf(results, process.rank)] * share));
  // It may also run at other times.
  const scale = Math.min(1 / leastOfPauses, pausesNs / seenNs);
  return {
    frame: busiestLine(place.lines),
    byRankNs: byRankNs.map((ns) => Math.round(ns * scale)),
    eachNs: excessNs / pauses.length,
  };
}

const indexOf = ({ ranks }: Results, rank: number): number => partitionPoint(ranks, (other) => other.rank < rank);

/** Those whose longest cell lies furthest above their usual one, each with as much of the steps as can be read. */
function mostRestless({ work, plan, ranks }: Results): { process: TracedProcess; span: Span & { share: number } }[] {
  const cells = judgedCells(work);
  const spikes = work.rows.flatMap(({ workNs }, at): [number, number][] => {
    const own = workNs.slice(cells.from, cells.to);
    return ranks[at].samples ? [[at, largest(own) - median(own)]] : [];
  });
  const chosen = top(new Map(spikes), mostRanks).map(([at]) => work.rows[at].rank);
  const processes = plan.job.processes.filter(({ main, rank }) => main && chosen.includes(rank));
  const share = Math.min(1, mostRows / largest(processes.map(({ rows }) => rows)));
  const { startNs, endNs } = spanOver(work, cells);
  return processes.map((process) => ({ process, span: { startNs: endNs - share * (endNs - startNs), endNs, share } }));
}

function readRank(
  { events, stacks }: Merge,
  process: TracedProcess,
  span: Span & { share: number },
  all: JobStacks,
  windows: Window[] | undefined,
): { pauses: Pause[]; samples: Sample[]; share: number } {
  const { pid, sampling } = process.info;
  const leastNs = shortestPause * (sampling?.period_ns ?? Number.POSITIVE_INFINITY);
  const idOf = all.adopt(stacks(process));
  const byCalls = new Map<string, { lengthsNs: number[]; long: Span[] }>();
  const samples: Sample[] = [];
  let [lastEndNs, place] = [Number.POSITIVE_INFINITY, ''];
  for (const { call, stackSample: rows, texts } of events(process, span)) {
    for (let row = 0; row < call.length; row++) {
      if (call.thread[row] !== pid || !(communicates(call.api[row]) || call.api[row] === Api.hipRuntime)) continue;
      const [startNs, endNs] = [lastEndNs, call.start[row]];
      const before = place;
      [lastEndNs, place] = [call.end[row], `${texts[call.name[row]]}\0${texts[call.site[row]]}`];
      if (!(endNs >= startNs) || endNs <= span.startNs || endNs > span.endNs) continue;
      if (windows && !(endNs <= (windowAt(windows, startNs)?.endNs ?? 0))) continue;
      const gaps = entry(byCalls, `${before}\0${place}`, () => ({ lengthsNs: [], long: [] }));
      gaps.lengthsNs.push(endNs - startNs);
      if (endNs - startNs >= leastNs) gaps.long.push({ startNs, endNs });
    }
    for (let row = 0; row < rows.length; row++) {
      const [startNs, endNs] = [Math.max(rows.start[row], span.startNs), Math.min(rows.end[row], span.endNs)];
      const isSum = rows.duration[row] < 0.99 * (rows.end[row] - rows.start[row]);
      if (rows.thread[row] !== pid || rows.flags[row] & notOwnWork || endNs <= startNs || isSum) continue;
      if (windows && !windowAt(windows, endNs)) continue;
      samples.push({ startNs, endNs, stack: idOf(rows.stack[row], rows.offset[row]) });
    }
  }
  const pauses = [...byCalls.values()].flatMap(({ lengthsNs, long }) => {
    // Of two ranks, each may pause in half of the steps.
    const usualNs = long.length > 0 ? Float64Array.from(lengthsNs).sort()[lengthsNs.length >> 2] : 0;
    return long
      .map((gap) => ({ ...gap, excessNs: gap.endNs - gap.startNs - usualNs }))
      .filter(({ excessNs }) => excessNs >= Math.max(leastNs, usualNs / 4));
  });
  const share = span.share * (windows ? totalLengthOf(windowsIn(windows, span)) / lengthOf(span) : 1);
  return { pauses: pauses.sort((a, b) => a.startNs - b.startNs), samples, share };
}

/** `spans` are in order, and each reaches `marginNs` further. */
function overlapWith(spans: Span[], { startNs, endNs }: Span, marginNs: number): number {
  let ns = 0;
  const first = partitionPoint(spans, (span) => span.endNs + marginNs <= startNs);
  for (let at = first; at < spans.length && spans[at].startNs - marginNs < endNs; at++) {
    ns += Math.min(endNs, spans[at].endNs + marginNs) - Math.max(startNs, spans[at].startNs - marginNs);
  }
  return Math.min(ns, endNs - startNs);
}

function timesByRank({ ranks, samples }: Results, key: string): number[] {
  const elsewhere = notOwnWork | SampleKind.helper | SampleKind.outside;
  return ranks.map((rank) =>
    sum(
      Array.from(samples.read(rank.samples), ([{ frames, kind }, ns]) =>
        !(kind & elsewhere) && keysOf(frames).includes(key) ? ns : 0,
      ),
    ),
  );
}
