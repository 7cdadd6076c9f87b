// Keeps the runs in one folder apart. Equal ids are one run until a rank repeats; without an id, overlap in time decides.
import { basename } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { largest, smallest } from '../base/numbers.ts';
import type { Run } from '../model/job.ts';
import type { Family } from './families.ts';
import type { Surveyed } from './survey.ts';

export interface FoundRun extends Run {
  families: Family[];
}

interface Group {
  id: string | undefined;
  byRank: Map<number, Family>;
  startMs: number;
  endMs: number;
  first: Surveyed;
}

/** Some of PyTorch's traces count from boot where others count from 1970. */
const earliestDateMs = Date.UTC(2000, 0);

/** Oldest first. */
export function findRuns(families: Family[]): FoundRun[] {
  const groupsByKey = new Map<string, Group[]>();
  const spans = families.map((family) => ({ family, span: spanMs(family.main) }));
  for (const { family, span } of spans.sort((a, b) => a.span[0] - b.span[0])) {
    const { info } = family.main;
    const id = info.run || (info.coversWholeRun ? undefined : info.source);
    const key = JSON.stringify([info.source, id ?? [info.job, info.size]]);
    const groups = groupsByKey.get(key) ?? [];
    groupsByKey.set(key, groups);
    const [startMs, endMs] = span;
    const open = groups.filter((group) => !group.byRank.has(info.rank));
    const overlapping = open.filter((group) => startMs <= group.endMs);
    let group =
      overlapping.find(({ first }) => areSiblings(first, family.main)) ??
      overlapping.find(({ first }) => first.info.command === info.command) ??
      overlapping.at(0);
    if (!group) {
      group = { id, byRank: new Map(), startMs, endMs, first: family.main };
      groups.push(group);
    }
    group.byRank.set(info.rank, family);
    group.endMs = Math.max(group.endMs, endMs);
  }

  const timesNamed = new Map<string, number>();
  const groups = [...groupsByKey.values()].flatMap(joinUntilRankRepeats).sort((a, b) => a.startMs - b.startMs);
  return groups.map(({ id, byRank, startMs }) => {
    const started = startMs > earliestDateMs && startMs < 1e14 ? new Date(startMs).toISOString() : null;
    const stem = id ?? started ?? 'run';
    const serial = (timesNamed.get(stem) ?? 0) + 1;
    timesNamed.set(stem, serial);
    const members = [...byRank.values()].sort((a, b) => a.main.info.rank - b.main.info.rank);
    const { job, command } = members[0].main.info;
    const name = serial === 1 ? stem : `${stem}+${serial}`;
    return { name, job: job ?? null, command: command ?? [], ranks: members.length, started, families: members };
  });
}

/** Whole groups are compared, so that the first rank of a restart cannot fill a gap in the attempt before it. */
function joinUntilRankRepeats(groups: Group[]): Group[] {
  const joined: Group[] = [];
  for (const group of groups) {
    const last = joined.at(-1);
    if (last?.id === undefined || [...group.byRank.keys()].some((rank) => last.byRank.has(rank))) joined.push(group);
    else for (const [rank, family] of group.byRank) last.byRank.set(rank, family);
  }
  return joined;
}

/**
 * Other tools write a file for any process and any cycle of profiling. So of those runs, the fullest of the last that
 * ran side by side is taken, and a remnant with at most half of its ranks gives way to one that has more.
 */
function likeliest(runs: FoundRun[]): FoundRun {
  const newest = runs[runs.length - 1];
  const isImported = ({ families }: FoundRun): boolean => !families[0].main.info.coversWholeRun;
  if (!isImported(newest)) return newest;
  const imported = runs.filter(isImported);
  const isRemnant = ({ ranks, families }: FoundRun): boolean =>
    2 * ranks <= (families[0].main.info.size ?? 0) && imported.some((other) => other.ranks > ranks);
  const spans = imported.filter((run) => !isRemnant(run)).map((run) => ({ run, ...spanOf(run) }));
  const last = spans[spans.length - 1];
  const together = spans.filter(({ endMs }) => endMs > last.startMs && Number.isFinite(endMs));
  return together.sort((a, b) => a.run.ranks - b.run.ranks || a.endMs - b.endMs).at(-1)?.run ?? last.run;
}

/** The one with this name, or the newest of the job with this id. With neither, the newest. */
export function chooseRun(runs: FoundRun[], wanted: string | undefined): FoundRun {
  if (wanted === undefined) return likeliest(runs);
  const run = runs.find(({ name }) => name === wanted) ?? runs.findLast(({ job }) => job === wanted);
  if (run) return run;
  const names = runs.slice(-10).map(({ name }) => name);
  throw new UsageError(`there is no run "${wanted}" here; --run takes ${names.join(', ')}`);
}

/** What another run's report may tell of it. Its arguments are none of those readers' business. */
export function outlineOf({ name, job, command, ranks, started }: Run): Run {
  // A process that has set its title has its whole command line in the first word.
  const program = command.slice(0, 1).map((word) => basename(word.split(' ')[0]));
  return { name, job, command: program, ranks, started };
}

export function spanOf({ families }: FoundRun): { startMs: number; endMs: number } {
  const spans = families.map(({ main }) => spanMs(main));
  return { startMs: smallest(spans.map(([start]) => start)), endMs: largest(spans.map(([, end]) => end)) };
}

/** In Unix time. A trace with no wall clock lasts for ever. */
function spanMs({ info, firstNs, lastNs }: Surveyed): [number, number] {
  if (!info.origin.real_ns) return [0, Number.POSITIVE_INFINITY];
  const originMs = Number(info.origin.real_ns) / 1e6;
  return [originMs + firstNs / 1e6, originMs + lastNs / 1e6];
}

export function areSiblings({ info: a }: Surveyed, { info: b }: Surveyed): boolean {
  return a.host === b.host && a.ancestors?.[0] !== undefined && a.ancestors[0].pid === b.ancestors?.[0]?.pid;
}
