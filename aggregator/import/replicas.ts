// Parts captures whose ranks repeat into runs: the cycles of a profiler's schedule, reruns, and replicas that ran at once.
import { basename, dirname } from 'node:path';
import { groupBy } from '../base/lists.ts';
import { largest } from '../base/numbers.ts';
import { overlap } from './bystanders.ts';
import type { Capture } from './capture.ts';

export interface NamedRun {
  captures: Capture[];
  /** What the paths of a replica have in common. */
  name?: string;
}

type Run = Map<number | undefined, Capture>;

export function splitWhereRanksRepeat(captures: Capture[]): NamedRun[] {
  const listed = (runs: Run[], name?: string): NamedRun[] => runs.map((run) => ({ captures: [...run.values()], name }));
  if (captures[0]?.source !== 'pytorch') return listed(inOrder(captures));
  const replicas = runAtOnce(captures) ? byPath(captures) : undefined;
  return replicas ? [...replicas].flatMap(([name, own]) => listed(inTime(own), name)) : listed(inTime(captures));
}

const byRank = (captures: Capture[]) => groupBy(captures, ({ info }) => info.rank);

function runAtOnce(captures: Capture[]): boolean {
  return [...byRank(captures).values()].some((same) =>
    same.sort(byStart).some((capture, index) => index > 0 && overlap(same[index - 1], capture)),
  );
}

/** By the folder, the word of the name or the host that parts them into the fewest runs which have most ranks. */
function byPath(captures: Capture[]): Map<string, Capture[]> | undefined {
  const words = new Map(captures.map((capture) => [capture, basename(capture.label).split(/[^a-z\d]+/i)]));
  const keys: ((capture: Capture) => string)[] = [
    ({ label }) => dirname(label),
    ...(words.get(captures[0]) as string[]).map((_, at) => (capture: Capture) => words.get(capture)?.[at] ?? ''),
    ({ info }) => info.host ?? '',
  ];
  const ranks = byRank(captures).size;
  const [best] = keys
    .map((keyOf) => groupBy(captures, keyOf))
    .filter((parts) => [...parts.values()].every((own) => 2 * byRank(own).size > ranks && !runAtOnce(own)))
    .sort((a, b) => a.size - b.size);
  return best;
}

/** A file joins a run that went on beside it, and of several the one whose last collective ends nearest to its own. */
function inTime(captures: Capture[]): Run[] {
  const runs: { members: Run; untilNs: bigint; lastEndNs: bigint }[] = [];
  for (const capture of captures.toSorted(byStart)) {
    const { info, rcclKernels, baseNs } = capture;
    const [fromNs, untilNs] = capture.spanNs ?? [0n, 0n];
    const ends = rcclKernels.map(({ end }) => end);
    const lastEndNs = ends.length > 0 ? baseNs + BigInt(Math.round(largest(ends))) : untilNs;
    const apartNs = (run: (typeof runs)[0]): number => Math.abs(Number(run.lastEndNs - lastEndNs));
    const open = runs.filter((run) => run.untilNs >= fromNs && !run.members.has(info.rank));
    const [run = runs[runs.push({ members: new Map(), untilNs, lastEndNs }) - 1]] = open.sort(
      (a, b) => apartNs(a) - apartNs(b),
    );
    run.members.set(info.rank, capture);
    if (untilNs > run.untilNs) run.untilNs = untilNs;
  }
  // Clocks may differ by more than a trace lasts.
  const joined: Run[] = [];
  for (const { members } of runs) {
    const last = joined.at(-1);
    if (!last || [...members.keys()].some((rank) => last.has(rank))) joined.push(members);
    else for (const [rank, capture] of members) last.set(rank, capture);
  }
  return joined;
}

/** Boot clocks cannot put files in order, so each rank's second file is of the second run. */
function inOrder(captures: Capture[]): Run[] {
  const runs: Run[] = [];
  for (const capture of captures.toSorted((a, b) => byFolder(a, b) || byStart(a, b))) {
    const { rank } = capture.info;
    (runs.find((run) => !run.has(rank)) ?? runs[runs.push(new Map()) - 1]).set(rank, capture);
  }
  return runs;
}

export function byStart(a: Capture, b: Capture): number {
  return Number((a.spanNs?.[0] ?? 0n) - (b.spanNs?.[0] ?? 0n));
}

/** Runs that were written to folders of their own sort by those. */
export function byFolder(a: Capture, b: Capture): number {
  return dirname(a.label).localeCompare(dirname(b.label), 'en', { numeric: true });
}
