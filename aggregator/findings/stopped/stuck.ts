// The function and line that an absent rank is stuck on. One sample of a loop shows any of the functions that it calls,
// so the last seconds' samples are asked for the innermost one that the thread has not left.

import { SampleFlag } from '../../../tables/records.ts';
import { groupBy } from '../../base/lists.ts';
import { addTo, entry, sum, top } from '../../base/numbers.ts';
import { agreeing, capitalised, counted, listed } from '../../base/words.ts';
import { type Frame, instructionsOf } from '../../model/frames.ts';
import type { Merge } from '../../model/merge.ts';
import { frameName, outlinesOf, type RawStack, sourceSuffix } from '../../model/outline.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { latestStacks, type ThreadStack } from '../../profile/latest-stacks.ts';
import { largestFirst } from '../groups.ts';
import { hasDroppedOut } from './awaited.ts';
import { type Position, settledNs } from './positions.ts';
import { recentNs } from './recent.ts';

interface Sighting extends RawStack {
  thread: number;
  collecting: boolean;
  ns: number;
}

interface Spot {
  frame: Frame;
  caller: Frame | undefined;
  /** As in `blocked there in read`. */
  doing: string;
}

export interface Stuck {
  /** Sentences, each after a space. */
  text: string;
  /** Where most of the ranks' main threads are. */
  frame: Frame;
}

const mostRanks = 16;
const mostSpots = 2;
/** A torn stack or two must not move the answer outwards. */
const steadyShare = 0.9;

/** Undefined if the traces hold no stack of these ranks' main threads. */
export async function findStuck(merge: Merge, absentees: Position[]): Promise<Stuck | undefined> {
  const asked = absentees.filter((one) => one.life !== 'finished' && !hasDroppedOut(one)).slice(0, mostRanks);
  const sightings = asked.map((position) => sightingsOf(merge, position));
  const all = sightings.flat();
  const outlines = new Map((await outlinesOf(merge.symbols, all)).map((frames, index) => [all[index], frames]));
  const ranks = asked.flatMap((position, index) => {
    const threads = groupBy(sightings[index], ({ thread }) => thread);
    const spots = new Map([...threads].map(([thread, seen]) => [thread, spotOf(seen, outlines)]));
    const main = spots.get(position.process.info.pid);
    const others = [...spots.values()].filter((spot) => spot !== main && spot.frame.own);
    return main ? [{ ...position, main, others }] : [];
  });
  if (ranks.length === 0) return undefined;
  const groups = largestFirst(ranks, ({ main }) => placeOf(main.frame));
  const sentences = groups.slice(0, mostSpots).map((group) => {
    const [{ main, life }] = group;
    const from = main.caller ? `, called from ${placeOf(main.caller)}` : '';
    const who = capitalised(nameRanks(group.map(({ rank }) => rank)));
    return ` ${who} ${verb(group, life)} in ${placeOf(main.frame)}${from}, and ${main.doing}.`;
  });
  const [[first]] = groups;
  return { text: sentences.join('') + otherThreads(first.others, first), frame: first.main.frame };
}

function otherThreads(spots: Spot[], { rank, life }: Position): string {
  // One thread that is unlike the rest of a pool is the telling one.
  const groups = largestFirst(spots, ({ frame }) => placeOf(frame)).reverse();
  const clauses = groups.map(
    (group) => `${counted(group.length, 'other thread')} ${verb(group, life)} in ${placeOf(group[0].frame)}`,
  );
  return clauses.length > 0 ? ` In rank ${rank}, ${listed(clauses.slice(0, mostSpots))}.` : '';
}

const verb = (things: unknown[], life: Position['life']): string =>
  life === 'running' ? agreeing(things, 'is', 'are') : agreeing(things, 'was', 'were');

const quoted = (frame: Frame): string => `\`${frameName(frame)}\``;
const placeOf = (frame: Frame): string => quoted(frame) + sourceSuffix(frame);

