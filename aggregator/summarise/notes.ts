// What the summary could not measure, or is unsure of.

import { slowedByCupti } from '../../tables/kernels.ts';
import { involvesOthers, isOfClass } from '../../tables/mpi-classes.ts';
import { largest, sum } from '../base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../base/units.ts';
import { capitalised } from '../base/words.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { mostCommunicators } from '../model/communicator.ts';
import type { TracedProcess } from '../model/job.ts';
import { mostRows, otherNames } from '../model/name-family.ts';
import { nameRanks } from '../model/rank-list.ts';
import { pythonGap, runningGap } from '../model/stack-gaps.ts';
import type { Summary } from '../model/summary.ts';
import { nsAfterGpuStopped, nsInDroppedKernels, ranksMissingCalls } from '../model/unseen.ts';
import { hasOtherNames } from '../profile/name-rows.ts';
import { WaitKind } from '../waits/wait-record.ts';
import { notesOnThinning, roomierFolder, unsampledNs } from './detail.ts';

const mostNotices = 5;
const leastBlindShare = 0.05;

export function notesOf(results: PassResults, summary: Summary): string[] {
  const { plan, endpoints, collectives } = results;
  const { processes } = plan.job;
  const notes: string[] = [];
  const note = (holds: unknown, text: string): unknown => holds && notes.push(text);
  const ranksWhere = (holds: (process: TracedProcess) => unknown): number[] => [
    ...new Set(processes.filter(holds).map(({ rank }) => rank)),
  ];

  const { missing_ranks: missing, messages } = summary;
  note(
    missing.length,
    `There is no trace of ${nameRanks(missing)}, so what they took part in is unmatched and blamed on nobody.`,
  );
  const unseen = new Set(processes.flatMap(({ info }) => info.unseen ?? []).map(({ text }) => text));
  for (const text of [...unseen].slice(0, mostNotices)) {
    notes.push(`On ${nameRanks(ranksWhere(({ info }) => info.unseen?.some((one) => one.text === text)))}, ${text}.`);
  }
  const stackGaps = [runningGap, pythonGap].flatMap((gapOf) => {
    const first = processes.find(({ info }) => gapOf(info));
    return first ? `on ${nameRanks(ranksWhere(({ info }) => gapOf(info)))}, ${gapOf(first.info)}` : [];
  });
  note(stackGaps.length, `${capitalised(stackGaps.join('; '))}.`);
  notes.push(...noteOnUnsampledThreads(results));
  const missingCalls = ranksMissingCalls(plan.job);
  note(
    missingCalls.length,
    `Calls of ${nameRanks(missingCalls)} may be missing, so no mismatch, hang or delay is blamed on ${missingCalls.length > 1 ? 'them' : 'it'}.`,
  );
  note(
    !summary.waiting && results.matchedAll,
    'Waiting was not measured: no message or collective was matched with usable times.',
  );
  note(
    summary.ranks.every((rank) => rank.kernel_ns === null) && processes.some(mayUseGpu),
    'No GPU kernels were recorded.',
  );
  for (const spot of blindSpotsOf(results, summary)) notes.push(`${spot}, where waiting is not measured.`);
  const pausedNs = largest(summary.ranks.map((rank) => rank.paused_ns));
  note(
    pausedNs,
    `Recording was paused for up to ${formatDuration(pausedNs)}, which shows as the host's own time but is in no efficiency or finding.`,
  );
  const serialised = ranksWhere(({ info }) => info.serialised);
  note(
    serialised.length,
    `Counter collection serialised the kernels of ${nameRanks(serialised)}, so times name no culprit.`,
  );
  const stopped = ranksWhere(({ info }) => info.gpu_stopped);
  note(stopped.length, `GPU tracing stopped early on ${nameRanks(stopped)}, so their GPU figures are too low.`);
  notes.push(...noteOnGraphLaunches(results, summary));

  for (const reason of new Set(processes.flatMap(({ info }) => info.summed?.reason ?? []))) {
    const ranks = new Set(ranksWhere(({ info }) => info.summed?.reason === reason));
    if (reason === 'snapshot') {
      notes.push(
        `Of ${nameRanks([...ranks])} there is only a staged run's snapshot, up to 30 s old; "rocprof-hpc gather" fetches the traces from the nodes.`,
      );
      continue;
    }
    if (plan.thinning && reason !== 'slow disk') continue;
    const starts = summary.ranks.flatMap((row) => (ranks.has(row.rank) ? (row.detail_until_ns ?? []) : []));
    const from = starts.length > 0 ? ` from ${formatDuration(starts.reduce((a, b) => Math.min(a, b)))} on` : '';
    const advice = reason === 'disk space' ? ` ${roomierFolder}` : '';
    notes.push(
      `Detail stops on ${nameRanks([...ranks])}${from} (${reason}): totals are exact, but ${reason === 'slow disk' ? '' : 'steps, prices, '}waiting and the timeline cover only the detail.${advice}`,
    );
  }
  notes.push(...notesOnThinning(results, summary));

  const unaligned = summary.nodes.filter(({ clock }) => clock.error_ns === null).map(({ host }) => host);
  const hosts = unaligned.length > 3 ? `${formatCount(unaligned.length)} nodes` : unaligned.join(', ');
  note(
    summary.waiting && unaligned.length,
    `Nothing bounds the clock of ${hosts}, so waits across those nodes are blamed on nobody.`,
  );

  const unmatched = sum(summary.collectives.map((row) => row.unmatched));
  const absent = new Set<number>();
  for (const { communicator, members, matched } of [...collectives.loose.values()].flat()) {
    // Where the job was cut short, the others just had not got that far.
    if (matched || !communicator.known || members[0]?.operation === 'finalize') continue;
    const present = new Set(members.map(({ rank }) => rank));
    for (const rank of communicator.ranks) if (rank >= 0 && !present.has(rank)) absent.add(rank);
  }
  for (const rank of missingCalls) absent.delete(rank);
  note(
    unmatched,
    `${are(unmatched, 'collective')} unmatched${absent.size ? `; ${nameRanks([...absent])} missed ${unmatched === 1 ? 'it' : 'some of them'}` : ''}.`,
  );
  note(
    summary.collectives.some((row) => row.inferred),
    'Collectives were matched by the order and the ends of their kernels: the match is inferred.',
  );
  const unknown = endpoints.catalogue.communicators.filter(({ known }) => !known).length;
  note(unknown, `${formatCount(unknown)} communicator handles were made unseen, so nothing on them is matched.`);
  note(
    endpoints.catalogue.communicators.some(({ folded }) => folded),
    `Past a process's first ${formatCount(mostCommunicators)} communicators, collectives are summed by size as "other communicators".`,
  );
  note(messages.unmatched, `${are(messages.unmatched, 'message')} unmatched.`);
  note(
    messages.uncertain,
    `${formatCount(messages.uncertain)} messages may be paired with the wrong partner, and blame nobody.`,
  );
  note(
    summary.unlinked_kernels,
    `${formatCount(summary.unlinked_kernels)} communication kernels belong to no recorded call, and could not be matched by their ends.`,
  );
  note(
    hasOtherNames(results.totals),
    `Ranges have over ${formatCount(mostRows)} different names, so the rest are summed as "${otherNames}". The timeline and "rocprof-hpc query" keep them all.`,
  );
  const notices = new Set(processes.flatMap(({ info }) => info.notices ?? []));
  return [...notes, ...[...notices].slice(0, mostNotices)];
}

