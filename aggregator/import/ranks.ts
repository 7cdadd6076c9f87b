// Gives each capture its host, its rank and its run.

import { basename, dirname } from 'node:path';
import { formatLimits } from '../../tables/records.ts';
import { UsageError } from '../base/errors.ts';
import { append, groupBy } from '../base/lists.ts';
import type { Job } from '../model/job.ts';
import { withoutCopies, withoutHelpers } from './bystanders.ts';
import type { Capture } from './capture.ts';
import { byFolder, byStart, type NamedRun, splitWhereRanksRepeat } from './replicas.ts';
import { unknownHost } from './shared-hosts.ts';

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
  const distinct = withoutCopies(all, skipped);
  const rankUnnamed = (captures: Capture[]): Capture[][] => {
    const kinds = [...groupBy(captures, kindOfRun).values()];
    for (const similar of kinds) rankByNumbersInPaths(similar.filter(({ info }) => info.rank === undefined));
    return kinds;
  };
  // A rank that its path numbers is no helper, and a helper's path may spoil the others' numbers.
  rankUnnamed(distinct);
  const sameTool = groupBy(distinct, ({ source, label }) => `${source} ${passIn(label)}`);
  const runs: NamedRun[] = [];
  for (const similar of rankUnnamed([...sameTool.values()].flatMap((some) => withoutHelpers(some, skipped)))) {
    const [named, unnamed] = [true, false].map((is) => similar.filter(({ info }) => is === (info.rank !== undefined)));
    runs.push(...splitWhereRanksRepeat(named), ...rankByOrder(unnamed).map((captures) => ({ captures })));
  }
  const timesNamed = new Map<string, number>();
  return runs.map(({ captures: members, name }) => {
    const stem = basename(name ?? '') || runName(members);
    const serial = (timesNamed.get(stem) ?? 0) + 1;
    timesNamed.set(stem, serial);
    const size = members.reduce((most, { info }) => Math.max(most, info.size ?? 0, (info.rank as number) + 1), 0);
    for (const { info } of members) {
      Object.assign(info, { size, run: serial === 1 ? stem : `${stem}-${serial}` });
      info.host ??= unknownHost([info.rank as number]);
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

function nameRank({ info, label, isJoined }: Capture, pattern: RegExp | undefined): void {
  if (!isRank(info.rank)) info.rank = undefined;
  if (!isRank((info.size ?? 0) - 1)) info.size = undefined;
  if (isJoined) return;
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
        ...members.sort((a, b) => (a.info.pid ?? 0) - (b.info.pid ?? 0) || byFolder(a, b)),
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
