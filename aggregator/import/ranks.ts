// Gives each capture its host, its rank and its run.

import { basename, dirname } from 'node:path';
import { formatLimits } from '../../tables/records.ts';
import { UsageError } from '../base/errors.ts';
import { append, groupBy } from '../base/lists.ts';
import type { Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';
import type { Capture } from './capture.ts';

const example = "'out_%rank%/'";
const advice = `To name them, give a pattern of their paths to --rank-pattern or ROCPROF_HPC_RANK_PATTERN, as in ${example}.`;

export interface ImportedRun {
  captures: Capture[];
  size: number;
}

export function compileRankPattern(text: string | undefined): RegExp | undefined {
  if (!text) return undefined;
  const refusal = (why: string) => new UsageError(`ROCPROF_HPC_RANK_PATTERN "${text}" ${why}, as in ${example}`);
  const source = text.replace('%rank%', '(\\d+)');
  if (!/\((?!\?[:=!]|\?<[=!])/.test(source)) throw refusal('needs %rank% or a group around the rank');
  try {
    return new RegExp(source);
  } catch {
    throw refusal('is no regular expression; write one with a group around the rank');
  }
}

export function findRuns(all: Capture[], pattern: RegExp | undefined, skipped: Job['skipped']): ImportedRun[] {
  for (const capture of all) nameRank(capture, pattern);
  const captures = withoutCopies(all, skipped);
  const runs: Capture[][] = [];
  for (const similar of groupBy(captures, kindOfRun).values()) {
    const unnamed = similar.filter(({ info }) => info.rank === undefined);
    rankByNumbersInPaths(unnamed);
    const named = similar.filter(({ info }) => info.rank !== undefined);
    runs.push(...splitWhereRanksRepeat(named), ...rankByOrder(unnamed.filter(({ info }) => info.rank === undefined)));
  }
  const timesNamed = new Map<string, number>();
  return runs.map((members) => {
    const stem = runName(members);
    const serial = (timesNamed.get(stem) ?? 0) + 1;
    timesNamed.set(stem, serial);
    const size = members.reduce((most, { info }) => Math.max(most, info.size ?? 0, (info.rank as number) + 1), 0);
    for (const { info } of members) {
      Object.assign(info, { size, run: serial === 1 ? stem : `${stem}-${serial}` });
      info.host ??= `host-of-rank-${info.rank}`;
    }
    return { captures: members.sort((a, b) => (a.info.rank as number) - (b.info.rank as number)), size };
  });
}

function runName([{ label, source }, ...others]: Capture[]): string {
  const own = others.length === 0 && /^[\w-]+/.exec(basename(label))?.[0];
  return passIn(label) ?? (own || source);
}

/** Each pass of a counter collection ran the job again, into a folder of its own. */
function passIn(label: string): string | undefined {
  return /(?:^|\/)((?:pmc|pass)_\d+)\//.exec(label)?.[1];
}

function nameRank({ info, label }: Capture, pattern: RegExp | undefined): void {
  if (!isRank(info.rank)) info.rank = undefined;
  if (!isRank((info.size ?? 0) - 1)) info.size = undefined;
  const given = pattern && Number(pattern.exec(label)?.[1]);
  if (pattern && !isRank(given) && info.rank === undefined) {
    throw new UsageError(
      `ROCPROF_HPC_RANK_PATTERN finds no rank in ${label}; %rank% or its first group must take the number`,
    );
  }
  const spelt = [...label.matchAll(/(?<![a-z]|local.?)(?:rank|worker)[-_.= ]?(\d+)/gi)].at(-1)?.[1];
  const rank = isRank(given) ? given : info.rank === undefined ? Number(spelt) : undefined;
  if (isRank(rank)) Object.assign(info, { rank, rank_source: 'path' });
}

function isRank(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) < formatLimits.ranks;
}

/** Captures whose events begin and end in the same nanosecond are one process, unless they are of different ranks. */
function withoutCopies(captures: Capture[], skipped: Job['skipped']): Capture[] {
  const kept = new Set<Capture>();
  const bySpan = new Map<string, Capture[]>();
  const tellsLess = ({ info, label }: Capture): number =>
    Number(info.rank === undefined) + Number(!/\.json|\.db/.test(label));
  for (const capture of captures.toSorted((a, b) => tellsLess(a) - tellsLess(b))) {
    const key = capture.spanNs?.join() ?? capture.label;
    const { rank } = capture.info;
    const original = bySpan.get(key)?.find(({ info }) => rank === undefined || info.rank === rank);
    if (original) skipped.push(skip(capture.label, 'sameProcess', original.label));
    else {
      append(bySpan, key, capture);
      kept.add(capture);
    }
  }
  return captures.filter((capture) => kept.has(capture));
}

function kindOfRun({ source, info, label }: Capture): string {
  return JSON.stringify([source, info.job, info.size, passIn(label)]);
}

/** If exactly one place in the paths holds each of the numbers from 0 up, those are the ranks. */
function rankByNumbersInPaths(captures: Capture[]): void {
  const numbers = captures.map(({ label }) => (label.match(/\d+/g) ?? []).map(Number).reverse());
  const countsUp = (at: number): boolean =>
    new Set(numbers.map((own) => own[at]).filter((number) => number < captures.length)).size === captures.length;
  const indexes = (numbers[0] ?? []).map((_, at) => at).filter(countsUp);
  if (captures.length < 2 || indexes.length === 0) return;
  if (indexes.some((at) => numbers.some((own) => own[at] !== own[indexes[0]]))) return;
  for (const [index, { info }] of captures.entries()) {
    Object.assign(info, { rank: numbers[index][indexes[0]], rank_source: 'path' });
  }
}

/**
 * A profiler's schedule writes a file a rank for each of its cycles, which the wall clock puts in order. Boot clocks
 * cannot, so there each rank's second file is of the second run.
 */
function splitWhereRanksRepeat(captures: Capture[]): Capture[][] {
  const runs: Map<number | undefined, Capture>[] = [];
  const hasWallClock = captures[0]?.source === 'pytorch';
  for (const capture of captures.toSorted(hasWallClock ? byStart : (a, b) => byRun(a, b) || byStart(a, b))) {
    const { rank } = capture.info;
    const isOpen = (run: Map<number | undefined, Capture>): boolean => !run.has(rank);
    const run = (hasWallClock ? runs.slice(-1) : runs).find(isOpen) ?? runs[runs.push(new Map()) - 1];
    run.set(rank, capture);
  }
  return runs.map((run) => [...run.values()]);
}

/** Processes that share a clock and never ran at the same time are of different runs. */
function rankByOrder(captures: Capture[]): Capture[][] {
  const runs: Capture[][] = [];
  const clockOf = ({ info, label }: Capture): string => info.host ?? dirname(label);
  for (const [, onHost] of [...groupBy(captures, clockOf)].sort(([a], [b]) =>
    a.localeCompare(b, 'en', { numeric: true }),
  )) {
    let [run, endNs] = [-1, -1n];
    const together = new Map<number, Capture[]>();
    for (const capture of onHost.sort(byStart)) {
      const [start, end] = capture.spanNs ?? [0n, 0n];
      if (start > endNs) run++;
      if (end > endNs) endNs = end;
      append(together, run, capture);
    }
    for (const [index, members] of together) {
      runs[index] = [
        ...(runs[index] ?? []),
        ...members.sort((a, b) => (a.info.pid ?? 0) - (b.info.pid ?? 0) || byRun(a, b)),
      ];
    }
  }
  for (const members of runs) {
    for (const [rank, { info }] of members.entries()) Object.assign(info, { rank, rank_source: 'order' });
    if (captures.length === 1) continue;
    const shown = members
      .slice(0, 3)
      .map(({ label }, rank) => `${rank} is ${basename(dirname(label))}/${basename(label)}`);
    const apart = runs.length > 1 ? ' Those that did not overlap in time are taken for separate runs.' : '';
    const list = `${shown.join(', ')}${members.length > 3 ? ' …' : ''}`;
    members[0].notices.push(
      `The files name no ranks, so they are numbered by host and process id (${list}).${apart} ${advice}`,
    );
  }
  return runs;
}

function byStart(a: Capture, b: Capture): number {
  return Number((a.spanNs?.[0] ?? 0n) - (b.spanNs?.[0] ?? 0n));
}

/** Runs that were written to folders of their own sort by those. */
function byRun(a: Capture, b: Capture): number {
  return dirname(a.label).localeCompare(dirname(b.label), 'en', { numeric: true });
}
