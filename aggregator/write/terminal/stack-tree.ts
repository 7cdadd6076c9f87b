// The tree of all ranks' stacks, in one screen however many there are.
import { sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { counted } from '../../base/words.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { StackBranch, StackTree } from '../../summarise/stack-tree.ts';
import { clip, harmless } from './text.ts';

const mostMainRows = 18;
const mostOtherRows = 6;
const mostRanges = 3;

interface Row {
  ranks: string;
  indent: string;
  /** Outermost first. */
  frames: string[];
  remark: string;
}

/** The stacks of `blamed` ranks are the last to be left out. */
export function stackTreeLines(tree: StackTree, blamed: ReadonlySet<number>, width: number): string[] {
  const heading = (text: string): Row => ({ ranks: 'ranks', indent: '', frames: [text], remark: '' });
  const sections = [
    [heading('main threads'), ...fittedRows(tree.main_threads, blamed, mostMainRows)],
    [heading('other threads'), ...fittedRows(tree.other_threads, blamed, mostOtherRows)],
  ].filter((rows) => rows.length > 1);
  const ranksWidth = Math.max(0, ...sections.flat().map(({ ranks }) => ranks.length));
  const lineOf = ({ ranks, indent, frames, remark }: Row): string => {
    const start = `${ranks.padEnd(ranksWidth)}  ${indent}`;
    return clip(start + chain(frames.map(harmless), width - start.length - remark.length) + remark, width);
  };
  const { ranks, threads } = tree.idle_threads;
  return [
    ...sections.flatMap((rows) => ['', ...rows.map(lineOf)]),
    ...(threads > 0
      ? ['', clip(`Not shown: ${counted(threads, 'idle helper thread')} of ${nameRanks(ranks)}.`, width)]
      : []),
  ];
}

/** Too long a chain loses its outer frames. */
function chain(frames: string[], width: number): string {
  for (let from = 0; ; from++) {
    const text = [...(from > 0 ? ['…'] : []), ...frames.slice(from)].join(' > ');
    if (text.length <= width || from === frames.length - 1) return clip(text, Math.max(width, 16));
  }
}

/** As many stacks as fit: those of the blamed, then the commonest and the rarest in turn. */
function fittedRows(roots: StackBranch[], blamed: ReadonlySet<number>, mostRows: number): Row[] {
  const paths = roots.flatMap((root) => pathsFrom(root, []));
  const endOf = (path: StackBranch[]): StackBranch => path[path.length - 1];
  paths.sort((a, b) => endOf(b).threads - endOf(a).threads);
  const inTurn = paths.map((_, step) => paths[step % 2 ? paths.length - (step + 1) / 2 : step / 2]);
  const ofBlamed = inTurn.filter((path) => endOf(path).ranks.some((rank) => blamed.has(rank)));
  const wanted = [...new Set([...ofBlamed.slice(0, 1), ...inTurn.slice(0, 1), ...ofBlamed, ...inTurn])];
  for (let count = Math.min(wanted.length, mostRows); ; count--) {
    const rows = rowsOf(roots, new Set(wanted.slice(0, count).flat()));
    if (rows.length <= mostRows) return rows;
    // Even one stack can have that many forks on its way.
    if (count === 1) return wanted.slice(0, 1).flatMap((path) => straightRows(path, roots, paths.length));
  }
}

const pathsFrom = (branch: StackBranch, callers: StackBranch[]): StackBranch[][] =>
  branch.callees.length > 0
    ? branch.callees.flatMap((callee) => pathsFrom(callee, [...callers, branch]))
    : [[...callers, branch]];

function straightRows(path: StackBranch[], roots: StackBranch[], places: number): Row[] {
  const end = path[path.length - 1];
  const ranks = roots.flatMap((root) => root.ranks).filter((rank) => !end.ranks.includes(rank));
  return [rowOf(path, ''), restRow(ranks, places - 1, '')];
}

/** `indent` is undefined for the roots, which hang on nothing. */
function rowsOf(branches: StackBranch[], shown: Set<StackBranch>, indent?: string): Row[] {
  const [kept, rest] = [branches.filter((one) => shown.has(one)), branches.filter((one) => !shown.has(one))];
  const under = (mark: string): string => (indent === undefined ? '' : indent + mark);
  const rows = kept.flatMap((branch, index) => {
    const isLast = index === kept.length - 1 && rest.length === 0;
    const path = [branch];
    for (let end = branch; end.callees[0]?.threads === end.threads; path.push(end)) [end] = end.callees;
    const { callees } = path[path.length - 1];
    return [rowOf(path, under(isLast ? '└ ' : '├ ')), ...rowsOf(callees, shown, under(isLast ? '  ' : '│ '))];
  });
  if (rest.length === 0) return rows;
  const ranks = rest.flatMap((branch) => branch.ranks);
  return [...rows, restRow(ranks, sum(rest.map((branch) => pathsFrom(branch, []).length)), under('└ '))];
}

function rowOf(path: StackBranch[], indent: string): Row {
  const { ranks, threads, blocked_ns } = path[path.length - 1];
  const remarks = [
    ...(threads > ranks.length ? [counted(threads, 'thread')] : []),
    ...(blocked_ns === null ? [] : [`blocked for ${formatDuration(blocked_ns)}`]),
  ];
  const remark = remarks.length > 0 ? `  [${remarks.join(', ')}]` : '';
  return { ranks: formatRankList(ranks, mostRanges), indent, frames: path.map(({ frame }) => frame), remark };
}

const restRow = (ranks: number[], places: number, indent: string): Row => ({
  ...{ ranks: formatRankList(ranks, mostRanges), indent, remark: '' },
  frames: [`${counted(places, 'other stack')} (--json has all)`],
});
