// Simulated training jobs whose GPUs are idle for a known reason, with the programs that mend them, and healthy ones.
import { largest } from '../../aggregator/base/numbers.ts';
import { chance, Dice, normal } from './chance.ts';
import { type Cluster, Machine, type Running } from './machine.ts';
import { Group, Rank, type Workload } from './rank.ts';
import { Recording } from './recording.ts';

export interface GpuRecipe extends Cluster {
  steps: number;
  /** A step's time in kernels. */
  workNs: number;
  /** How heavy the fault is, from 0 to 1. */
  weight: number;
  noise: number;
  /** Whether the host reads the loss in each step, and so waits for its GPU. */
  readsLoss: boolean;
  recordsLaunches: boolean;
}

interface GpuCase {
  /** The finding's reason and function. Absent in a healthy job. */
  fault?: { reason: string; in: string };
  /** A step, but for its all-reduce and update. */
  step(own: Rank, recipe: GpuRecipe, isMended: boolean): Running | undefined;
}

function model(own: Rank, workNs: number): undefined {
  own.caller = 'forward';
  for (let layer = 0; layer < 8; layer++) own.kernel('gemm', workNs / 8);
}

const pythonNs = 6000;

export const gpuCases = {
  'slow input': {
    fault: { reason: 'host', in: 'load_batch' },
    step(own, { workNs, weight, readsLoss }, isMended) {
      // A host that runs ahead hides an input that takes less than the kernels do.
      own.sleep('load_batch', isMended ? 0 : workNs * (0.3 + 5 * weight + Number(!readsLoss)));
      model(own, workNs);
    },
  },
  'item in a loop': {
    fault: { reason: 'synchronising', in: 'add_up' },
    *step(own, { workNs, weight }, isMended) {
      const kernelNs = 60_000 - 35_000 * weight;
      for (let part = 0; part < workNs / 10 / kernelNs; part++) {
        own.caller = 'forward';
        own.work('forward', pythonNs);
        own.kernel('gemm', kernelNs);
        own.caller = 'add_up';
        if (!isMended) yield* own.synchronize('item');
      }
    },
  },
  'tiny kernels': {
    fault: { reason: 'launches', in: 'forward' },
    step(own, { workNs, weight }, isMended) {
      own.caller = 'forward';
      const [count, kernelNs] = [Math.round(workNs / 100_000), 6000 - 4000 * weight];
      if (isMended) own.graph('add_bias', count, kernelNs);
      for (let left = isMended ? 0 : count; left > 0; left--) {
        own.work('forward', pythonNs);
        own.kernel('add_bias', kernelNs);
      }
    },
  },
  'copies in the way': {
    fault: { reason: 'copies', in: 'to_device' },
    *step(own, { workNs, weight }, isMended) {
      own.caller = 'to_device';
      if (!isMended) yield* own.copy('batch', workNs * (0.3 + weight));
      model(own, workNs);
    },
  },
  'large kernels': { step: (own, { workNs }) => model(own, workNs) },
  'input behind kernels': {
    step(own, { workNs, weight }) {
      model(own, workNs);
      own.sleep('load_batch', 0.7 * weight * workNs);
    },
  },
  'tiny kernels from a graph': {
    step(own, { workNs, weight }) {
      own.graph('add_bias', Math.round(workNs / 100_000), 6000 - 4000 * weight);
    },
  },
} satisfies Record<string, GpuCase>;

export type GpuCaseName = keyof typeof gpuCases;

export class GpuJob {
  readonly recipe: GpuRecipe;
  readonly fault: GpuCase['fault'];
  private readonly step: GpuCase['step'];

  constructor(name: GpuCaseName, seed: number, fixed: Partial<GpuRecipe> = {}) {
    const dice = new Dice(seed, 2);
    ({ fault: this.fault, step: this.step } = gpuCases[name] as GpuCase);
    this.recipe = {
      ...{ seed, ranks: dice.pick([1, 2, 4, 8]), ranksPerNode: 4, latencyNs: 5000, hasProgressThread: true },
      ...{ hasGpus: true, steps: Math.round(dice.scale(30, 80)), workNs: dice.scale(20e6, 60e6) },
      ...{ weight: dice.between(0, 1), noise: dice.scale(0.003, 0.05) },
      ...{ readsLoss: dice.pick([true, false]), recordsLaunches: dice.pick([true, false]), ...fixed },
    };
  }

  /** Gives the elapsed time. `more` is a further delay of a rank's host at the start of a step. */
  run(isMended: boolean, folder?: string, more = (_rank: number, _step: number): number => 0): number {
    const { recipe, step: stepOf } = this;
    const { seed, noise, steps, workNs, ranks } = recipe;
    const workload: Workload = ({ rank, step, serial, name, ns }) => [
      [name, ns * Math.exp(noise * normal(seed, rank, step, serial))],
    ];
    const machine = new Machine(recipe);
    const members = [...Array(ranks).keys()];
    const [world, replicas] = [new Group(members, 'MPI_COMM_WORLD'), new Group(members, 'replicas', 'rccl')];
    const endsNs: number[] = [];
    function* life(rank: number): Running {
      const recording = folder ? new Recording(folder, recipe, rank, 0) : undefined;
      const own = new Rank(rank, 0, world, machine, workload, recording);
      let launches = 0;
      own.lagNs = () => 1000 + 1500 * chance(seed, rank, launches++, -21) ** 3;
      own.recordsLaunches = recipe.recordsLaunches;
      own.chore('set_up', workNs * (1 + 0.02 * chance(seed, rank, -9)));
      for (let step = 0; step < steps; step++) {
        own.begin(step);
        own.chore('check_batch', more(rank, step));
        yield* stepOf(own, recipe, isMended) ?? [];
        own.caller = 'update';
        if (ranks > 1) own.rcclAllreduce('gradients', replicas, 1 << 18);
        own.kernel('adam_update', workNs / 200);
        if (recipe.readsLoss || step === steps - 1) yield* own.synchronize('loss');
      }
      recording?.close();
      endsNs.push(own.now);
    }
    machine.run(members.map(life));
    return largest(endsNs);
  }
}
