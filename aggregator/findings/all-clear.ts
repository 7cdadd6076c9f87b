// An all-clear says what was checked, and where the useful time goes.
import { isCommunicationKernel } from '../../tables/kernels.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { listed } from '../base/words.ts';
import { judgedName } from '../model/judged-time.ts';
import type { Settings } from '../model/merge.ts';
import { functionName } from '../model/names.ts';
import { shortNames } from '../model/short-names.ts';
import type { Summary } from '../model/summary.ts';
import { meanShares, timeShares } from '../model/time-shares.ts';
import { garbageCollection } from '../summarise/named-stack.ts';

const mostNamed = 2;

export function allClear(summary: Summary, settings: Settings): string {
  const { compute, overlapped, setup, unrecorded } = meanShares(timeShares(summary));
  const where = listed(usefulTimeIn(summary, settings));
  const apart = [setup >= 0.01 && 'start-up and the end', unrecorded >= 0.01 && 'what was not recorded'];
  const share = (compute + overlapped) / (1 - (apart[0] ? setup : 0) - (apart[1] ? unrecorded : 0) || 1);
  const without = listed(apart.filter((part) => part !== false));
  const useful = `${without && `apart from ${without}, `}${formatPercent(share)} of ${judgedName(summary)} is useful work`;
  return `No large loss was found: ${useful}${where && `, most of all in ${where}`}. ${whatWasChecked(summary)}`;
}

function usefulTimeIn({ calls, functions, ranks }: Summary, settings: Settings): string[] {
  const kernels = calls.filter(({ domain, name }) => domain === 'kernel' && !isCommunicationKernel(name, settings));
  const rows: [name: string, ns: number][] =
    kernels.length > 0
      ? kernels.map(({ name, total_ns }) => [name, total_ns])
      : functions
          .filter(({ name }) => name !== garbageCollection.name)
          .map(({ name, self_ns, blocked_ns }) => [functionName(name), self_ns - blocked_ns]);
  rows.sort((a, b) => b[1] - a[1]);
  const leastNs = Math.max(0.05 * ranks[0].wall_ns * ranks.length, (rows[0]?.[1] ?? 0) / 5);
  const named = rows.filter(([, ns]) => ns >= leastNs).slice(0, mostNamed);
  const shorts = shortNames(named.map(([name]) => name));
  return named.map(([name, ns]) => `\`${shorts.get(name)}\` (${formatDuration(ns / ranks.length)} a rank)`);
}

function whatWasChecked({ job, ranks, waiting }: Summary): string {
  const has = (field: keyof Summary['ranks'][number]): boolean => ranks.some((rank) => rank[field] !== null);
  const checks: [what: string[], isMade: boolean, applies: boolean][] = [
    [['stragglers', 'imbalance', 'pauses'], waiting !== null, job.size > 1],
    [['latency', 'the network'], has('latency_ns'), job.size > 1],
    [['idle GPUs'], true, has('idle_ns')],
    [['I/O'], has('io_ns'), true],
    [['starved cores'], has('cpu_starved_ns'), true],
    [['memory'], has('cpu_starved_ns'), true],
  ];
  const [made, lacking] = [true, false].map((wanted) =>
    listed(checks.flatMap(([what, isMade, applies]) => (applies && isMade === wanted ? what : []))),
  );
  return [made && `Checked: ${made}.`, lacking && `Not in the traces: ${lacking}.`].filter(Boolean).join(' ');
}
