// The functions in which a slow rank differs from its peers, in words.
import { sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import type { WindowProfile } from '../../merge/window-profile.ts';
import type { Frame } from '../../model/frames.ts';
import { functionName } from '../../model/names.ts';
import { SampleKind } from '../../profile/samples.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { garbageCollection, type NamedStack, ownFunctionOf } from '../../summarise/named-stack.ts';
import { type Against, divide, lookThere, type Sampled } from './explain.ts';
import { located } from './own-place.ts';
import { Comparison, type Excess, type SlowFunction } from './sampled-excess.ts';

interface Told {
  excess: Excess;
  /** What follows "more than its peers". */
  where: string;
  functions: string[];
  manner: keyof typeof advice;
}

const advice = {
  running: lookThere,
  sharing: divide,
  blocked: 'Look at what it waits for there.',
  collecting: 'Keep fewer objects alive, call gc.freeze() after start-up, or collect on all ranks in the same step.',
};

/** A caller, a callee or a manner is mentioned if it holds this share of the excess. */
const most = 0.6;

export function explainFunctions(
  { plan, samples }: Results,
  own: WindowProfile,
  allPeers: WindowProfile[],
  costNs: number,
  { than }: Against,
  wholePeer?: WindowProfile,
): Sampled {
  const mains = new Map(plan.job.processes.filter(({ main }) => main).map(({ rank, info }) => [rank, info]));
  const { period_ns: periodNs = 0, refused } = mains.get(own.rank)?.sampling ?? {};
  const peers = allPeers.filter((peer) => peer.samples && mains.get(peer.rank)?.sampling?.period_ns === periodNs);
  if (!own.samples || !(periodNs > 0) || peers.length === 0) return 'unsampled';
  const times = [own, ...peers].map((rank) => samples.read(rank.samples));
  const stacks = wholePeer?.samples ? [...samples.read(wholePeer.samples).keys()] : [];
  const common = new Set(stacks.flatMap(({ frames }) => frames.map(({ id }) => id)));
  const ofMain = Comparison.of(times, periodNs, 'main', costNs / 6, common);
  const main = narrowed(tell(ofMain, costNs / 3), ofMain, costNs);
  // A main thread that is blocked may be waiting for one of the others.
  const looksFurther = !main || main.manner === 'blocked';
  const helpers = looksFurther
    ? tell(Comparison.of(times, periodNs, 'helpers', costNs / 6, common), costNs / 3)
    : undefined;
  // Samples are coarser than the calls' times, which bound the main thread's excess.
  const more = (one: Told): string =>
    `${formatDuration(Math.min(one.excess.ns, one === main ? costNs : Infinity))} more`;
  const told = [main, helpers?.functions[0] === main?.functions[0] ? undefined : helpers].filter((one) => !!one);
  // Another tool's frames cannot be taken more densely, and ours would show more.
  if (told.length === 0) return refused || !mains.get(own.rank)?.coversWholeRun ? 'unsampled' : 'unclear';
  const clauses = told.map((one) => {
    if (one === main) return `spends ${more(one)} than ${than} ${one.where}`;
    return `${main ? 'while its other threads' : 'has threads that'} spend ${more(one)} than ${than.replace(/s$/, "s'")} ${one.where}`;
  });
  const [{ excess, functions }] = told;
  return {
    clause: clauses.join(', '),
    advice: advice[told[told.length - 1].manner],
    divides: told[told.length - 1].manner === 'sharing',
    isBlocked: main?.manner === 'blocked',
    sleeps: ofMain.excessOf(({ kind }) => (kind & SampleKind.blocked) !== 0, costNs / 6) !== undefined,
    evidence: { function: functions[0], function_ns: excess.ownNs, function_median_ns: excess.usualNs },
    functions: [...new Set(told.flatMap((one) => one.functions))],
  };
}

const isCollecting = ({ frames }: NamedStack): boolean => frames.at(-1) === garbageCollection;
const isNamedOwn = ({ own, named }: Frame): boolean => own && named;
const quoted = ({ name }: Frame): string => `\`${functionName(name)}\``;

function tell(all: Comparison, leastNs: number): Told | undefined {
  const found =
    all.slowFunction(({ frames }) => frames.filter(isNamedOwn), leastNs) ??
    all.slowFunction(({ frames }) => frames.filter(({ own }) => own), leastNs);
  const collecting = all.excessOf(isCollecting, Math.max(leastNs, most * (found?.ns ?? 0)));
  if (collecting?.isSure) {
    const frame = all.where(isCollecting).frameBy(ownFunctionOf, ({ id }) => id, most * collecting.ns);
    const where = `in Python's garbage collection${frame ? `, set off in ${located(frame)}` : ''}`;
    const functions = [garbageCollection.name, ...(frame ? [frame.name] : [])];
    return { excess: collecting, where, functions, manner: 'collecting' };
  }
  if (!found) return undefined;
  const caller = callerOf(found);
  const parts = partsOf(found);
  const isBroad = !caller || found.usualNs > found.ns / 4;
  const share = sum(parts.map(({ ns }) => ns)) / found.ns;
  if (isBroad ? share >= most : parts.length > 1 && share >= 0.8) {
    const [first, ...others] = parts.map((part) => describe(part, callerOf(part)));
    const also = others.map(({ excess, where }) => `, and ${formatDuration(excess.ns)} more ${where}`).join('');
    const functions = [...parts.map(({ frame }) => frame.name), ...[first, ...others].flatMap((one) => one.functions)];
    return { ...first, where: first.where + also, functions };
  }
  // That the time is somewhere under `main` says nothing.
  const isItsOwn = found.inside.excessOf((stack) => ownFunctionOf(stack)?.id === found.key, most * found.ns);
  return isItsOwn || hasCallers(found) ? describe(found, caller) : undefined;
}

/** Where no function under the sure one stands out for sure, the likeliest is named as that. */
function narrowed(sure: Told | undefined, all: Comparison, excessNs: number): Told | undefined {
  if (sure && (sure.manner === 'collecting' || sure.functions.length > 2)) return sure;
  const found = all.likeliestFunction(ownFunctionOf, excessNs);
  if (!found || sure?.excess.key === found.key) return sure;
  // A helper that all ranks use says less than the caller that only this rank reaches.
  if (sure && sure.excess.usualNs <= found.usualNs + sure.excess.ns / 10) return sure;
  const told = describe(found, callerOf(found));
  return { ...told, where: `${told.where}, by few samples` };
}

/** An overload that calls its namesake would read as a function that calls itself. */
function callerIn({ frames }: NamedStack, key: string): Frame | undefined {
  const at = frames.findIndex(({ id }) => id === key);
  return frames.slice(0, at).findLast((frame) => isNamedOwn(frame) && (at < 0 || quoted(frame) !== quoted(frames[at])));
}

const callerOf = ({ key, ns, inside }: SlowFunction): Frame | undefined =>
  inside.frameBy(
    (stack) => callerIn(stack, key),
    ({ id }) => id,
    most * ns,
  );

const hasCallers = ({ key, ns, inside }: SlowFunction): boolean =>
  inside.excessOf((stack) => callerIn(stack, key) !== undefined, most * ns) !== undefined;

/** What explains each of the two callees that have most of its excess. */
function partsOf({ key, ns, inside }: SlowFunction): SlowFunction[] {
  const deeper = ({ frames }: NamedStack): Frame[] =>
    frames.slice(frames.findLastIndex(({ id }) => id === key) + 1).filter(isNamedOwn);
  const calleeIn = (stack: NamedStack): string[] =>
    deeper(stack)
      .slice(0, 1)
      .map(({ id }) => id);
  const callees = inside
    .by(calleeIn, ns / 4)
    .filter(({ isSure }) => isSure)
    .slice(0, 2);
  return callees.flatMap(
    (callee) => inside.where((stack) => calleeIn(stack)[0] === callee.key).slowFunction(deeper, ns / 4) ?? [],
  );
}

function describe(found: SlowFunction, caller: Frame | undefined): Told {
  const { frame, inside, ns } = found;
  const isBlocked = inside.excessOf(({ kind }) => (kind & SampleKind.blocked) !== 0, most * ns) !== undefined;
  const callee = inside.frameBy(
    (stack) => stack.callee,
    ({ id }) => id,
    most * ns,
  );
  const how = isBlocked
    ? `, blocked${callee ? ` in ${quoted(callee)}` : ''}`
    : callee && `, mostly in ${quoted(callee)}`;
  return {
    excess: found,
    where: `in ${located(frame)}${caller ? `, called from ${quoted(caller)}` : ''}${how ?? ''}`,
    functions: [frame.name, ...(caller ? [caller.name] : [])],
    // Where the others spend time too, it has more of the same work.
    manner: isBlocked ? 'blocked' : found.usualNs > ns / 20 ? 'sharing' : 'running',
  };
}
