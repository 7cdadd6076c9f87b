import { formatChange, formatDuration, formatPercent } from '../base/units.ts';
import { functionName, shortName } from '../model/names.ts';
import { findCauses } from './causes.ts';
import type { Compared } from './compared.ts';
import { functionChanges } from './functions.ts';
import { siteChanges } from './sites.ts';
import { callChanges, collectiveChanges, partChanges } from './times.ts';
import type { Diff, RunHeading } from './types.ts';

export interface NamedRun {
  path: string;
  summary: Compared;
}

/** Two runs of one job differ by this much for no reason. */
const noise = 0.01;

export function compare(runA: NamedRun, runB: NamedRun): Diff {
  const [a, b] = [headingOf(runA), headingOf(runB)];
  const speedup = a.wall_ns / b.wall_ns;
  const scaling = { speedup, strong_efficiency: (speedup * a.ranks) / b.ranks, weak_efficiency: speedup };
  const facts = {
    a,
    b,
    change: b.wall_ns / a.wall_ns - 1,
    scaling: a.ranks === b.ranks ? null : scaling,
    causes: findCauses(runA.summary, runB.summary),
    parts: partChanges(runA.summary, runB.summary),
    calls: callChanges(runA.summary, runB.summary),
    sites: siteChanges(runA.summary, runB.summary),
    functions: functionChanges(runA.summary, runB.summary),
    collectives: collectiveChanges(runA.summary, runB.summary),
    notes: [
      ...notesOn('A', runA.summary, a),
      ...notesOn('B', runB.summary, b),
      ...notesOnSamples(runA.summary, runB.summary),
    ],
  };
  return { schema: 1, verdict: verdictOf(facts), ...facts };
}

function headingOf({ path, summary: { job, ranks, nodes } }: NamedRun): RunHeading {
  const complete = ranks.every((row) => row.complete);
  const wall_ns = Math.max(1, job.wall_ns);
  return { path, job: job.id, command: job.command, ranks: job.size, nodes: nodes.length, wall_ns, complete };
}

function notesOn(name: string, { ranks, job }: Compared, { complete }: RunHeading): string[] {
  const notes = [];
  if (!complete) notes.push(`${name} did not end normally or has damaged traces, so its times are too short.`);
  if (ranks.length < job.size) notes.push(`${name} has traces of ${ranks.length} of its ${job.size} ranks.`);
  return notes;
}

function notesOnSamples(a: Compared, b: Compared): string[] {
  const [inA, inB] = [a, b].map(({ functions }) => functions.length > 0);
  return inA === inB ? [] : [`Only ${inA ? 'A' : 'B'} has stack samples, so functions are not compared.`];
}

function verdictOf({ a, b, change, scaling, parts, calls, functions }: Omit<Diff, 'schema' | 'verdict'>): string {
  const times = `${formatDuration(b.wall_ns)} against ${formatDuration(a.wall_ns)}`;
  const isSame = Math.abs(change) < noise;
  const outcome = isSame
    ? `B took as long as A (${times}).`
    : `B took ${formatPercent(Math.abs(change))} ${change > 0 ? 'longer' : 'less time'} than A (${times}).`;
  const efficiency = scaling
    ? ` From ${a.ranks} to ${b.ranks} ranks that is a scaling efficiency of ${formatPercent(scaling.strong_efficiency)} ` +
      `for the same total work, or ${formatPercent(scaling.weak_efficiency)} for the same work a rank.`
    : '';
  const isTelling = ({ change_ns }: { change_ns: number }): boolean =>
    !isSame && change_ns * Math.sign(change) >= noise * a.wall_ns;
  const [part, call] = [parts.find(isTelling), calls.find(isTelling)];
  const where = [
    ...(part ? [`${part.name} (${formatChange(part.change_ns)} a rank)`] : []),
    ...(call ? [`${shortName(call.name)} (${formatChange(call.change_ns)} a rank)`] : []),
  ];
  const largest = where.length > 0 ? ` The largest change is in ${where.join(', and by name in ')}.` : '';
  const sampled = functions.find(isTelling);
  const inFunction =
    sampled &&
    ` Among functions it is in \`${functionName(sampled.name)}\` (${formatChange(sampled.change_ns)} a rank).`;
  return outcome + efficiency + largest + (inFunction ?? '');
}
