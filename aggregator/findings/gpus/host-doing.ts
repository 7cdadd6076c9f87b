// What one rank's host did while its GPUs were idle, read anew from its calls, ranges and stack samples.
import { inputLibraries } from '../../../tables/libraries.ts';
import { Api, SampleFlag } from '../../../tables/records.ts';
import { addTo, entry, sum, top } from '../../base/numbers.ts';
import { gpuBatches } from '../../merge/passes/link-streams.ts';
import { knownUntilNs } from '../../merge/plan.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import { measuredSpans } from '../../merge/stream-links.ts';
import type { Batch } from '../../model/batch.ts';
import type { Frame } from '../../model/frames.ts';
import type { IdleReason } from '../../model/gpu-use.ts';
import { JobStacks } from '../../model/job-stacks.ts';
import type { Place } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import { meanWeightIn } from '../../model/thinning.ts';
import { blocksOnGpu, isRange } from '../../profile/activities.ts';
import { GpuEvent, GpuEvents, Is } from '../../replay/gpu-events.ts';
import { IdleSweep } from '../../replay/idle-sweep.ts';
import type { GpuRank } from '../../summarise/gpu-time.ts';
import { type NamedStack, nameStack } from '../../summarise/named-stack.ts';
import { Stretches } from './stretches.ts';

export interface Doing {
  /** How often its GPUs fell idle for that reason. Of synchronisations, how many there were before that. */
  count: number;
  /** The innermost of the app's functions that holds most of it, with its line. */
  frame?: Frame;
  caller?: Frame;
  callee?: Frame;
  /** Of the samples. */
  blockedShare: number;
  isInput: boolean;
  /** The innermost range, operator or call of the runtime that holds most of it. */
  place?: Place & { isRange: boolean };
  /** Its longest kind of copy. */
  copy?: { name: string; bytes: number; ns: number };
  /** Those that computed in the span. */
  kernels: { count: number; ns: number };
}

/** What is summed over the rank's trace. All but `bytes` and `ns` are weights. */
interface Tally {
  stretches: Stretches;
  places: Map<string, { place: NonNullable<Doing['place']>; weight: number; ns: number }>;
  copies: Map<string, NonNullable<Doing['copy']>>;
  /** By stack, times two, plus 1 if it was blocked. */
  stacks: Map<number, number>;
  sampledNs: number;
}

const most = 0.6;
const fewestSamples = 3;
/** Of the samples. Those that show the wait itself tell its line best, even if they are few. */
const leastInWait = 0.05;

const waitsForGpu = (reason: IdleReason): boolean => reason === 'synchronising' || reason === 'copies';

