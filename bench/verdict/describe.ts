// Trials in words.
import { tableOf } from './rates.ts';
import type { Trial } from './trial.ts';

export function describe(trial: Trial): { flaws: string[]; line: string } {
  const { recipe, truth, findings, costError = 0, savingError = 0 } = trial;
  const flaws = Object.entries({
    MISSED: trial.isRight === false && trial.costError === undefined,
    INNOCENT: trial.accusesInnocent,
    ALARM: trial.raisesAlarm,
    FUNCTION: trial.namesFunction === false && trial.costError !== undefined,
    PRICE: Math.max(Math.abs(costError), Math.abs(savingError)) > 0.2,
    REPLAY: Math.abs(trial.replayError) > 0.01,
  }).flatMap(([flaw, has]) => (has ? [flaw] : []));
  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  const ofJob = (ns?: number | null): string => (typeof ns === 'number' ? percent(ns / truth.elapsedNs) : 'none');
  const list = (ranks: number[]): string => `[${ranks.slice(0, 6)}${ranks.length > 6 ? ',…' : ''}]`;
  const found = findings.map(
    ({ kind, ranks, cost_ns, saving_ns, functions }) =>
      `${kind}${list(ranks)} ${ofJob(cost_ns)}/${ofJob(saving_ns)} ${functions?.[0] ?? ''}`,
  );
  const line = [
    `${recipe.seed} ${flaws.join('+') || 'ok'}: ${recipe.pattern}, ${recipe.ranks} ranks,`,
    `${recipe.steps}×${(recipe.workNs / 1e6).toFixed(0)} ms, noise ${percent(recipe.noise)}${recipe.hasChores ? ', chores' : ''};`,
    `${recipe.fault}${list(truth.culprits)} +${percent(recipe.delay)} ${truth.planted ?? ''}`,
    `${ofJob(truth.mendedNs)}/${ofJob(truth.dividedNs)} -> ${found.join('; ') || 'nothing'}`,
  ].join(' ');
  return { flaws, line };
}

export function breakdownOf(trials: Trial[]): string {
  const upTo = (value: number, bounds: number[]): string => `up to ${bounds.find((bound) => value <= bound)}`;
  return [
    tableOf(trials, 'pattern', ({ recipe }) => recipe.pattern),
    tableOf(trials, 'fault', ({ recipe }) => recipe.fault),
    tableOf(trials, 'ranks', ({ recipe }) => upTo(recipe.ranks, [2, 4, 16, 64, 1000])),
    tableOf(trials, 'true cost, %', ({ truth }) => upTo((100 * truth.mendedNs) / truth.elapsedNs, [1, 2, 5, 20, 100])),
    tableOf(trials, '', () => 'all'),
  ].join('\n\n');
}
