// The summary on one screen, whatever the job's size: the verdict, then the figures behind it.

import { faultKinds, kindsAbout } from '../../../tables/findings.ts';
import { sum } from '../../base/numbers.ts';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { counted } from '../../base/words.ts';
import { isCutShort, judgedName } from '../../model/judged-time.ts';
import { functionName, shortName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import type { Finding, Summary } from '../../model/summary.ts';
import { jobShares, meanShares, type Share, shareNames, type TimeShares, timeShares } from '../../model/time-shares.ts';
import { describeUsage } from '../usage-line.ts';
import { batchLines } from './batch.ts';
import { leastTableLines, summaryTables } from './tables.ts';
import { wrap } from './text.ts';

const screenLines = 46;
const mostFindings = 3;
const mostNotes = 3;
const labelWidth = 10;

export interface Screen {
  width: number;
  bold: boolean;
}

export function screenOf(stream: Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>): Screen {
  if (!stream.isTTY) return { width: 110, bold: false };
  const bold = !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return { width: Math.max(80, Math.min(stream.columns || 80, 140)), bold };
}

export function terminalSummary(summary: Summary, { width, bold }: Screen): string {
  const strong = (line: string): string => (bold ? `\x1b[1m${line}\x1b[22m` : line);
  const labelled = ([label, text, mostLines]: Entry): string[] =>
    wrap(text, width - labelWidth, mostLines).map(
      (line, index) => (index === 0 ? strong(label.padEnd(labelWidth)) : ' '.repeat(labelWidth)) + line,
    );
  const [titles, ...steps] = batchLines(summary, width);
  const batch = titles ? [strong(titles), ...steps] : [];
  const verdict = findings(summary, width - labelWidth).flatMap(labelled);
  const figures = overview(summary).map(labelled);
  const closing = notes(summary).flatMap(labelled);
  const roomLeft = (): number =>
    screenLines + 1 - sum([batch, verdict, figures.flat(), closing].map(({ length }) => length && length + 1));
  while (roomLeft() < 2 * leastTableLines && figures.length > 2) figures.pop();
  const room = roomLeft();
  const tables = summaryTables(summary, width, room).map(([titles, ...rows]) => [strong(titles), ...rows]);
  const blocks = [batch, verdict, figures.flat(), ...tables, closing].filter((lines) => lines.length > 0);
  return `${blocks.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}

type Entry = [label: string, text: string, mostLines: number];

/** What went wrong comes before what was slow. */
function findings({ verdict, findings: all }: Summary, width: number): Entry[] {
  const isFault = ({ kind }: Finding): number => Number(faultKinds.includes(kind));
  const further = all.filter(({ text }) => !verdict.includes(text)).sort((a, b) => isFault(b) - isFault(a));
  const shown = further.slice(0, mostFindings);
  // A long verdict is not cut before its figures, and takes its lines from the other findings.
  const linesEach = wrap(verdict, width, 6).length > 5 ? 2 : 3;
  const entries: Entry[] = [
    ['Verdict', verdict, 8],
    ...shown.map(({ kind, text }): Entry => ['Finding', `${kind}: ${text}`, shown.length > 1 ? linesEach : 5]),
  ];
  if (further.length > shown.length) {
    entries.push(['', `${counted(further.length - shown.length, 'more finding')} in the report.`, 1]);
  }
  return entries;
}

/** On a full screen the last give way. A hang drowns the critical path and the whole job's efficiencies. */
function overview(summary: Summary): Entry[] {
  const { job, efficiency, messages, critical_path: path, replay_error: error } = summary;
  const isStuck = summary.findings.some(({ kind }) => kindsAbout('failure').includes(kind));
  const isPriced = !isStuck && summary.findings.some(({ saving_ns }) => typeof saving_ns === 'number');
  const traced = summary.ranks.length < job.size ? ` (${formatCount(summary.ranks.length)} traced)` : '';
  const size = `${counted(job.size, 'rank')}${traced} on ${counted(summary.nodes.length, 'node')}`;
  const name = [job.id, job.slurm?.name, job.slurm?.partition, job.slurm?.state].filter(Boolean).join(' ');
  const isInSteps = judgedName(summary) !== 'the job' && !summary.analysed;
  const lost = [
    job.lost_node_hours && job.lost_node_hours >= 0.01 && `${job.lost_node_hours.toFixed(2)} node-hours`,
    job.lost_gpu_hours && job.lost_gpu_hours >= 0.01 && `${job.lost_gpu_hours.toFixed(2)} GPU-hours`,
  ].filter(Boolean);
  const efficiencies =
    efficiency &&
    `${typeof efficiency.orchestration === 'number' ? "the GPUs' " : ''}parallel efficiency ${formatPercent(efficiency.parallel)}, load balance ${formatPercent(efficiency.load_balance)}`;
  const time = [
    `${describeShares(jobShares(summary.time))}, of ${summary.analysed ? 'that part' : 'the job'}`,
    !isInSteps && !isStuck && efficiencies,
    lost.length > 0 && `waiting cost ${lost.join(' and ')}`,
    job.overhead_ns !== null && `recording cost about ${formatDuration(job.overhead_ns)}`,
  ];
  const stepTime = isInSteps && [describeShares(meanShares(timeShares(summary))), efficiencies];
  const onPath = !isStuck && path && longestOnPath(path);
  const sent = `${formatCount(messages.matched)} matched (${formatBytes(messages.bytes)})`;
  const usage = describeUsage(summary);
  const entries: (Entry | false)[] = [
    ['Job', [name, size, formatDuration(job.wall_ns), job.command.join(' ')].filter(Boolean).join(', '), 1],
    summary.time.elapsed_ns > 0 && ['Time', time.filter(Boolean).join('; '), 3],
    summary.steps !== null && ['Steps', describeSteps(summary.steps, summary), 1],
    stepTime && ['In steps', stepTime.filter(Boolean).join('; '), 2],
    summary.roles.length > 1 && ['Roles', summary.roles.slice(0, 8).map(describeRole).join('; '), 2],
    usage !== '' && ['Usage', usage, 2],
    !!onPath &&
      onPath.length > 0 && [
        'Path',
        `critical path${summary.analysed ? ' of the whole job' : ''}: ${onPath.join(', ')}`,
        2,
      ],
    messages.matched + messages.unmatched > 0 && [
      'Messages',
      `${sent}, ${formatCount(messages.unmatched)} unmatched`,
      1,
    ],
    isPriced &&
      error !== null && [
        'Savings',
        `estimated by a replay, which gives the job's own length within ${formatPercent(Math.max(0.001, Math.abs(error)))}`,
        1,
      ],
  ];
  return entries.filter((entry) => entry !== false);
}

