// Holds a summary's findings against what was planted.
import { sum } from '../../aggregator/base/numbers.ts';
import type { Finding, Summary } from '../../aggregator/model/summary.ts';
import { type FindingKind, kindsAbout } from '../../tables/findings.ts';

export interface Truth {
  /** A finding of one of these kinds tells of the fault. None in a healthy job. */
  kinds: FindingKind[];
  culprits: number[];
  /** Those that an `imbalance` may name as overloaded, beside the culprits. */
  overloaded?: number[];
  elapsedNs: number;
  /** What reruns gained: with the fault mended, and with the work divided evenly. */
  mendedNs: number;
  dividedNs?: number;
  planted?: string;
}

/** A figure is absent where the job does not count for its rate. */
export interface Outcome {
  /** The fault costs so little that silence is right too. */
  isHarmless: boolean;
  /** The fault is told of, with all its culprits and nobody else. */
  isRight?: boolean;
  /** The same, of a fault that has a culprit. */
  namesCulprit?: boolean;
  accusesInnocent: boolean;
  /** A healthy job has a finding, though it may name nobody. */
  raisesAlarm?: boolean;
  namesFunction?: boolean;
  /** Over the rerun's gain, less 1. A figure that was held back is off by all of it. */
  costError?: number;
  savingError?: number;
  replayError: number;
}

/** Of the elapsed time. */
export const leastCost = 0.01;

export function judge(summary: Summary, truth: Truth): Outcome {
  const { kinds, culprits, overloaded = [], planted } = truth;
  const findings = summary.findings.filter(({ kind }) => !kindsAbout('placement').includes(kind));
  const mayName = ({ kind }: Finding, rank: number): boolean =>
    (culprits.includes(rank) && (kind === 'imbalance' || kinds.includes(kind))) ||
    (kind === 'imbalance' && overloaded.includes(rank));
  const accusesInnocent = findings.some((finding) => finding.ranks.some((rank) => !mayName(finding, rank)));
  const isHarmless = kinds.length > 0 && truth.mendedNs < leastCost * truth.elapsedNs;
  const outcome = { isHarmless, accusesInnocent, replayError: summary.replay_error ?? 1 };
  if (kinds.length === 0) return { ...outcome, raisesAlarm: findings.length > 0 };
  if (isHarmless) return outcome;
  // That the ranks work in turn is true of the pattern, with the fault or without.
  const telling = findings.filter(({ kind, evidence }) => kinds.includes(kind) && evidence?.uneven !== 'turns');
  const named = new Set(telling.flatMap(({ ranks }) => ranks));
  const isFound = telling.length > 0 && culprits.every((rank) => named.has(rank));
  const [first] = telling;
  const names = (name: string): boolean => first.functions?.[0] === name || first.text.includes(`kernel \`${name}\``);
  return {
    ...outcome,
    isRight: isFound && !accusesInnocent,
    namesCulprit: culprits.length > 0 ? isFound && !accusesInnocent : undefined,
    namesFunction: planted === undefined ? undefined : isFound && names(planted),
    ...(isFound && priceErrors(telling, truth)),
  };
}

/** The rerun mends all of a fault, which may be told in several findings. */
function priceErrors(findings: Finding[], { mendedNs, dividedNs }: Truth): Partial<Outcome> {
  const [costNs, savingNs] = (['cost_ns', 'saving_ns'] as const).map((key) =>
    sum(findings.map((one) => one[key] ?? 0)),
  );
  const advisedNs = savingNs === costNs ? mendedNs : dividedNs;
  return { costError: costNs / mendedNs - 1, savingError: advisedNs && savingNs / advisedNs - 1 };
}
