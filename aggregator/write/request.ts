// What the user asked to have written, checked.
import { statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { findOption, settingOf } from '../../tables/options.ts';
import { UsageError } from '../base/errors.ts';
import { formatBytes, formatDuration } from '../base/units.ts';
import type { Settings } from '../model/merge.ts';
import { formatRankList, nameRanks } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import type { Selection, Window } from './timeline/plan.ts';

const smallestBudget = 50e3;

/** The exports to write. `pftrace` is accepted too, and is always written. */
export function chosenFormats(settings: Settings): string[] {
  const known = findOption('output-format')?.value?.kind as readonly string[];
  const named: string[] = (settings.ROCPROF_OUTPUT_FORMAT ?? '').toLowerCase().match(/[^\s,;:]+/g) ?? [];
  const unknown = named.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`unknown output format '${unknown}': use ${known.join(', ')}`);
  return known.filter((name) => name !== 'pftrace' && named.includes(name));
}

export function timelineBudget(settings: Settings): number {
  const given = settingOf(settings, 'ROCPROF_HPC_TIMELINE_BUDGET');
  const [, number, unit] = /^\s*(\d+(?:\.\d+)?)\s*([kmg]?)b?\s*$/i.exec(given) ?? [];
  const bytes = Number(number) * 1000 ** (unit ? 'kmg'.indexOf(unit.toLowerCase()) + 1 : 0);
  if (bytes >= smallestBudget) return bytes;
  throw new UsageError(`the timeline budget '${given}' is no size of ${formatBytes(smallestBudget)} or more: try 200M`);
}

export function selection(summary: Summary, wantedRanks?: number[], time?: Window): Selection {
  const traced = summary.ranks.map(({ rank }) => rank);
  const wanted = new Set(wantedRanks ?? traced);
  const ranks = traced.filter((rank) => wanted.has(rank));
  if (wantedRanks && ranks.length === 0) {
    throw new UsageError(
      `--ranks selects nothing: there is no trace of ${nameRanks(wantedRanks)}; choose from ${formatRankList(traced, 6)}`,
    );
  }
  if (time && !(time.startNs < Math.min(time.endNs, summary.job.wall_ns))) {
    const length = formatDuration(summary.job.wall_ns);
    throw new UsageError(`--time selects nothing: give a start before its end, within the job's ${length}`);
  }
  return { ranks, window: time ?? { startNs: Number.NEGATIVE_INFINITY, endNs: Number.POSITIVE_INFINITY } };
}

/** `report/` in the nearest folder that holds all of `paths`. */
export function outputFolder(paths: string[]): string {
  const folders = paths.map((path) => (statSync(path).isDirectory() ? path : dirname(path)));
  const holds = (outer: string, inner: string): boolean => relative(outer, resolve(inner)).split(sep)[0] !== '..';
  let common = folders[0];
  while (!folders.every((folder) => holds(common, folder))) common = join(common, '..');
  return join(common, 'report');
}
