// From one look at a running job after another, to what has begun or ended since the last.
import { faultKinds } from '../../tables/findings.ts';
import { groupBy } from '../base/lists.ts';
import { sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { type Pace, recentMemory } from '../merge/recent.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding, Summary } from '../model/summary.ts';
import { runningOut } from './kinds/memory-growth.ts';
import { type Member, pooled } from './memory.ts';

const leastChange = 0.1;
/** A briefer change is a hiccup. */
const leastLastedNs = 3e9;
const memoryWarningNs = 3600e9;

export class News {
  private standing = new Map<string, Finding>();
  private readonly shortNodes = new Set<number>();
  private told?: { atNs: number; stepNs: number };

  /** A line for each. */
  since({ findings, missing_ranks }: Summary, pace: Pace | undefined): string[] {
    // Ranks begin their traces one by one, and staged ones deliver them late.
    const isLate = ({ kind, ranks }: Finding): boolean => kind === 'incomplete' && missing_ranks.includes(ranks[0]);
    const faults = findings.filter((one) => faultKinds.includes(one.kind) && !isLate(one));
    const now = new Map(faults.map((one) => [`${one.kind} ${one.ranks}`, one]));
    const kinds = new Set([...now.values()].map(({ kind }) => kind));
    // A hang that ends in a death is not over.
    const over = [...this.standing.values()].filter(({ kind }) => !kinds.has(kind) && !kinds.has('incomplete'));
    const begun = [...now].flatMap(([key, one]) => (this.standing.has(key) ? [] : one));
    this.standing = now;
    return [
      ...over.map(({ kind, ranks }) => `${kind}: It is over${ranks.length > 0 ? ` for ${nameRanks(ranks)}` : ''}.`),
      ...begun.map(({ kind, text }) => `${kind}: ${text}`),
      ...(faults.length === 0 && pace ? this.onPace(pace) : []),
    ];
  }

  /** It looks at the node that holds the most, among those not yet told of. */
  onMemory({ ranks }: Summary, settings: Settings, running: TracedProcess[]): string[] {
    const peaks = new Map(ranks.map(({ rank, peak_memory_bytes }) => [rank, peak_memory_bytes ?? 0]));
    const heldBy = (some: TracedProcess[]): number => sum(some.map(({ rank }) => peaks.get(rank) ?? 0));
    const untold = running.filter(({ node }) => !this.shortNodes.has(node));
    const [fullest = []] = [...groupBy(untold, ({ node }) => node).values()].sort((a, b) => heldBy(b) - heldBy(a));
    const members = fullest.flatMap((main): Member | [] => {
      const [trend, { rank, info, endNs }] = [recentMemory(settings, main), main];
      return trend ? { ...trend, rank, info, endNs, peakBytes: peaks.get(rank) ?? 0 } : [];
    });
    const found = members.length > 0 && runningOut(pooled(members), members[0].endNs + memoryWarningNs);
    if (!found) return [];
    this.shortNodes.add(fullest[0].node);
    return [`memory_growth: ${found.text}`];
  }

  private onPace({ stepNs, change }: Pace): string[] {
    if (!change || change.lastedNs < leastLastedNs) return [];
    const differs = (otherNs: number): boolean => Math.max(stepNs / otherNs, otherNs / stepNs) >= 1 + leastChange;
    const isTold = this.told && (change.atNs <= this.told.atNs || !differs(this.told.stepNs));
    if (isTold || !differs(change.beforeNs)) return [];
    this.told = { atNs: change.atNs, stepNs };
    const ratio = stepNs / change.beforeNs;
    const by = `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? 'longer' : 'less'}`;
    const times = `${formatDuration(stepNs)}, after ${formatDuration(change.beforeNs)}`;
    return [`pace: From ${formatDuration(change.atNs)} into the job, steps take ${by}: ${times}.`];
  }
}
