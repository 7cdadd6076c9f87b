// What each suspect cost the job, and what its remedy would save: one replay for all of them.
import { isDeepStrictEqual } from 'node:util';
import { formatDuration, formatPercent } from '../base/units.ts';
import type { Merge } from '../model/merge.ts';
import type { Scenario } from '../model/scenario.ts';

/** A figure is null where the replay is in doubt. */
export interface Price {
  costNs: number | null;
  savingNs: number | null;
  /** Why it is, as the end of a sentence. */
  doubt: string | null;
  /** The figures are for the job with other culprits mended. */
  isAfterOthers: boolean;
}

export class Prices {
  doubt: string | null = null;
  private readonly scenarios: Scenario[] = [];
  private savingsNs: (number | null)[] = [];

  /** The function gives, after `settle`, what `changes` save beyond `given`. */
  ask(changes: Scenario, given: Scenario = []): () => number | null {
    const [before, after] = [this.numberOf(given), this.numberOf([...given, ...changes])];
    return () => {
      const [beforeNs, afterNs] = [before, after].map((number) => (number < 0 ? 0 : this.savingsNs[number]));
      return beforeNs === null || afterNs === null ? null : Math.max(0, afterNs - beforeNs);
    };
  }

  async settle({ replay }: Merge): Promise<void> {
    ({ doubt: this.doubt, savingsNs: this.savingsNs } = await replay(this.scenarios));
  }

  private numberOf(scenario: Scenario): number {
    if (scenario.length === 0) return -1;
    const isSame = (other: Scenario): boolean => isDeepStrictEqual(other, scenario);
    const known = this.scenarios.findIndex(isSame);
    return known >= 0 ? known : this.scenarios.push(scenario) - 1;
  }
}

/** `action` begins the sentence, as in "Removing that". */
export function promise(action: string, { costNs, savingNs, doubt, isAfterOthers }: Price, jobNs: number): string {
  if (savingNs === null) return `The replay gives no saving for this job: ${doubt}.`;
  const given = isAfterOthers ? ', once the other slow ranks are mended' : '';
  const whole = costNs !== null && costNs > savingNs ? `; removing it, ${formatDuration(costNs)}` : '';
  return `${action} would save ${formatDuration(savingNs)}, ${formatPercent(savingNs / jobNs)} of the job${given}${whole}.`;
}