export async function hostDoing(
  merge: Merge,
  { plan, clocks, work, ranks, thinning }: PassResults,
  { main, index, use }: GpuRank,
  reason: IdleReason,
): Promise<Doing> {
  const tally: Tally = {
    stretches: new Stretches(),
    places: new Map(),
    copies: new Map(),
    stacks: new Map(),
    sampledNs: 0,
  };
  const { stretches, places, copies, stacks } = tally;
  const startNs = Math.round(ranks[index].workStartNs);
  const sweep = new IdleSweep(startNs, measuredSpans(work)(work.rows[index]), (why, fromNs, toNs) => {
    const during = reason === 'synchronising' ? sweep.wait : { startNs: fromNs, endNs: toNs };
    if (why === reason) stretches.add(during.startNs, during.endNs, toNs - fromNs);
  });
  const kernels = { count: 0, ns: 0 };
  const events = new GpuEvents(
    (at) => {
      const { records } = events;
      sweep.take(records, at);
      const [fromNs, toNs] = [records[at + GpuEvent.start], records[at + GpuEvent.end]];
      if (records[at + GpuEvent.is] !== Is.work || fromNs < use.span.startNs || toNs > use.span.endNs) return;
      kernels.count += sweep.weight;
      kernels.ns += sweep.weight * (toNs - fromNs);
    },
    (window) => sweep.enter(window),
  );
  events.begin(startNs, knownUntilNs(plan), plan.settings, thinning?.windows);
  const processes = plan.job.processes.filter(({ rank }) => rank === main.rank);
  for (const batch of gpuBatches(plan, clocks, processes)) events.add(batch);
  events.release();

  const all = new JobStacks();
  const idOf = all.adopt(merge.stacks(main));
  for (const process of processes) {
    for (const batch of merge.events(process)) {
      addPlaces(tally, batch, reason);
      if (reason === 'copies') addCopies(tally, batch);
      if (process === main) addSamples(tally, batch, main.info.pid, idOf);
    }
  }
  await merge.symbols.resolve(all.instructions());
  const named = (key: number): NamedStack => {
    const frames = all.instructionsOf(key >> 1).flatMap((instruction) => merge.symbols.framesAt(instruction));
    return nameStack(frames.reverse(), key & 1 ? SampleFlag.blocked : 0);
  };
  const leastSampledNs = fewestSamples * (main.info.sampling?.period_ns ?? 0);
  const samples =
    tally.sampledNs < leastSampledNs ? [] : Array.from(stacks, ([key, weight]): Sample => [named(key), weight]);
  const relevant = relevantTo(reason, samples);
  // Samples begin with the first recorded call, and say nothing of the start-up before it.
  if (reason === 'startUp') relevant.push([nameStack([], 0), Math.max(0, stretches.weight - weightOf(samples))]);
  const sampled = inSamples(relevant);
  const loads = [...places.values()].some(
    ({ place, weight }) => weight >= most * stretches.weight && inputLibraries.test(place.name),
  );
  return {
    ...{
      ...sampled,
      isInput: sampled.isInput || loads,
      count: stretches.length * meanWeightIn(thinning?.windows ?? [], use.span),
      kernels,
    },
    place: placeOf(places, reason, stretches.weight, use.span.endNs - use.span.startNs),
    copy: [...copies.values()].sort((a, b) => b.ns - a.ns)[0],
  };
}

function addPlaces({ stretches, places }: Tally, { call, texts }: Batch, reason: IdleReason): void {
  if (reason === 'launches') return;
  for (let row = 0; row < call.length; row++) {
    const [api, name] = [call.api[row], texts[call.name[row]]];
    const isNested = isRange(api) || api === Api.framework;
    if (api !== Api.hipRuntime && (waitsForGpu(reason) || !isNested)) continue;
    const weight = stretches.weightIn(call.start[row], call.end[row]);
    const site = isNested ? '' : texts[call.site[row]];
    const key = `${name}\0${site}`;
    if (weight === 0 && !places.has(key)) continue;
    const sums = entry(places, key, () => ({ place: { name, site, isRange: isNested }, weight: 0, ns: 0 }));
    sums.weight += weight;
    sums.ns += call.end[row] - call.start[row];
  }
}

function addCopies({ stretches, copies }: Tally, { memory, texts }: Batch): void {
  for (let row = 0; row < memory.length; row++) {
    if (memory.api[row] !== Api.memoryCopy || stretches.weightIn(memory.start[row], memory.end[row]) === 0) continue;
    const name = texts[memory.name[row]];
    const sums = entry(copies, name, () => ({ name, bytes: 0, ns: 0 }));
    sums.bytes += memory.bytes[row];
    sums.ns += memory.end[row] - memory.start[row];
  }
}

function addSamples(tally: Tally, batch: Batch, thread: number, idOf: (stack: number, offset: number) => number): void {
  const rows = batch.stackSample;
  for (let row = 0; row < rows.length; row++) {
    if (rows.thread[row] !== thread || rows.flags[row] & SampleFlag.inCall) continue;
    const density = rows.duration[row] / (rows.end[row] - rows.start[row]);
    const weight = density * tally.stretches.weightIn(rows.start[row], rows.end[row]);
    if (!(weight > 0)) continue;
    const isBlocked = (rows.flags[row] & SampleFlag.blocked) !== 0;
    addTo(tally.stacks, 2 * idOf(rows.stack[row], rows.offset[row]) + Number(isBlocked), weight);
    tally.sampledNs += rows.duration[row];
  }
}

