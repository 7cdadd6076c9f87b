// From one look at a running job after another, to what has begun or ended since the last.
import { faultKinds } from '../../tables/findings.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding } from '../model/summary.ts';
import type { Pace } from './tally.ts';

const leastChange = 0.1;
/** A briefer change is a hiccup. Each that is told doubles the bound, so that a restless job does not fill its log. */
const lastedNs = { atFirst: 3e9, most: 60e9 };

export class News {
  standing: Finding[] = [];
  private leastLastedNs = lastedNs.atFirst;
  private isWarning = false;
  private hasWarnedInVain = false;
  private told?: { atNs: number; stepNs: number };

  /** Before the faults are known. Of a standstill that proved to be none, one line is enough. */
  onStandstill(text: string | undefined): string[] {
    if (!text || this.standing.length > 0 || this.hasWarnedInVain) return [];
    this.isWarning = true;
    return [`hang: ${text}`];
  }

  /** A line for each. */
  onFaults(findings: Finding[]): string[] {
    const keyOf = ({ kind, ranks }: Finding): string => `${kind} ${ranks}`;
    const faults = findings.filter(({ kind }) => faultKinds.includes(kind));
    const [kinds, known] = [new Set(faults.map(({ kind }) => kind)), new Set(this.standing.map(keyOf))];
    // A hang that ends in a death is not over.
    const over = this.standing.filter(({ kind }) => !kinds.has(kind) && !kinds.has('incomplete'));
    const isInVain = this.isWarning && faults.length === 0;
    [this.standing, this.isWarning] = [faults, false];
    this.hasWarnedInVain ||= isInVain;
    return [
      ...(isInVain ? ['hang: It is none so far: the ranks that are awaited are getting on.'] : []),
      ...over.map(({ kind, ranks }) => `${kind}: It is over${ranks.length > 0 ? ` for ${nameRanks(ranks)}` : ''}.`),
      ...faults.flatMap((one) => (known.has(keyOf(one)) ? [] : `${one.kind}: ${one.text}`)),
    ];
  }

  onPace({ stepNs, change }: Pace): string[] {
    if (!change || change.lastedNs < this.leastLastedNs || this.standing.length > 0) return [];
    const differs = (otherNs: number): boolean => Math.max(stepNs / otherNs, otherNs / stepNs) >= 1 + leastChange;
    const isTold = this.told && (change.atNs <= this.told.atNs || !differs(this.told.stepNs));
    if (isTold || !differs(change.beforeNs)) return [];
    this.told = { atNs: change.atNs, stepNs };
    this.leastLastedNs = Math.min(lastedNs.most, 2 * this.leastLastedNs);
    const ratio = stepNs / change.beforeNs;
    const by = `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? 'longer' : 'less'}`;
    const times = `${formatDuration(stepNs)}, after ${formatDuration(change.beforeNs)}`;
    return [`pace: From ${formatDuration(change.atNs)} into the job, steps take ${by}: ${times}.`];
  }
}
