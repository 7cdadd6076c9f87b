// `rocprof-hpc status`: where every rank of a running job is.

import { faultKinds } from '../../tables/findings.ts';
import { formatDuration } from '../base/units.ts';
import { counted } from '../base/words.ts';
import { ageOf, staleNs } from '../findings/stopped/freshness.ts';
import type { TracedProcess } from '../model/job.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { formatRankList } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import { latestStacks } from '../profile/latest-stacks.ts';
import { stackTreeOf } from '../summarise/stack-tree.ts';
import { backtraceOf } from '../write/backtrace.ts';
import { summaryJson } from '../write/summary-json.ts';
import { tellPassedOver } from '../write/terminal/passed-over.ts';
import { withProgress } from '../write/terminal/progress.ts';
import { stackTreeLines } from '../write/terminal/stack-tree.ts';
import { type Column, harmless, table, wrap } from '../write/terminal/text.ts';
import { readStates, withMerge } from './merge.ts';

export interface Stack {
  rank: number;
  host: string;
  pid: number;
  source: 'trace' | 'debugger';
  /** Its threads' frames, or why there are none. */
  text: string;
}

export interface StatusOptions {
  run?: string;
  json?: boolean;
  /** Asks for stacks. It is called for a running rank that is worth a look, if its trace has none. */
  takeStack?: (info: ProcessInfo) => Promise<string>;
}

const mostStates = 16;
const mostStacks = 4;

export async function status(paths: string[], { run, json, takeStack }: StatusOptions = {}): Promise<void> {
  const merge = await withProgress((onProgress) => {
    const options = { run, live: true, onProgress: process.stderr.isTTY ? onProgress : undefined };
    return json
      ? withMerge(paths, { ...options, needsMatches: () => false }, (merge) => merge)
      : readStates(paths, options);
  });
  const { summary, job } = merge;
  const unended = job.processes.filter(({ main, info }) => main && !info.ending);
  const newestNs = unended.reduce((least, one) => Math.min(least, ageOf(one)), Number.POSITIVE_INFINITY);
  const running = unended.filter((one) => ageOf(one) < staleNs);
  const tree = takeStack && (await stackTreeOf(merge));
  const stackOf = async (one: TracedProcess): Promise<Stack[]> => {
    const { rank, info } = one;
    const [who, threads] = [{ rank, host: info.host, pid: info.pid }, latestStacks(merge, one)];
    if (threads.some(({ thread, instructions }) => thread === info.pid && instructions.length > 0))
      return json ? [{ ...who, source: 'trace', text: await backtraceOf(merge.symbols, threads) }] : [];
    return takeStack ? [{ ...who, source: 'debugger', text: await takeStack(info) }] : [];
  };
  const stacks = tree && (await Promise.all(worthALook(summary, running).map(stackOf))).flat();
  tellPassedOver(summary);
  if (json) {
    process.stdout.write(summaryJson(Object.assign(summary, { stacks, stack_tree: tree })));
    return;
  }
  const width = process.stdout.columns || 120;
  const lines = [...wrap(heading(summary, newestNs), width), ...stateLines(summary, width)];
  if (tree && stacks) {
    const shown = [...stackTreeLines(tree, new Set(blamedOf(summary)), width), ...stackLines(stacks)];
    lines.push(...(shown.length > 0 ? shown : ['', 'No rank is running, so there is no stack to take.']));
  }
  process.stdout.write(`${lines.join('\n')}\n`);
}

const blamedOf = ({ findings }: Summary): number[] =>
  findings.flatMap(({ kind, ranks }) => (kind === 'hang' ? ranks : []));

/** The ranks that a hang is blamed on, or else one from each state, the rarest first. */
function worthALook(summary: Summary, running: TracedProcess[]): TracedProcess[] {
  const byRank = new Map(running.map((one) => [one.rank, one]));
  const runningAmong = (ranks: number[]): TracedProcess[] => ranks.flatMap((rank) => byRank.get(rank) ?? []);
  const blamed = runningAmong(blamedOf(summary));
  const examples = summary.states.toReversed().flatMap(({ ranks }) => runningAmong(ranks).slice(0, 1));
  return [...new Set(blamed.length > 0 ? blamed : examples)].slice(0, mostStacks);
}

function heading({ job, nodes, states }: Summary, newestNs: number): string {
  const name = `${job.id ? `Job ${job.id}` : 'The job'} (${counted(job.size, 'rank')} on ${counted(nodes.length, 'node')})`;
  const time = formatDuration(job.wall_ns);
  if (states.length === 0)
    return `${name} ended normally after ${time}. "rocprof-hpc report" says where the time went.`;
  if (!Number.isFinite(newestNs)) return `${name} ended after ${time}.`;
  const doubt = newestNs < staleNs ? '' : ', so it is no longer running';
  return `${name} was last heard of ${formatDuration(newestNs)} ago${doubt}. It had run for ${time}.`;
}

const stateColumns: Column<Summary['states'][number]>[] = [
  { title: 'ranks', cell: ({ ranks }) => formatRankList(ranks, 4), text: true },
  { title: 'for', cell: ({ for_ns }) => (for_ns === null ? '' : formatDuration(for_ns)) },
  { title: 'awaiting', cell: ({ awaits }) => formatRankList(awaits, 4), text: true },
  { title: 'where', cell: ({ state }) => state, text: true },
];

function stateLines({ findings, states }: Summary, width: number): string[] {
  const faults = faultKinds.flatMap((wanted) => findings.filter(({ kind }) => kind === wanted));
  // The rare states are the telling ones, so a long list is cut in the middle.
  const cut = Math.max(0, states.length - mostStates);
  const shown = states.toSpliced(mostStates / 2, cut);
  return [
    ...faults.flatMap(({ kind, text }) => ['', ...wrap(`${kind}: ${text}`, width)]),
    ...(states.length > 0 ? ['', ...table(stateColumns, shown)] : []),
    ...(cut > 0 ? [`and ${cut} more states (--json has all)`] : []),
  ];
}

function stackLines(stacks: Stack[]): string[] {
  return stacks.flatMap(({ rank, host, pid, text }) =>
    [
      '',
      `Stack of rank ${rank} (pid ${pid} on ${host}):`,
      ...text
        .replaceAll('\t', '  ')
        .split('\n')
        .map((line) => `  ${line}`),
    ].map(harmless),
  );
}
