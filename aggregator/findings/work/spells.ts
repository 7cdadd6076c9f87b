// Stretches in which the steps took longer than before, and what the earlier pace would save.
import { largest, median, sum } from '../../base/numbers.ts';
import type { Change } from '../../model/scenario.ts';
import { type Cells, overlapOf, stepsIn, sumOver, type WorkRow, type WorkTable } from '../../model/work-table.ts';
import { leastChange, paceOf, type Stretch, stepTimesIn } from '../../steps/pace.ts';
import type { Prices } from '../prices.ts';
import type { Culprit } from './culprits.ts';
import type { PeerGroup } from './peer-groups.ts';
import { ranksOf } from './unevenness.ts';

/** Slow stretches in a row, and the pace that the job had kept before. */
interface Slow extends Cells {
  before: Stretch;
}

export interface Spell extends Slow {
  /** By the steps' own times. */
  lostNs: number;
  /** Once the prices are settled. Null where the replay is in doubt. */
  costNs(): number | null;
}

/** Of the job. Between the two, it must be more than single ranks lose now and then. */
const [leastShare, plainShare] = [0.01, 0.1];
const leastNs = 10e6;
const mostPriced = 4;

/** The costliest first. */
export function findSpells(
  work: WorkTable,
  groups: PeerGroup[],
  suspects: Culprit[],
  jobNs: number,
  prices: Prices,
): Spell[] {
  const noiseNs = largest(groups.map(({ inSteps }) => inSteps?.wanderNs ?? 0));
  const stepNs = (cells: Cells): number => meanOf(stepTimesIn(work, cells));
  let priced = 0;
  return spellsOf(paceOf(work))
    .map((slow) => ({ ...slow, lostNs: Math.round((stepNs(slow) - stepNs(slow.before)) * stepsIn(work, slow)) }))
    .filter(({ lostNs }) => lostNs >= Math.max(leastNs, leastShare * jobNs, Math.min(noiseNs, plainShare * jobNs)))
    .sort((a, b) => b.lostNs - a.lostNs)
    .map((spell) => {
      const isAsked = blamedIn(spell, suspects) < 0.75 * spell.lostNs && priced++ < mostPriced;
      return { ...spell, costNs: isAsked ? ask(spell, work, groups, prices) : () => spell.lostNs };
    });
}

export const isUnblamed = (spell: Spell, culprits: Parameters<typeof blamedIn>[1]): boolean =>
  blamedIn(spell, culprits) < spell.lostNs / 2;

/** Whether the usual rank's own work accounts for under half of it. */
export function grewOutsideWork(spell: Spell, work: WorkTable): boolean {
  const eachNs = (row: WorkRow, cells: Cells): number => sumOver(row.workNs, cells) / stepsIn(work, cells);
  const grownNs = median(work.rows.map((row) => eachNs(row, spell) - eachNs(row, spell.before)));
  return grownNs * stepsIn(work, spell) < spell.lostNs / 2;
}

function blamedIn(spell: Cells, culprits: (Culprit & { costNs?: number | null })[]): number {
  return culprits.reduce((all, { cells, isLocal, costNs, excessNs }) => {
    const share = overlapOf(cells, spell) / (cells.to - cells.from);
    return all + (costNs ?? excessNs) * (isLocal ? Math.min(1, 2 * share) : share);
  }, 0);
}

/**
 * Each role's work shrinks to what it was. What the steps lost beyond that counts as far as transfer and uneven work
 * can have cost it.
 */
function ask(spell: Omit<Spell, 'costNs'>, work: WorkTable, groups: PeerGroup[], prices: Prices): Spell['costNs'] {
  const cells = { from: spell.from, to: spell.to };
  const eachStepNs = ({ workNs }: WorkRow, { from, to }: Cells): number =>
    meanOf(workNs.slice(from, to).map((ns, at) => ns / stepsIn(work, { from: from + at, to: from + at + 1 })));
  const shrunk = groups.map(({ rows }): Change => {
    const factor = median(rows.map((row) => eachStepNs(row, spell.before) / eachStepNs(row, cells)));
    return { kind: 'scale', ranks: ranksOf(rows), factor: Number.isNaN(factor) ? 1 : Math.min(1, factor), cells };
  });
  const even = groups.map(({ rows }): Change => ({ kind: 'balance', ranks: ranksOf(rows), between: 'steps', cells }));
  const [least, most] = [prices.ask(shrunk), prices.ask([...shrunk, ...even, { kind: 'idealNetwork', cells }])];
  return () => (least() === null ? null : Math.max(least() ?? 0, Math.min(spell.lostNs, most() ?? spell.lostNs)));
}

/** A long step or two among them are stalls. It sorts them. */
function meanOf(times: Float64Array): number {
  const mostNs = Math.max(3 * median(times), times.sort().at(-3) ?? 0);
  return sum(times.map((ns) => Math.min(ns, mostNs))) / times.length;
}

function spellsOf(pace: Stretch[]): Slow[] {
  const spells: Slow[] = [];
  const length = ({ from, to }: Cells): number => to - from;
  const all = largest(pace.map(({ to }) => to)) - (pace[0]?.from ?? 0);
  let before: Stretch | undefined;
  for (const stretch of pace) {
    const last = spells.at(-1);
    if (!before || stretch.stepNs < (1 + leastChange) * before.stepNs) {
      // A few fast steps set no standard.
      if (length(stretch) >= all / 10 && (!before || length(stretch) > length(before) / 2)) before = stretch;
    } else if (last?.to === stretch.from) last.to = stretch.to;
    else spells.push({ from: stretch.from, to: stretch.to, before });
  }
  return spells;
}
