// A seed to a job with a planted fault, which can be run as it is, mended, or with its work divided evenly.
import { entry, largest, sum } from '../../aggregator/base/numbers.ts';
import { chance, Dice, normal } from './chance.ts';
import { commonFaults, divided, type Fault, type FaultName, faults, oddFaults } from './faults.ts';
import { type Cluster, Machine, type Running } from './machine.ts';
import { oddPatterns } from './odd-patterns.ts';
import { commonPatterns, type Pattern, type Program } from './patterns.ts';
import { Group, Rank, type Workload } from './rank.ts';
import { Recording } from './recording.ts';

const patterns = { ...commonPatterns, ...oddPatterns };
type PatternName = keyof typeof patterns;

export interface Recipe extends Cluster {
  pattern: PatternName;
  fault: FaultName;
  steps: number;
  workNs: number;
  bytes: number;
  delay: number;
  /** The standard deviation of a piece of work, over its length. */
  noise: number;
  /** Whether the extra time is in all of a rank's work, in one function of it, or in a function that only it calls. */
  spot: 'everywhere' | 'function' | 'new function';
  /** Start-up is uneven, and the first rank reads and writes for all. It costs too little to be a fault. */
  hasChores: boolean;
}

/** Odd jobs have other patterns or faults, and often chores or very few steps. */
export type Family = 'common' | 'odd';

const commonSizes = [2, 3, 4, 4, 4, 6, 8, 8, 8, 12, 16, 16, 24, 32, 64];
const largeSizes = [128, 128, 256, 512, 1000];
const namesIn = <Table extends object>(table: Table) => Object.keys(table) as (keyof Table)[];
const faultMix: FaultName[] = [...namesIn(commonFaults), 'none', 'steady', 'steady', 'heavier-role'];
const oddFaultMix: FaultName[] = [...namesIn(oddFaults), 'none', 'none'];
/** Enough to see each function's share of the work. */
const usualSteps = 5;
const newFunction = 'rebuild_tables';
/** Ranks differ by up to this for good, and the system takes a core away now and then. */
const [rankSpread, interruptionsPerNs, interruptionNs] = [0.01, 0.5e-9, 2e6];

/** What `fixed` leaves open is drawn, again and again until the fault can be planted. */
export function plantedJob(seed: number, family: Family, fixed: Partial<Recipe> = {}): PlantedJob | undefined {
  const dice = new Dice(seed, 0);
  const isOdd = family === 'odd';
  const hasOddPattern = isOdd && chance(seed, -14) < 0.6;
  const names = hasOddPattern ? namesIn(oddPatterns) : namesIn(commonPatterns);
  const mix = hasOddPattern ? [...faultMix, ...namesIn(oddFaults)] : isOdd ? oddFaultMix : faultMix;
  const pattern = fixed.pattern ?? names[seed % names.length];
  const { leastRanks = 2, isPaired, usesGpu, dividesItself, build }: Pattern = patterns[pattern];
  const sizes = dice.between(0, 1) < 0.025 ? largeSizes : commonSizes;
  for (let draw = 0; draw < 100; draw++) {
    const ranks = fixed.ranks ?? dice.pick(sizes);
    const recipe: Recipe = {
      ...{ seed, pattern, ranks, fault: dice.pick(mix), ranksPerNode: dice.pick([2, 4, 8]) },
      ...{ steps: Math.round(dice.scale(20, ranks > 64 ? 30 : 200)), workNs: dice.scale(5e6, 500e6) },
      ...{ latencyNs: dice.scale(1500, 30_000), bytes: 8 * Math.round(dice.scale(100, 30_000)) },
      ...{ delay: dice.scale(0.05, 1.5), noise: dice.scale(0.003, 0.05), hasProgressThread: dice.pick([true, false]) },
      spot: dice.pick(['everywhere', 'function', 'new function'] as const),
      ...{ hasGpus: usesGpu === true, hasChores: isOdd && chance(seed, -15) < 0.5 },
      ...(isOdd && chance(seed, -16) < 0.15 && { steps: Math.round(dice.between(4, 12)) }),
      ...fixed,
    };
    if (ranks < leastRanks || (isPaired && ranks % 2) || (recipe.fault === 'slow-gpu' && !usesGpu)) continue;
    const program = build({ ...recipe, dice });
    const { roles = [[...Array(ranks).keys()]], heavy } = program;
    const fault: Fault | undefined = faults[recipe.fault]({ ...recipe, roles, heavy, dice });
    if (fault && !(fault.isNeeded && dividesItself)) return new PlantedJob(recipe, program, fault);
  }
  return undefined;
}

