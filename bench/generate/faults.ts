// What can be wrong with a simulated job, and what a right verdict says of it.
import { sum } from '../../aggregator/base/numbers.ts';
import type { FindingKind } from '../../tables/findings.ts';
import { chance, type Dice } from './chance.ts';

export interface Ground {
  seed: number;
  steps: number;
  ranksPerNode: number;
  roles: number[][];
  heavy?: number[];
  /** How much longer the work takes: 0.05 is 5%. */
  delay: number;
  dice: Dice;
}

export interface Fault {
  /** A finding of one of these kinds tells of it. */
  kinds: FindingKind[];
  culprits: number[];
  /** What a rank's work in a step is multiplied by. */
  factor(rank: number, step: number): number;
  /** Where work that was divided evenly would go. */
  sharers: number[];
  /** The work is needed, so to mend the fault is to divide it. */
  isNeeded?: boolean;
  /** It slows every kernel and nothing else. */
  isGpu?: boolean;
  /** The first step and the one after the last. */
  steps?: [from: number, to: number];
}

function late(culprits: number[], sharers: number[], delay: number, steps?: Fault['steps']): Fault {
  const isLate = (rank: number, step: number): boolean =>
    culprits.includes(rank) && (!steps || (step >= steps[0] && step < steps[1]));
  const factor = (rank: number, step: number): number => (isLate(rank, step) ? 1 + delay : 1);
  return { kinds: ['straggler', 'stall'], culprits, sharers, steps, factor };
}

function one({ roles, dice }: Ground, delay: number, steps?: Fault['steps']): Fault {
  const role = dice.pick(roles.filter(({ length }) => length > 1));
  return late([dice.pick(role)], role, delay, steps);
}

/** Each gives nothing for a job in which it cannot be planted. */
type Faults = Record<string, (ground: Ground) => Fault | undefined>;

export const commonFaults = {
  none: () => ({ kinds: [], culprits: [], sharers: [], factor: () => 1 }),
  steady: (ground) => one(ground, ground.delay),
  'part-of-run'(ground) {
    const length = Math.round(ground.steps * ground.dice.between(0.1, 0.6));
    const from = Math.round((ground.steps - length) * Math.min(1, ground.dice.between(0, 1.5)));
    return one(ground, ground.delay, [from, from + length]);
  },
  stall(ground) {
    const step = Math.floor(ground.dice.between(1, ground.steps - 1));
    return one(ground, ground.delay * ground.steps, [step, step + 1]);
  },
  several({ roles, dice, delay }) {
    const role = dice.pick(roles);
    const count = Math.min(dice.pick([2, 3, 4]), Math.floor(role.length / 3));
    const culprits = new Set<number>();
    while (culprits.size < count) culprits.add(dice.pick(role));
    return count < 2 ? undefined : late([...culprits], role, delay);
  },
  node({ roles, dice, delay, ranksPerNode }) {
    const all = roles.flat();
    const node = Math.floor(dice.pick(all) / ranksPerNode);
    const isThere = (rank: number): boolean => Math.floor(rank / ranksPerNode) === node;
    // A node that holds most of a role has no peers to differ from.
    if (roles.some((role) => 2 * role.filter(isThere).length > role.length)) return undefined;
    return late(all.filter(isThere), roles.filter((role) => role.some(isThere)).flat(), delay);
  },
  'slow-gpu': (ground) => ({ ...one(ground, ground.delay), isGpu: true }),
  'heavier-role': ({ heavy, roles, delay }) =>
    heavy && { ...late(heavy, roles.flat(), delay), kinds: ['imbalance'], isNeeded: true },
  'no-work'({ roles: [role], dice }) {
    const count = Math.max(1, Math.floor(role.length * dice.between(0.05, 0.4)));
    const first = Math.floor(dice.between(0, role.length - count + 1));
    const idle = new Set(role.slice(first, first + count));
    const factor = (rank: number): number => (idle.has(rank) ? 0.01 : 1);
    return { kinds: ['imbalance'], culprits: [], sharers: role, isNeeded: true, factor };
  },
  'varies-by-step': ({ roles, delay, seed }) => ({
    ...{ kinds: ['imbalance', 'noise'], culprits: [], sharers: roles.flat(), isNeeded: true },
    factor: (rank, step) => 1 + 2 * delay * chance(seed, rank, step, -4),
  }),
  slowdown({ steps, dice, delay }) {
    const from = Math.round(steps * dice.between(0.25, 0.75));
    const factor = (_: number, step: number): number => (step >= from ? 1 + delay : 1);
    return { kinds: ['slowdown'], culprits: [], sharers: [], steps: [from, steps], factor };
  },
} satisfies Faults;

/** One rank, whose delay in a step is `weight` times the mean. */
function uneven(ground: Ground, weight: (step: number) => number): Fault {
  const fault = one(ground, ground.delay);
  return { ...fault, factor: (rank, step) => 1 + (fault.factor(rank, step) - 1) * weight(step) };
}

/** Two ranks of one role, each with its own weight of the delay in a step. */
function two({ roles, dice, delay }: Ground, weights: (step: number) => number[]): Fault | undefined {
  const role = dice.pick(roles);
  const first = dice.pick(role);
  const culprits = [first, dice.pick(role.filter((rank) => rank !== first))];
  const factor = (rank: number, step: number): number => 1 + delay * (weights(step)[culprits.indexOf(rank)] ?? 0);
  return role.length < 5 ? undefined : { ...late(culprits, role, delay), factor };
}

export const oddFaults = {
  'first-step': (ground) => one(ground, ground.delay * ground.steps, [0, 1]),
  'last-step': (ground) => one(ground, ground.delay * ground.steps, [ground.steps - 1, ground.steps]),
  periodic(ground) {
    const every = ground.dice.pick([2, 3, 7, 10]);
    return uneven(ground, (step) => (step % every === 1 ? every : 0));
  },
  fitful: (ground) => uneven(ground, (step) => (chance(ground.seed, step, -13) < 0.2 ? 5 : 0)),
  growing: (ground) => uneven(ground, (step) => (2 * (step + 1)) / ground.steps),
  'two-unequal': (ground) => two(ground, () => [2.5, 1]),
  'one-then-another': (ground) => two(ground, (step) => (2 * step < ground.steps ? [1, 0] : [0, 1])),
} satisfies Faults;

export const faults = { ...commonFaults, ...oddFaults };

export type FaultName = keyof typeof faults;

/** The factors once each step's work is divided evenly among the fault's sharers. */
export function divided({ factor, sharers }: Fault, steps: number): Fault['factor'] {
  const means = Array.from(
    { length: steps },
    (_, step) => sum(sharers.map((rank) => factor(rank, step))) / sharers.length,
  );
  const shares = new Set(sharers);
  return (rank, step) => (shares.has(rank) ? means[step] : factor(rank, step));
}
