import { formatChange, formatDuration, formatPercent } from '../base/units.ts';
import { functionName, shortName } from '../model/names.ts';
import { nameRanks } from '../model/rank-list.ts';
import { shareNames } from '../model/time-shares.ts';
import { findCauses } from './causes.ts';
import type { Compared } from './compared.ts';
import { findingChanges, isNewFailure, originsOf } from './findings.ts';
import { functionChanges } from './functions.ts';
import { siteChanges } from './sites.ts';
import { callChanges, collectiveChanges, partChanges, shareChanges } from './times.ts';
import type { Diff, FindingChange, Origin, RunHeading } from './types.ts';

export interface NamedRun {
  path: string;
  summary: Compared;
}

/** Two runs of one job differ by this much for no reason. */
const noise = 0.01;

const olderRelease =
  'A summary is from an older release, so useful work includes sleep and I/O, and GPU idle includes start-up.';

export function compare(runA: NamedRun, runB: NamedRun): Diff {
  const [a, b] = [headingOf(runA), headingOf(runB)];
  const speedup = a.wall_ns / b.wall_ns;
  const scaling = { speedup, strong_efficiency: (speedup * a.ranks) / b.ranks, weak_efficiency: speedup };
  const change = b.wall_ns / a.wall_ns - 1;
  const findings = findingChanges(runA.summary, runB.summary);
  const isLarge = (one: FindingChange): boolean => isNewFailure(one) || Math.abs(one.change_ns) >= noise * a.wall_ns;
  const told = findings.find((one) => isNewFailure(one) || explains({ a, change })(one)) ?? findings.find(isLarge);
  const facts = {
    a,
    b,
    change,
    scaling: a.ranks === b.ranks ? null : scaling,
    findings,
    origins: told ? originsOf(told, runA.summary, runB.summary, (noise * a.wall_ns) / 2) : [],
    causes: findCauses(runA.summary, runB.summary),
    shares: shareChanges(runA.summary, runB.summary),
    parts: partChanges(runA.summary, runB.summary),
    calls: callChanges(runA.summary, runB.summary),
    sites: siteChanges(runA.summary, runB.summary),
    functions: functionChanges(runA.summary, runB.summary),
    collectives: collectiveChanges(runA.summary, runB.summary),
    notes: [
      ...notesOn('A', runA.summary, a),
      ...notesOn('B', runB.summary, b),
      ...notesOnSamples(runA.summary, runB.summary),
      ...(runA.summary.time && runB.summary.time ? [] : [olderRelease]),
    ],
  };
  return { schema: 1, verdict: verdictOf(facts, told), ...facts };
}

function headingOf({ path, summary: { job, ranks, nodes, verdict } }: NamedRun): RunHeading {
  const complete = ranks.every((row) => row.complete);
  const wall_ns = Math.max(1, job.wall_ns);
  return { path, job: job.id, command: job.command, ranks: job.size, nodes: nodes.length, wall_ns, complete, verdict };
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

/** Whether a change goes the way of the wall time's, and is more than noise. */
const explains =
  ({ a, change }: Pick<Diff, 'a' | 'change'>) =>
  ({ change_ns }: { change_ns: number }): boolean =>
    Math.abs(change) >= noise && change_ns * Math.sign(change) >= noise * a.wall_ns;

function describeFinding({ kind, ranks, only, a_ns, b_ns }: FindingChange): string {
  const name = `\`${kind}\`${ranks.length > 0 ? ` on ${nameRanks(ranks)}` : ''}`;
  const [inA, inB] = [a_ns, b_ns].map((ns) => formatDuration(ns ?? 0));
  if (!only) return `The finding ${name} costs ${inB} against ${inA}.`;
  const cost = (a_ns ?? b_ns) === null ? '' : `, which costs ${only === 'a' ? inA : inB}`;
  return `Only ${only.toUpperCase()} has the finding ${name}${cost}.`;
}

function describeOrigin({ domain, name, rank, a_ns, b_ns }: Origin, { change_ns }: FindingChange): string {
  const [worse, better] = change_ns > 0 ? 'BA' : 'AB';
  const [own, other] = (change_ns > 0 ? [b_ns, a_ns] : [a_ns, b_ns]).map(formatDuration);
  const short = domain === 'function' ? functionName(name) : shortName(name);
  return `In ${worse}, rank ${rank} spends ${own} in \`${short}\`, against at most ${other} in ${better}.`;
}

function verdictOf(diff: Omit<Diff, 'schema' | 'verdict'>, finding: FindingChange | undefined): string {
  const { a, b, change, scaling, origins, shares, calls, functions } = diff;
  const times = `${formatDuration(b.wall_ns)} against ${formatDuration(a.wall_ns)}`;
  const isSame = Math.abs(change) < noise;
  const outcome = isSame
    ? `B took as long as A (${times}).`
    : `B took ${formatPercent(Math.abs(change))} ${change > 0 ? 'longer' : 'less time'} than A (${times}).`;
  const efficiency = scaling
    ? ` From ${a.ranks} to ${b.ranks} ranks that is a scaling efficiency of ${formatPercent(scaling.strong_efficiency)} ` +
      `for the same total work, or ${formatPercent(scaling.weak_efficiency)} for the same work a rank.`
    : '';
  const isTelling = explains(diff);
  const [part, call] = [shares.find(isTelling), calls.find(isTelling)];
  const origin = finding && origins.length > 0 ? ` ${describeOrigin(origins[0], finding)}` : '';
  const cause = finding ? ` ${describeFinding(finding)}${origin}` : '';
  if (finding && origin && isTelling(finding)) {
    const waiting = shares.find((row) => row.share === 'waiting' && isTelling(row));
    const symptom = waiting ? ` Waiting (${formatChange(waiting.change_ns)} a rank) follows from that.` : '';
    return outcome + efficiency + cause + symptom;
  }
  const where = [
    ...(part ? [`${shareNames[part.share]} (${formatChange(part.change_ns)} a rank)`] : []),
    ...(call ? [`${shortName(call.name)} (${formatChange(call.change_ns)} a rank)`] : []),
  ];
  const link = part?.share === 'waiting' ? ', which shows in ' : ', and by name in ';
  const largest = where.length > 0 ? ` The largest change is in ${where.join(link)}.` : '';
  const sampled = functions.find(isTelling);
  const inFunction =
    sampled &&
    ` Among functions it is in \`${functionName(sampled.name)}\` (${formatChange(sampled.change_ns)} a rank).`;
  return outcome + efficiency + cause + largest + (inFunction ?? '');
}
