// Lost time that is large, though no finding explains it. While there is any, a job gets no all-clear.
import { sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { listed } from '../base/words.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { judgedName } from '../model/judged-time.ts';
import type { Summary } from '../model/summary.ts';
import { meanShares, rankShares, type Share, shareNames, shares } from '../model/time-shares.ts';

/** POP calls an efficiency of 80% acceptable. */
const mostLost = 0.2;
/** Any launch takes so long, and makes a trial run look wasteful. */
const usualSetupNs = 2e9;

const advice: Partial<Record<Share, string>> = {
  waiting: '"rocprof-hpc what-if --balanced" tells what even work would save.',
  latency: '"rocprof-hpc what-if --ideal-network" tells the most that fewer messages could save.',
  transfer: '"rocprof-hpc what-if --ideal-network" tells the most that overlapping it could save.',
  io: 'The table of functions shows where they block.',
  starved: "Check the ranks' binding and their number of threads.",
  blocked:
    'The table of functions shows where. It is no loss if a child process or an unrecorded device works meanwhile.',
  copies: 'Keep the data on the GPU, or copy it on a stream of its own.',
  idle: 'The timeline shows what the host does meanwhile.',
  setup: 'A longer run would hide it.',
};

export interface Unexplained {
  /** Of the time that it was found in. It is 0 for sleep, which may be meant and so outweighs no finding. */
  share: number;
  text: string;
}

/** Over the steps, and else over the whole job. Ranks that only answer others wait by design, and are left out. */
export function unexplainedLoss({ roles }: PassResults, summary: Summary): Unexplained | undefined {
  const servers = new Set(roles.flatMap(({ serves, ranks }) => (serves ? ranks : [])));
  const { whole, judged } = rankShares(summary);
  const bases = [{ rows: judged, name: judgedName(summary), leastNs: 0 }];
  if (judged !== whole && !summary.analysed) bases.push({ rows: whole, name: 'the job', leastNs: usualSetupNs });
  for (const { rows, name, leastNs } of bases) {
    const working = rows.filter((_, index) => !servers.has(summary.ranks[index].rank));
    const parts = meanShares(working);
    const meanNs = sum(working.map((own) => sum(Object.values(own)))) / working.length;
    const excused = parts.unrecorded + (parts.setup * meanNs < usualSetupNs ? parts.setup : 0);
    const useful = parts.compute + parts.overlapped;
    const lost = 1 - useful - excused;
    if (!(lost > mostLost * (1 - excused) && lost * meanNs > leastNs)) continue;
    const isLoss = (share: Share): boolean =>
      !['compute', 'overlapped', 'unrecorded'].includes(share) && (share !== 'setup' || excused === parts.unrecorded);
    const [first, ...others] = shares.filter(isLoss).sort((a, b) => parts[b] - parts[a]);
    // A usual start-up is no loss, so a long one is left out of the shares too.
    const apart = !isLoss('setup') && parts.setup > parts[first] ? parts.setup : 0;
    const percent = (part: number): string => formatPercent(part / (1 - apart));
    const further = others
      .filter((share) => parts[share] >= 0.05 * (1 - apart))
      .map((share) => `${shareNames[share]} (${percent(parts[share])})`);
    const text =
      `${apart > 0 ? 'Apart from start-up and the end, only' : 'Only'} ${percent(useful)} of ${name} is useful work. ` +
      `The largest loss is ${shareNames[first]}, ${percent(parts[first])} or ${formatDuration(parts[first] * meanNs)} a rank` +
      `${further.length > 0 ? `, before ${listed(further, 2)}` : ''}. ${whyNotFound(first, summary)}`;
    return {
      share: first === 'blocked' ? 0 : parts[first],
      text: [text.trim(), advice[first]].filter(Boolean).join(' '),
    };
  }
  return undefined;
}

function whyNotFound(loss: Share, { waiting, missing_ranks, ranks }: Summary): string {
  if (loss !== 'waiting' || !waiting) return '';
  const isBlind = missing_ranks.length > 0 || waiting.unblamed_ns > sum(ranks.map((rank) => rank.wait_ns ?? 0)) / 2;
  return isBlind ? 'The traces do not show who caused it.' : 'No rank stands out as the cause.';
}
