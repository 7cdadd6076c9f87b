// Sorts dumps into runs. Each is read twice: for its outline, and once all outlines are known, to be written.
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { formatLimits } from '../../../tables/records.ts';
import { InputError } from '../../base/errors.ts';
import { groupBy } from '../../base/lists.ts';
import { largest, smallest } from '../../base/numbers.ts';
import type { FilePart, Job } from '../../model/job.ts';
import { skip } from '../../model/skipped.ts';
import { reasonOf } from '../capture.ts';
import { readDump } from './dump.ts';
import { jobSizeOf, outOfStep } from './groups.ts';
import { historyOf } from './history.ts';
import { type Outline, outlineOf } from './outline.ts';
import { leastStillNs, Standstill } from './standstill.ts';
import { writeTrace } from './trace.ts';

/** `rankPattern` has a group around the rank in a path. */
export async function importDumps(
  files: FilePart[],
  scratch: string,
  rankPattern: RegExp | undefined,
  skipped: Job['skipped'],
): Promise<FilePart[]> {
  const lists = new Map<string, number[]>();
  const outlines: Outline[] = [];
  for (const file of files) {
    try {
      outlines.push(checked(outlineOf(file, rankOf(file, rankPattern), historyOf(await readDump(file)), lists)));
    } catch (error) {
      skipped.push(skip(file.label, 'notImported', reasonOf(error)));
    }
  }
  const traces: FilePart[] = [];
  const runs = findRuns(outlines, skipped);
  for (const [serial, all] of runs.entries()) {
    const older = outOfStep(all);
    const isLeftOver = (outline: Outline): boolean => (older.get(outline) ?? 0) >= leastStillNs;
    for (const { file } of all.filter(isLeftOver))
      skipped.push(skip(file.label, 'notImported', "it is older than the other ranks' dumps, and does not fit them"));
    const members = all.filter((outline) => !isLeftOver(outline));
    const standstill = new Standstill(
      members,
      members.some((outline) => older.has(outline)),
    );
    const name = runs.length > 1 ? `${basename(dirname(members[0].file.label))}-${serial + 1}` : 'flight-recorder';
    const run = { run: name, size: jobSizeOf(members), notices: standstill.notices };
    const firstNs = Math.min(standstill.endNs, smallest(members.map((outline) => outline.firstNs)));
    for (const outline of members) {
      const path = join(scratch, `dump-${traces.length}.rhpc.zst`);
      writeTrace(path, outline, historyOf(await readDump(outline.file)).launches, standstill, run, firstNs);
      traces.push({ label: outline.file.label, path, offset: 0, bytes: statSync(path).size });
    }
  }
  return traces;
}

const extension = /(\.(json|pkl|pickle))?(\.gz)?$/i;

/** PyTorch ends the name with it. */
function rankOf({ label }: FilePart, pattern: RegExp | undefined): number {
  const path = label.replace(extension, '');
  const spelt = /(?<![a-z]|local.?)rank[-_.= ]?(\d+)(?!.*\/)/i.exec(path);
  const rank = Number((pattern ? pattern.exec(label) : (spelt ?? /(?<!\d)(\d+)\D*$/.exec(path)))?.[1]);
  if (rank >= 0 && rank < formatLimits.ranks) return rank;
  throw new InputError(
    "it is a flight recorder's dump without a rank in its path; end its name with the rank, or give --rank-pattern",
  );
}

function checked(outline: Outline): Outline {
  const { rank, seats } = outline;
  const foreign = [...seats].find(([, { members }]) => members.length > 0 && !members.includes(rank));
  if (!foreign) return outline;
  throw new InputError(
    `its path says rank ${rank}, which is no member of its group ${foreign[0]}; give --rank-pattern`,
  );
}

/** The dumps of one folder and prefix belong together. Such sets join, as from several nodes, until a rank repeats. */
function findRuns(outlines: Outline[], skipped: Job['skipped']): Outline[][] {
  const stemOf = ({ file: { label } }: Outline): string =>
    join(dirname(label), basename(label).replace(extension, '').replace(/\d+/g, '#'));
  const isJson = ({ file }: Outline): number => Number(/\.json/i.test(basename(file.label)));
  const sets = [...groupBy(outlines, stemOf).values()].map((set) =>
    Array.from(groupBy(set, ({ rank }) => rank).values(), (same) => {
      // Only a pickle has stacks.
      const [kept, ...others] = same.sort((a, b) => b.lastNs - a.lastNs || isJson(a) - isJson(b));
      for (const { file } of others) skipped.push(skip(file.label, 'sameProcess', kept.file.label));
      return kept;
    }),
  );
  const lastOf = (set: Outline[]): number => largest(set.map(({ lastNs }) => lastNs)) || set[0].writtenNs;
  const runs: Map<number, Outline>[] = [];
  for (const { set } of sets.map((set) => ({ set, lastNs: lastOf(set) })).sort((a, b) => a.lastNs - b.lastNs)) {
    if (runs.length === 0 || set.some(({ rank }) => runs[runs.length - 1].has(rank))) runs.push(new Map());
    for (const outline of set) runs[runs.length - 1].set(outline.rank, outline);
  }
  return runs.map((run) => [...run.values()].sort((a, b) => a.rank - b.rank));
}