function noteOnUnsampledThreads({ ranks }: PassResults): string[] {
  const short = ranks.filter(
    ({ running: { gaugedNs, sampledNs }, pausedNs }) =>
      sampledNs > 0 && pausedNs === 0 && sampledNs < 0.8 * gaugedNs && gaugedNs - sampledNs > 0.5e9,
  );
  if (short.length === 0) return [];
  const [gaugedNs, sampledNs] = [
    sum(short.map(({ running }) => running.gaugedNs)),
    sum(short.map(({ running }) => running.sampledNs)),
  ];
  return [
    `Functions lack ${formatPercent(1 - sampledNs / gaugedNs)} or more of the CPU time of ${nameRanks(short.map(({ rank }) => rank))}, whose threads are too brief or too many to be sampled.`,
  ];
}

export function noteOnLostBinaries([first, ...others]: string[]): string[] {
  if (!first) return [];
  const which = others.length > 0 ? `${first} and ${others.length} more of the app's binaries are` : `${first} is`;
  return [`${which} gone or rebuilt, so that code has no names. Give a copy of the build that ran with --symbol-path.`];
}

const mayUseGpu = ({ info }: TracedProcess): boolean =>
  info.source !== 'rocprof-hpc' ||
  Boolean(info.gpu_runtime ?? info.rccl) ||
  (info.libraries ?? []).some(({ path }) => /\/lib(amdhip64|hsa-runtime64|cudart|cuda)[.-]/.test(path));