export class PlantedJob {
  /** The function or kernel that holds all of the extra time, if one does. */
  readonly planted?: string;
  /** The function that takes longer or is followed by the new one, and its share of the work. */
  private readonly host?: { name: string; share: number; isKernel: boolean };

  constructor(
    readonly recipe: Recipe,
    private readonly program: Program,
    readonly fault: Fault,
  ) {
    const isInOnePlace =
      fault.kinds.includes('straggler') && !/^(node|slow-gpu)$/.test(recipe.fault) && recipe.spot !== 'everywhere';
    if (!isInOnePlace) return;
    const parts = new Map<string, { name: string; share: number; isKernel: boolean }>();
    this.simulate(usualSteps, ({ rank, step, name, ns, isKernel }) => {
      if (rank === fault.culprits[0] && step >= 0 && step < usualSteps)
        entry(parts, name, () => ({ name, share: 0, isKernel })).share += ns;
      return [[name, ns]];
    });
    const host = new Dice(recipe.seed, 1).pick([...parts.values()]);
    this.host = { ...host, share: host.share / sum([...parts.values()].map(({ share }) => share)) };
    this.planted = recipe.spot === 'function' ? host.name : newFunction;
  }

  /** Each gives the elapsed time. */
  record(folder: string): number {
    return this.run(this.fault.factor, folder);
  }

  mended(): number {
    return this.fault.isNeeded ? this.divided() : this.run(() => 1);
  }

  divided(): number {
    return this.run(divided(this.fault, this.recipe.steps));
  }

  private run(factor: Fault['factor'], folder?: string): number {
    const { host, planted, fault } = this;
    const { seed, noise, steps } = this.recipe;
    const workload: Workload = ({ rank, step, serial, name, ns, isKernel }) => {
      const isInterrupted = !isKernel && chance(seed, rank, step, serial, 3) < ns * interruptionsPerNs;
      const usualNs =
        ns * (1 + rankSpread * chance(seed, rank, -5)) * Math.exp(noise * normal(seed, rank, step, serial));
      const noisyNs = usualNs + (isInterrupted ? interruptionNs * chance(seed, rank, step, serial, 4) : 0);
      const isSpared = step < 0 || step >= steps || (fault.isGpu && !isKernel) || (host && host.name !== name);
      const extraNs = isSpared ? 0 : (usualNs * (factor(rank, step) - 1)) / (host?.share ?? 1);
      if (planted !== newFunction || extraNs <= 0) return [[name, noisyNs + extraNs]];
      return [
        [name, noisyNs],
        [planted, extraNs],
      ];
    };
    return this.simulate(steps, workload, folder);
  }

  private simulate(steps: number, workload: Workload, folder?: string): number {
    const { recipe, program } = this;
    const { seed, workNs, hasChores } = recipe;
    const choreNs = 0.03 * recipe.steps * workNs;
    const machine = new Machine(recipe);
    const world = new Group([...Array(recipe.ranks).keys()], 'MPI_COMM_WORLD');
    const initNs = workNs * (0.2 + 3 * chance(seed, -6));
    const endsNs: number[] = [];
    function* life(rank: number): Running {
      const startNs = rank && 0.2 * initNs * chance(seed, rank, -7);
      const recording = folder ? new Recording(folder, recipe, rank, startNs) : undefined;
      const own = new Rank(rank, startNs, world, machine, workload, recording);
      own.init(initNs + 20_000 * chance(seed, rank, -8));
      if (hasChores && rank === 0) own.work('read_input', choreNs * chance(seed, -17));
      yield* own.collective('parameters', 'bcast', world, 1024);
      own.work('set_up', 2 * workNs * chance(seed, -9));
      if (hasChores) own.work('read_mesh', choreNs * chance(seed, rank, -18));
      yield* own.collective('ready', 'barrier', world, 0);
      for (let step = 0; step < steps; step++) {
        own.begin(step);
        yield* program.step(own, step);
        if (hasChores && rank === 0 && step % 10 === 9) own.chore('write_log', 0.08 * workNs * chance(seed, -19));
      }
      own.begin(steps);
      own.work('write_results', workNs * chance(seed, -10));
      if (hasChores && rank === 0) own.work('write_restart', choreNs * chance(seed, -20));
      yield* own.collective('end', 'finalize', world, 0);
      recording?.close();
      endsNs.push(own.now);
    }
    machine.run(world.members.map(life));
    return largest(endsNs);
  }
}
