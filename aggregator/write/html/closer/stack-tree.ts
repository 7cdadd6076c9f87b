// The ranks' last stacks, for a job that did not end well.
import { sum } from '../../../base/numbers.ts';
import type { Merge } from '../../../model/merge.ts';
import { formatRankList } from '../../../model/rank-list.ts';
import { type StackBranch, stackTreeOf, unseenFrame } from '../../../summarise/stack-tree.ts';
import type { PageBranch, StackTreeData } from './data.ts';
import { cut } from './texts.ts';

const mostFindings = 20;
const mostCallees = 16;
/** Past so many bytes, a branch keeps only its first callee. */
const roomBytes = 150_000;
const bytesPerBranch = 150;

export async function stackTreeData(merge: Merge): Promise<StackTreeData | null> {
  const { states, findings } = merge.summary;
  if (states.length === 0) return null;
  const tree = await stackTreeOf(merge);
  if (tree.main_threads.every(({ frame }) => frame === unseenFrame)) return null;
  const named = findings.slice(0, mostFindings).map(({ ranks }) => new Set(ranks));
  const findingsOf = ({ ranks }: StackBranch): number[] =>
    named.flatMap((blamed, finding) => (ranks.some((rank) => blamed.has(rank)) ? finding : []));
  let bytes = 0;

  function pageBranch(first: StackBranch, frames: string[]): PageBranch {
    let last = first;
    while (frames.length > 0 && last.callees[0]?.threads === last.threads) {
      [last] = last.callees;
      frames.push(cut(last.frame));
    }
    bytes += bytesPerBranch + sum(frames.map(({ length }) => length));
    const firstFinding = (branch: StackBranch): number => findingsOf(branch)[0] ?? mostFindings;
    const places = new Map(last.callees.map((callee) => [callee, firstFinding(callee)]));
    const callees: PageBranch[] = [];
    for (const [callee] of [...places].sort((a, b) => a[1] - b[1]).slice(0, mostCallees)) {
      if (callees.length === 0 || bytes < roomBytes) callees.push(pageBranch(callee, [cut(callee.frame)]));
    }
    return {
      ...{ frames, ranks: formatRankList(last.ranks, 4), rankCount: last.ranks.length, threads: last.threads },
      ...{ blockedNs: last.blocked_ns, findings: findingsOf(last), callees, leftOut: places.size - callees.length },
    };
  }

  const root = (callees: StackBranch[]): PageBranch =>
    pageBranch({ frame: '', ranks: [], threads: 0, blocked_ns: null, callees }, []);
  return { main: root(tree.main_threads), others: root(tree.other_threads), idleThreads: tree.idle_threads.threads };
}