/** Like samples are summed. A thread that has none, or has slept through all of them, is known by its latest stack. */
function sightingsOf(merge: Merge, { process, heardNs, lastCall }: Position): Sighting[] {
  const latest = latestStacks(merge, process);
  const moving = new Set(latest.flatMap(({ thread, blocked, forNs }) => (blocked && forNs >= recentNs ? [] : thread)));
  const window = { startNs: Math.max(heardNs - recentNs, lastCall?.endNs ?? 0), endNs: heardNs + 1 };
  const rows = new Map<string, { thread: number; stack: number; offset: number; flags: number; ns: number }>();
  for (const { stackSample: sample } of moving.size > 0 ? merge.events(process, window) : []) {
    for (let row = 0; row < sample.length; row++) {
      const [thread, stack, offset, flags] = [sample.thread, sample.stack, sample.offset, sample.flags].map(
        (column) => column[row],
      );
      // A sum of samples is taken as spread evenly over its time.
      const share = (sample.end[row] - window.startNs) / Math.max(1, sample.end[row] - sample.start[row]);
      if (share <= 0 || !stack || !moving.has(thread)) continue;
      const alike = entry(rows, `${thread} ${stack} ${offset} ${flags}`, () => ({
        thread,
        stack,
        offset,
        flags,
        ns: 0,
      }));
      alike.ns += Math.min(1, share) * sample.duration[row];
    }
  }
  const stacks = merge.stacks(process, { nodes: Array.from(rows.values(), ({ stack }) => stack), sites: [] });
  const sampled = Array.from(rows.values(), ({ thread, stack, offset, flags, ns }) => ({
    ...{ thread, ns, instructions: instructionsOf(stacks, stack, offset) },
    ...{ blocked: (flags & SampleFlag.blocked) !== 0, collecting: (flags & SampleFlag.collecting) !== 0 },
  }));
  const seen = new Set(sampled.map(({ thread }) => thread));
  const still = latest.flatMap((one) => (seen.has(one.thread) ? [] : { ...one, collecting: false, ns: 1 }));
  // What it did before it went on unseen says nothing of where it is.
  const isUnseen = ({ instructions, forNs }: ThreadStack): boolean =>
    instructions.length === 0 && (forNs >= settledNs || process.info.sampling?.refused !== undefined);
  const unseen = new Set(latest.filter(isUnseen).map(({ thread }) => thread));
  return [...sampled, ...still].filter(({ thread, instructions }) => instructions.length > 0 && !unseen.has(thread));
}

function spotOf(sightings: Sighting[], outlines: Map<Sighting, Frame[]>): Spot {
  const framesOf = (sighting: Sighting): Frame[] => outlines.get(sighting) as Frame[];
  const timeOf = (some: Sighting[]): number => sum(some.map(({ ns }) => ns));
  const mostOf = (some: Sighting[], keyOf: (sighting: Sighting) => unknown): Sighting[] =>
    [...groupBy(some, keyOf).values()].reduce((most, group) => (timeOf(group) > timeOf(most) ? group : most));

  const inside = new Map<string, number>();
  for (const sighting of sightings) {
    for (const id of new Set(framesOf(sighting).flatMap(({ id, own }) => (own ? id : []))))
      addTo(inside, id, sighting.ns);
  }
  const leastNs = steadyShare * (top(inside, 1)[0]?.[1] ?? 0);
  const steadyDepth = (sighting: Sighting): number =>
    framesOf(sighting).findLastIndex(({ id }) => (inside.get(id) ?? -1) >= leastNs);
  const inOwnCode = sightings.filter((sighting) => steadyDepth(sighting) >= 0);
  const frameOf = (sighting: Sighting, inwards = 0): Frame | undefined =>
    framesOf(sighting)[Math.max(0, steadyDepth(sighting)) + inwards];
  const onLine = mostOf(inOwnCode.length > 0 ? inOwnCode : sightings, (one) => placeOf(frameOf(one) as Frame));
  const alike = mostOf(onLine, (one) => `${frameOf(one, 1)?.id} ${one.blocked} ${one.collecting}`);
  const [sighting] = alike;
  const callee = frameOf(sighting, 1);
  const mostly = timeOf(alike) < steadyShare * timeOf(onLine) ? 'often ' : '';
  const doing = sighting.collecting
    ? 'collecting garbage there'
    : `${sighting.blocked ? 'blocked' : 'running'} there${callee ? ` in ${quoted(callee)}` : ''}`;
  return { frame: frameOf(sighting) as Frame, caller: frameOf(sighting, -1), doing: mostly + doing };
}