/** Ranges nest, so the shortest is the innermost. One that spans the whole run says nothing. */
function placeOf(places: Tally['places'], reason: IdleReason, weight: number, spanNs: number): Doing['place'] {
  const all = [...places.values()];
  if (waitsForGpu(reason)) return all.sort((a, b) => b.weight - a.weight)[0]?.place;
  const holding = all.filter(
    (one) => one.weight >= most * weight && (one.ns < 0.95 * spanNs || one.ns < 1.1 * one.weight),
  );
  return holding.sort((a, b) => a.ns - b.ns)[0]?.place;
}

type Sample = [stack: NamedStack, weight: number];

const weightOf = (samples: Sample[]): number => sum(samples.map(([, weight]) => weight));

/** A sample stands for far more time than a short gap has, so those are left out that cannot lie in one. */
function relevantTo(reason: IdleReason, samples: Sample[]): Sample[] {
  const isWaiting = ({ frames }: NamedStack): boolean =>
    blocksOnGpu({ api: Api.hipRuntime, name: frames.at(-1)?.name ?? '' });
  const tests: ((stack: NamedStack) => boolean)[] = waitsForGpu(reason)
    ? [(stack) => stack.inGpuRuntime && isWaiting(stack), ({ inGpuRuntime }) => inGpuRuntime]
    : [(stack) => !(stack.inGpuRuntime && (isWaiting(stack) || !stack.frames.at(-1)?.named))];
  const fitting = tests.map((test) => samples.filter(([stack]) => test(stack)));
  return fitting.find((some) => weightOf(some) >= leastInWait * weightOf(samples)) ?? samples;
}

function inSamples(samples: Sample[]): Pick<Doing, 'frame' | 'caller' | 'callee' | 'blockedShare' | 'isInput'> {
  const shareOf = (test: (stack: NamedStack) => boolean): number =>
    weightOf(samples.filter(([stack]) => test(stack))) / weightOf(samples) || 0;
  const ownOf = ({ frames }: NamedStack): Frame[] => frames.filter(({ own, named }) => own && named);
  // Down the tree of the app's functions, for as long as one branch has most of the samples.
  const path: Frame[] = [];
  let inside = samples;
  for (;;) {
    const next = (stack: NamedStack): Frame | undefined => ownOf(stack)[path.length];
    const id = leading(inside, next, (frame) => frame.id, most * weightOf(samples))?.id;
    if (id === undefined) break;
    inside = inside.filter(([stack]) => next(stack)?.id === id);
    const onLine = leading(inside, next, ({ line }) => line, weightOf(inside) / 2);
    path.push(onLine ?? { ...(next(inside[0][0]) as Frame), line: null });
  }
  const loads = ({ frames, callee }: NamedStack): boolean =>
    [...frames, callee].some((frame) => frame && inputLibraries.test(frame.module));
  return {
    frame: path.at(-1),
    caller: path.at(-2),
    callee: leading(
      inside,
      ({ callee }) => callee,
      ({ id }) => id,
      most * weightOf(samples),
    ),
    blockedShare: shareOf(({ kind }) => (kind & SampleFlag.blocked) !== 0),
    isInput: shareOf(loads) >= most,
  };
}

/** The frame whose key has the most weight, if that is `least` or more. */
function leading<Key>(
  samples: Sample[],
  frameOf: (stack: NamedStack) => Frame | undefined,
  keyOf: (frame: Frame) => Key,
  least: number,
): Frame | undefined {
  const [weights, frames] = [new Map<Key, number>(), new Map<Key, Frame>()];
  for (const [stack, weight] of samples) {
    const frame = frameOf(stack);
    if (!frame) continue;
    addTo(weights, keyOf(frame), weight);
    frames.set(keyOf(frame), frame);
  }
  const [first] = top(weights, 1);
  return first && first[1] >= least ? frames.get(first[0]) : undefined;
}
