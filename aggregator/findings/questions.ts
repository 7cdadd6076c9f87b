// From what the user asks of `what-if` to changes of the job.
import { collectiveKernel } from '../../tables/kernels.ts';
import { UsageError } from '../base/errors.ts';
import { groupBy } from '../base/lists.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import type { Merge } from '../model/merge.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Change, Scenario } from '../model/scenario.ts';
import { judgedCells } from '../model/work-table.ts';
import { mostNames } from '../replay/moments.ts';

export interface Questions {
  likePeers?: number[];
  balanced?: boolean;
  faster?: { name: string; factor: number }[];
  idealNetwork?: boolean;
}

interface Asked {
  text: string;
  changes: Scenario;
  /** It only shows how much a part of the change before it gives. */
  isPart?: boolean;
}

const mostCandidates = 5;
const mostNameLength = 100;

/** In the order in which they are made together. */
export function changesFor(merge: Merge, { likePeers, balanced, faster = [], idealNetwork }: Questions): Asked[] {
  if (faster.length > mostNames) throw new UsageError(`--faster can be given at most ${mostNames} times`);
  const known = faster.length > 0 ? namesIn(merge) : [];
  const names = faster.map(({ name }) => nameFor(name, known));
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated) throw new UsageError(`--faster: '${repeated}' is given twice`);
  return [
    ...(likePeers ? [likeTheirPeers(merge, likePeers)] : []),
    ...(balanced ? evenly(merge) : []),
    ...faster.map(({ factor }, at): Asked => {
      const name = names[at];
      return { text: `${name} ${factor} times as fast`, changes: [{ kind: 'faster', name, factor }] };
    }),
    ...(idealNetwork ? [{ text: 'an ideal network', changes: [{ kind: 'idealNetwork' } as const] }] : []),
  ];
}

export function limitsOf({ summary }: Merge): string[] {
  const cut = summary.ranks.flatMap(({ rank, complete }) => (complete ? [] : rank));
  const notes = [];
  const { detail } = summary;
  if (detail?.whole_run) {
    notes.push(
      detail.windows.length > 0
        ? `The figures are for the whole run, and are estimated from the ${formatPercent(detail.share)} of it that has full detail.`
        : "The figures come from each rank's own work alone, as if all ranks went at the pace of the busiest.",
    );
  } else if (detail) {
    notes.push(
      `Only the job's first ${formatDuration(detail.windows[0]?.end_ns ?? 0)} are changed, since its traces then keep only totals.`,
    );
  }
  if (cut.length > 0)
    notes.push(`The figures are for the part that was recorded: ${nameRanks(cut)} did not end whole.`);
  if (summary.missing_ranks.length > 0) {
    notes.push(`Nobody waits for ${nameRanks(summary.missing_ranks)} in the replay, for lack of a trace.`);
  }
  return notes;
}

function likeTheirPeers({ summary, queues }: Merge, ranks: number[]): Asked {
  const traced = new Set(summary.ranks.map(({ rank }) => rank));
  const lacking = ranks.filter((rank) => !traced.has(rank));
  if (lacking.length > 0) {
    throw new UsageError(
      `--like-peers: there is no trace of ${nameRanks(lacking)}; the job has ${nameRanks([...traced])}`,
    );
  }
  const [asked, queued] = [new Set(ranks), new Set(queues().flatMap((role) => role.ranks))];
  const changes = summary.roles.flatMap((role): Change[] => {
    const [own, peers] = [role.ranks.filter((rank) => asked.has(rank)), role.ranks.filter((rank) => !asked.has(rank))];
    if (own.length > 0 && peers.length === 0) {
      throw new UsageError(
        `--like-peers: no other rank does what ${nameRanks(own)} ${own.length > 1 ? 'do' : 'does'}; try --balanced`,
      );
    }
    return own.length > 0 ? [{ kind: queued.has(own[0]) ? 'redeal' : 'likePeers', ranks: own, peers }] : [];
  });
  return { text: `${nameRanks(ranks)} like ${ranks.length > 1 ? 'their' : 'its'} peers`, changes };
}

/** Start-up and the end stay as they are. Work does not move between ranks with a GPU and ranks without. */
function evenly({ work, summary }: Merge): Asked[] {
  const cells = judgedCells(work);
  const balance = (groups: number[][], between: 'ranks' | 'steps'): Scenario =>
    groups.map((ranks) => ({ kind: 'balance', ranks, between, cells }));
  const byDevice = groupBy(work.rows, ({ kernelNs }) => kernelNs === null);
  const everyone = [...byDevice.values()].map((rows) => rows.map(({ rank }) => rank));
  const roles = summary.roles.map(({ ranks }) => ranks);
  const [over, inRoles] = ['only over the whole run', 'only within each role'];
  return [
    { text: 'the work balanced', changes: balance(everyone, work.steps ? 'steps' : 'ranks') },
    ...(work.steps ? [{ text: over, changes: balance(everyone, 'ranks'), isPart: true }] : []),
    ...(roles.length > 1
      ? [{ text: inRoles, changes: balance(roles, work.steps ? 'steps' : 'ranks'), isPart: true }]
      : []),
  ];
}

/** The kernels and copies, and the functions that did any work. */
function namesIn({ summary, functions, settings }: Merge): string[] {
  const onGpu = summary.calls.filter(({ domain }) => domain === 'kernel' || domain === 'memory_copy');
  const names = new Set(onGpu.map(({ name }) => name).filter((name) => !collectiveKernel(name, settings)));
  for (const [, rows] of functions()) for (const row of rows) if (row.total_ns > row.in_calls_ns) names.add(row.name);
  return [...names];
}

/** A part of a name will do if only one name has it, also in the verdict's quotes, with `()` or in another case. */
function nameFor(asked: string, names: string[]): string {
  const bare = asked.replace(/^`(.+)`$/s, '$1').replace(/(?<=.)\(\)$/s, '');
  const tests = [asked, bare].flatMap((text) => [
    (name: string) => name === text,
    (name: string) => name.includes(text),
  ]);
  tests.push((name) => name.toLowerCase().includes(bare.toLowerCase()));
  const like = tests.map((test) => names.filter(test)).find(({ length }) => length > 0) ?? [];
  if (like.length === 1) return like[0];
  const listed = (some: string[]): string =>
    some
      .slice(0, mostCandidates)
      .map((name) => `'${name.slice(0, mostNameLength)}'`)
      .join(', ') + (some.length > mostCandidates ? ` and ${some.length - mostCandidates} more` : '');
  if (like.length > 1) throw new UsageError(`--faster: '${asked}' is a part of several names: ${listed(like)}`);
  const sharedWith = (name: string): number =>
    [...bare].filter((_, at) => name.includes(bare.slice(at, at + 3))).length;
  const nearest = names.map((name) => ({ name, shared: sharedWith(name) })).sort((a, b) => b.shared - a.shared);
  const known =
    names.length > 0
      ? `there are ${listed(nearest.map(({ name }) => name))}`
      : 'the traces have neither kernels nor stack samples';
  throw new UsageError(`--faster: no kernel or function that computes is called '${asked}'; ${known}`);
}
