// The job did not end well, or something is wrong with its traces.

import { formatCount } from '../../base/units.ts';
import { agreeing, capitalised, listed } from '../../base/words.ts';
import { describeDamage } from '../../model/damage.ts';
import { traceSuffix } from '../../model/file-names.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';
import { nameRanks, parseRankList } from '../../model/rank-list.ts';
import type { Evidence, Finder, Found } from '../evidence.ts';
import { distinctRanks } from '../groups.ts';
import { badEnding } from '../stopped/endings.ts';
import { describeGaps } from '../stopped/gaps.ts';

const mostExamples = 2;

export const incomplete: Finder = (evidence) => {
  const { merge, live, positions, wording } = evidence;
  const { processes } = merge.job;
  // A running rank may be in the middle of writing a frame.
  const damaged = processes.filter(({ damage, info }) => damage.length > 0 && (!live || info.ending));
  const partial = processes.filter(({ info }) => !info.recordsEnding && !info.ending && info.recordsDurations);
  const lossy = processes.filter(({ info }) => info.lost_events);
  return [
    unlikeStepsFinding(evidence),
    badEnding(merge, positions, wording),
    missingFinding(merge),
    damagedFinding(damaged),
    partialFinding(partial),
    lossFinding(lossy),
    unreadFinding(merge),
  ].flat();
};

function unlikeStepsFinding({ merge, gaps, wording }: Evidence): Found[] {
  if (gaps.length === 0 || gaps[0].isCertain) return [];
  const [{ present, lacking }] = gaps;
  const { call, count } = describeGaps(gaps, merge, wording);
  const text =
    `No partner was found on ${nameRanks(lacking)} for ${call}, which ${nameRanks(present)} made. ${count} ` +
    'The files may cover different steps; if so, profile the same ones on every rank.';
  return [found(distinctRanks(gaps.flatMap((gap) => gap.lacking)), text)];
}

function missingFinding({ job, summary }: Merge): Found[] {
  const choice = job.processes[0].info.configuration?.ROCPROF_HPC_RANKS;
  const chosen = choice ? new Set(parseRankList(choice)) : undefined;
  const missing = summary.missing_ranks.filter((rank) => !chosen?.size || chosen.has(rank));
  if (missing.length === 0) return [];
  const advice = job.processes[0].info.coversWholeRun
    ? 'Check that every rank ran under the profiler and wrote here; "rocprof-hpc gather" fetches staged traces.'
    : "Put every rank's file in the folder.";
  const text =
    `${capitalised(nameRanks(missing))} of ${formatCount(job.size)} left no readable trace, so whatever involves ` +
    `${agreeing(missing, 'it', 'them')} is unmatched and blamed on nobody. ${advice}`;
  return [found(missing, text)];
}

function damagedFinding(damaged: TracedProcess[]): Found[] {
  if (damaged.length === 0) return [];
  const ranks = ranksOf(damaged);
  const examples = damaged.map(
    ({ trace, damage }) => `${trace.label}: ${listed([...new Set(damage.map(describeDamage))], mostExamples)}`,
  );
  const text =
    `The ${agreeing(damaged, 'trace', 'traces')} of ${nameRanks(ranks)} ${agreeing(damaged, 'is', 'are')} cut or damaged ` +
    `(${listed(examples, mostExamples)}). All that is intact was read, so totals there are too low. If this is a ` +
    'copy, copy it again; else check that the disk was not full.';
  return [found(ranks, text)];
}

function partialFinding(partial: TracedProcess[]): Found[] {
  if (partial.length === 0) return [];
  const text =
    `The files of ${nameRanks(ranksOf(partial))} are cut or hold mostly bad rows, so totals there are too low. All that is ` +
    'intact was read, and the notes say what was not.';
  return [found(ranksOf(partial), text)];
}

function lossFinding(lossy: TracedProcess[]): Found[] {
  if (lossy.length === 0) return [];
  const events = lossy.reduce((sum, { info }) => sum + (info.lost_events ?? 0), 0);
  const text =
    `${capitalised(nameRanks(ranksOf(lossy)))} lost ${formatCount(events)} events while recording, so totals there ` +
    'are too low. Trace less, or write to a faster disk with --stage-dir.';
  return [found(ranksOf(lossy), text)];
}

/** A trace too damaged to name its rank shows as a missing rank, unless nothing says how many there were. */
function unreadFinding({ job, summary }: Merge): Found[] {
  const unread = job.skipped.filter(({ file, code }) => file.endsWith(traceSuffix) && code !== 'copy');
  if (unread.length === 0 || summary.missing_ranks.length > 0) return [];
  const examples = unread.map(({ file, reason }) => `${file} (${reason})`);
  return [found([], `Could not read ${listed(examples, mostExamples)}. The rest was merged.`)];
}

const found = (ranks: number[], text: string): Found => ({ ranks, cost_ns: null, text });
const ranksOf = (processes: TracedProcess[]): number[] => [...new Set(processes.map(({ rank }) => rank))];
