// From one look at a running job after another, to what has begun or ended since the last.
import { faultKinds } from '../../tables/findings.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import type { Pace } from '../merge/recent.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding, Summary } from '../model/summary.ts';

const leastChange = 0.1;
/** A briefer change is a hiccup. */
const leastLastedNs = 3e9;

export class News {
  private standing = new Map<string, Finding>();
  private told?: { atNs: number; stepNs: number };

  /** A line for each. `further` are findings that the summary of the last events cannot have. */
  since({ findings, missing_ranks }: Summary, pace: Pace | undefined, further: Finding[] = []): string[] {
    // Ranks begin their traces one by one, and staged ones deliver them late.
    const isLate = ({ kind, ranks }: Finding): boolean => kind === 'incomplete' && missing_ranks.includes(ranks[0]);
    const faults = findings.filter((one) => faultKinds.includes(one.kind) && !isLate(one));
    const now = new Map([...faults, ...further].map((one) => [`${one.kind} ${one.ranks}`, one]));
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
