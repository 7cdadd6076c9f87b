// All ranks' latest stacks as one tree, in which ranks stay together for as long as their callers are the same.
import { entry } from '../base/numbers.ts';
import { type Frame, keyOfInstruction } from '../model/frames.ts';
import type { Merge } from '../model/merge.ts';
import { frameName, outlinesOf, sourceSuffix } from '../model/outline.ts';
import { latestStacks, type ThreadStack } from '../profile/latest-stacks.ts';

export interface StackBranch {
  /** As in `solve (solve.c:88)`. */
  frame: string;
  ranks: number[];
  threads: number;
  /** If all of them sleep in this very frame: for how long at least. */
  blocked_ns: number | null;
  /** Most ranks first. */
  callees: StackBranch[];
}

export interface StackTree {
  main_threads: StackBranch[];
  other_threads: StackBranch[];
  /** Other threads that sleep, and have no frame of the app's. */
  idle_threads: { ranks: number[]; threads: number };
}

export type StackSource = Pick<Merge, 'job' | 'state' | 'stacks' | 'symbols'>;

export const unseenFrame = '(no stack)';
const cutFrame = '(callers unknown)';

interface Sighting {
  rank: number;
  isMain: boolean;
  forNs: number;
}

export async function stackTreeOf(merge: StackSource): Promise<StackTree> {
  // Like stacks are kept once, so memory follows the threads and not their frames.
  const classes = new Map<string, ThreadStack & { sightings: Sighting[] }>();
  for (const process of merge.job.processes) {
    for (const stack of latestStacks(merge, process)) {
      const key = [stack.call, stack.blocked, stack.cut, ...stack.instructions.map(keyOfInstruction)].join('\n');
      const isMain = process.main && stack.thread === process.info.pid;
      entry(classes, key, () => ({ ...stack, sightings: [] as Sighting[] })).sightings.push({
        ...{ rank: process.rank, isMain, forNs: stack.forNs },
      });
    }
  }
  const stacks = [...classes.values()];
  const outlines = await outlinesOf(merge.symbols, stacks);
  const [main, others, idle] = [new Node(), new Node(), new Node()];
  for (const [index, stack] of stacks.entries()) {
    const isOwn = outlines[index].some(({ own }) => own);
    const path = pathOf(stack, outlines[index], isOwn);
    for (const { rank, isMain, forNs } of stack.sightings) {
      const isIdle = stack.blocked && !isOwn && !stack.call;
      // A library that polls sleeps now and then, so the time in a call is never called sleep.
      (isMain ? main : isIdle ? idle : others).add(path, rank, stack.blocked && !stack.call ? forNs : null);
    }
  }
  const { ranks, threads } = idle.branch('');
  return {
    main_threads: main.branch('').callees,
    other_threads: others.branch('').callees,
    idle_threads: { ranks, threads },
  };
}

/** Ranks that poll are each elsewhere in the library, so a path ends at the call, or at a helper's library. */
function pathOf({ call, cut, blocked }: ThreadStack, frames: Frame[], isOwn: boolean): string[] {
  const shown = call ? frames.filter(({ own }) => own) : frames;
  const labels = shown.map((frame) =>
    isOwn || blocked ? frameName(frame) + sourceSuffix(frame) : frameName({ ...frame, named: false }),
  );
  const path = [...(cut && isOwn ? [cutFrame] : []), ...labels, ...(call ? [call] : [])];
  return path.length > 0 ? path : [unseenFrame];
}

class Node {
  private readonly callees = new Map<string, Node>();
  private readonly ranks = new Set<number>();
  private threads = 0;
  private blockedNs: number | null = Number.POSITIVE_INFINITY;

  add(path: string[], rank: number, blockedNs: number | null, depth = 0): void {
    this.ranks.add(rank);
    this.threads++;
    const endsHere = depth === path.length;
    this.blockedNs =
      endsHere && blockedNs !== null && this.blockedNs !== null ? Math.min(this.blockedNs, blockedNs) : null;
    if (!endsHere) entry(this.callees, path[depth], () => new Node()).add(path, rank, blockedNs, depth + 1);
  }

  branch(frame: string): StackBranch {
    const callees = Array.from(this.callees, ([label, node]) => node.branch(label));
    return {
      ...{ frame, ranks: [...this.ranks].sort((a, b) => a - b), threads: this.threads },
      blocked_ns: this.blockedNs === null ? null : Math.round(this.blockedNs),
      callees: callees.sort((a, b) => b.ranks.length - a.ranks.length || a.ranks[0] - b.ranks[0]),
    };
  }
}