const are = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? ' is' : 's are'}`;

/** Where the ranks spent enough time to hide an imbalance, and waiting could not be told from work or transfer. */
export function blindSpotsOf(results: PassResults, summary: Summary): string[] {
  const { plan, ranks, causes } = results;
  const { calls, collectives } = summary;
  const onFiles = calls.filter(({ name }) => isOfClass(name, 'file'));
  const timeIn = (some: Summary['calls']): number => sum(some.map((call) => call.total_ns));
  const unseenOnFilesNs = timeIn(onFiles.filter(({ name }) => isOfClass(name, 'partnerless') && involvesOthers(name)));
  const matchedIn = (op: string): number =>
    sum(collectives.filter((row) => row.op === op).map((row) => row.wait_ns ?? 0));
  const spots = {
    'in one-sided calls': causes.byKindNs[WaitKind.inWindow],
    'in MPI-IO': timeIn(onFiles) - matchedIn('file_all'),
    'in and between polls that failed':
      causes.byKindNs[WaitKind.inPolls] + sum(ranks.map(({ betweenPollsNs }) => betweenPollsNs)),
    'in calls whose partners are unknown': causes.byKindNs[WaitKind.unseen] - unseenOnFilesNs,
    'in communication far from any window of detail': summary.waiting ? unsampledNs(results) : 0,
    'in kernels whose times the files lack': sum(plan.job.processes.map(nsInDroppedKernels)),
    'after the tracing of RCCL kernels had stopped': sum(
      plan.job.processes.filter(({ main, info }) => main && info.rccl && !info.dropped_events).map(nsAfterGpuStopped),
    ),
  };
  const allNs = Math.max(1, sum(ranks.map(({ startNs, endNs, pausedNs }) => endNs - startNs - pausedNs)));
  const large = Object.entries(spots).flatMap(([where, ns]) =>
    ns > leastBlindShare * allNs ? [`${formatPercent(Math.min(1, ns / allNs))} of the job is ${where}`] : [],
  );
  if (large.length > 0 || !summary.ranks[0]?.in_steps) return large;
  // After a long start-up, a small part of the job may be most of its steps.
  const inSteps = (field: 'unmeasured_ns' | 'wall_ns'): number =>
    sum(summary.ranks.map(({ in_steps }) => in_steps?.[field] ?? 0));
  const share = inSteps('unmeasured_ns') / Math.max(1, inSteps('wall_ns'));
  const base = summary.steps ? "the steps' time" : 'that part';
  return share > leastBlindShare ? [`${formatPercent(share)} of ${base} is in communication that was not matched`] : [];
}

function noteOnGraphLaunches({ plan, totals }: PassResults, { steps, job }: Summary): string[] {
  if (!plan.job.processes.some(({ info }) => info.gpu_runtime?.backend === 'cupti')) return [];
  const ns = sum([...totals.calls.values()].map(({ name, mostRankNs }) => (slowedByCupti.test(name) ? mostRankNs : 0)));
  if (ns < leastBlindShare * (steps ? steps.end_ns - steps.start_ns : job.wall_ns)) return [];
  return [
    `Launching graphs took up to ${formatDuration(ns)} a rank, and the GPU may have stood idle meanwhile. Tracing their kernels causes nearly all of that, so it is in no finding.`,
  ];
}