/** Useful work, and then the losses from the largest down. Those that round to nothing are left out. */
function describeShares({ compute, overlapped, ...losses }: TimeShares): string {
  const named = (Object.entries(losses) as [Share, number][])
    .filter(([, part]) => part >= 0.0005)
    .sort((a, b) => b[1] - a[1])
    .map(([share, part]) => `${formatPercent(part)} ${shareNames[share]}`);
  return [`${formatPercent(compute + overlapped)} ${shareNames.compute}`, ...named].join(', ');
}

function describeSteps(steps: NonNullable<Summary['steps']>, { job, analysed, ranks, detail }: Summary): string {
  const isCapped = isCutShort({ ranks, detail });
  const around =
    analysed || isCapped
      ? `from ${formatDuration(steps.start_ns)} to ${formatDuration(steps.end_ns)}${isCapped && !analysed ? ', where the detail ends' : ''}`
      : `start-up ${formatDuration(Math.max(0, steps.start_ns))}, end ${formatDuration(Math.max(0, job.wall_ns - steps.end_ns))}`;
  const changes = steps.changes.map(
    ({ step, after_ns }) => `; ${formatDuration(after_ns)} from step ${formatCount(step)}`,
  );
  return `${counted(steps.count, 'step')}, median ${formatDuration(steps.median_ns)}; ${around}${changes.join('')}`;
}

const describeRole = ({ name, ranks, busy }: Summary['roles'][number]): string =>
  `${name} (${formatRankList(ranks, 3)}) ${formatPercent(busy)} busy`;

/** The host's own time goes by function, if the samples cover most of it. */
function longestOnPath({ activities, functions, length_ns }: NonNullable<Summary['critical_path']>): string[] {
  const timeOf = (rows: { time_ns: number }[]): number => sum(rows.map(({ time_ns }) => time_ns));
  const byFunction = timeOf(functions) > timeOf(activities.filter(({ kind }) => kind === 'host')) / 2;
  const rows = activities
    .filter(({ kind }) => kind !== 'range' && !(byFunction && kind === 'host'))
    .map(({ kind, name, time_ns }) => ({ where: `${kind === 'host' ? 'before' : 'in'} ${shortName(name)}`, time_ns }));
  for (const { name, time_ns } of byFunction ? functions : [])
    rows.push({ where: `in ${functionName(name)}`, time_ns });
  return rows
    .filter(({ time_ns }) => time_ns >= 0.01 * length_ns)
    .sort((a, b) => b.time_ns - a.time_ns)
    .slice(0, 3)
    .map(({ where, time_ns }) => `${formatPercent(time_ns / (length_ns || 1))} ${where}`);
}

function notes({ notes: all, verdict }: Summary): Entry[] {
  const unsaid = all.filter((note) => !verdict.includes(note));
  const shown = unsaid.length > mostNotes ? unsaid.slice(0, mostNotes - 1) : unsaid;
  const entries = shown.map((note, index): Entry => ['Note', note, index === 0 ? 3 : 2]);
  const more = unsaid.length - shown.length;
  return more > 0 ? [...entries, ['', `${counted(more, 'more note')} in the report.`, 1]] : entries;
}
