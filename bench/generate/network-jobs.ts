// A seed to a job that its network holds up, or to a healthy one, which can be run as it is or mended.
import { largest } from '../../aggregator/base/numbers.ts';
import type { FindingKind } from '../../tables/findings.ts';
import { chance, Dice, normal } from './chance.ts';
import { type Cluster, Machine, type Running } from './machine.ts';
import { Group, Rank, type Workload } from './rank.ts';
import { Recording } from './recording.ts';

interface Ground {
  own: Rank;
  bytes: number;
  /** The ranks of two neighbouring nodes. */
  pair: Group;
  rccl: Group;
}

const ring = ({ rank, world }: Rank): number[] =>
  [-1, 1].map((step) => (rank + step + world.members.length) % world.members.length);

/** One exchange each. */
const patterns = {
  allreduce: ({ own, bytes }) => own.collective('sum', 'allreduce', own.world, bytes),
  pairs: ({ own, bytes, pair }) => own.collective('transpose', 'alltoall', pair, bytes),
  *halo({ own, bytes }) {
    const requests = ring(own).flatMap((peer, side) => [
      own.post('MPI_Irecv', `in ${side}`, peer, side, bytes),
      own.post('MPI_Isend', `out ${side}`, peer, 1 - side, bytes),
    ]);
    yield* own.wait('halo', requests);
  },
  shift: ({ own, bytes }) => own.sendReceive('shift', [ring(own)[1], 0, bytes], [ring(own)[0], 0, bytes]),
  *rccl({ own, bytes, rccl }) {
    own.rcclAllreduce('gradients', rccl, bytes);
    yield* own.synchronize('step');
  },
} satisfies Record<string, (ground: Ground) => Running>;

/**
 * - `chatty`: each value travels alone. `throttled`: one node's link is slow for a part of the run.
 * - `bad-node`: the same throughout. `slow-links`: all links are slow throughout.
 */
const faults = {
  none: [],
  chatty: ['latency'],
  throttled: ['slow_network'],
  'bad-node': ['slow_network', 'slow_link'],
  'slow-links': ['slow_network'],
} satisfies Record<string, FindingKind[]>;

export interface NetworkRecipe extends Cluster {
  pattern: keyof typeof patterns;
  fault: keyof typeof faults;
  steps: number;
  workNs: number;
  bytes: number;
  /** The standard deviation of a piece of work, over its length. */
  noise: number;
  /** In a step of a chatty job. */
  exchanges: number;
  /** How many times as long a transfer over a slow link takes. */
  factor: number;
  node: number;
  /** The first throttled step, and the one after the last. */
  during: [from: number, to: number];
}

/** It is told the step of the rank that asks. */
class SlowMachine extends Machine {
  step = -1;

  constructor(private readonly recipe: NetworkRecipe) {
    super(recipe);
  }

  /** A collective asks for its first member and its last, and passes through all nodes between them. */
  override transferNs(from: number, to: number, bytes: number, ...keys: number[]): number {
    const { fault, pattern, ranksPerNode, node, factor, during, steps } = this.recipe;
    const [low, high] = [from, to].map((rank) => Math.floor(rank / ranksPerNode)).sort((a, b) => a - b);
    const passes =
      pattern === 'halo' || pattern === 'shift' ? low === node || high === node : low <= node && node <= high;
    const [first, end] = fault === 'throttled' ? during : [0, steps];
    const isOn = fault === 'slow-links' || (passes && (fault === 'throttled' || fault === 'bad-node'));
    const isSlow = isOn && low !== high && bytes > 0 && this.step >= first && this.step < end;
    return super.transferNs(from, to, bytes, ...keys) * (isSlow ? factor : 1);
  }
}

export class NetworkJob {
  readonly recipe: NetworkRecipe;
  readonly kinds: FindingKind[];

  /** What `fixed` leaves open is drawn. */
  constructor(seed: number, fixed: Partial<NetworkRecipe> = {}) {
    const dice = new Dice(seed, 2);
    const [nodes, ranksPerNode] = [dice.pick([4, 4, 6, 8, 12]), fixed.ranksPerNode ?? dice.pick([1, 2])];
    const pattern = fixed.pattern ?? dice.pick(Object.keys(patterns) as NetworkRecipe['pattern'][]);
    const fault = fixed.fault ?? dice.pick([...Object.keys(faults), 'none'] as NetworkRecipe['fault'][]);
    const steps = fixed.steps ?? Math.round(dice.scale(40, fault === 'chatty' ? 60 : 200));
    const [workNs, latencyNs] = [dice.scale(10e6, fault === 'chatty' ? 20e6 : 100e6), dice.scale(15e3, 60e3)];
    // The machine moves 10 bytes a nanosecond, so a healthy transfer takes 1% to 8% of the work's time.
    const share = dice.scale(0.01, 0.08);
    const length = Math.round(steps * dice.between(0.2, 0.6));
    const from = Math.round((steps - length) * dice.between(0, 1));
    this.recipe = {
      ...{
        seed,
        ranks: nodes * ranksPerNode,
        ranksPerNode,
        latencyNs,
        hasProgressThread: false,
        hasGpus: pattern === 'rccl',
      },
      ...{
        pattern,
        fault,
        steps,
        workNs,
        bytes: 8 * Math.round((10 * share * workNs) / 8),
        noise: dice.scale(0.003, 0.02),
      },
      exchanges: Math.round((dice.scale(0.5, 1.5) * workNs) / latencyNs),
      factor: dice.scale(0.6, 4) / share,
      ...{ node: Math.floor(dice.between(0, nodes)), during: [from, from + length] },
      ...fixed,
    };
    this.kinds = faults[fault];
  }

  /** Each gives the elapsed time. */
  record(folder: string): number {
    return run(this.recipe, folder);
  }

  mended(): number {
    const { recipe } = this;
    return run(recipe.fault === 'chatty' ? { ...recipe, exchanges: 1 } : { ...recipe, fault: 'none' });
  }
}

function run(recipe: NetworkRecipe, folder?: string): number {
  const { seed, ranks, ranksPerNode, pattern, fault, steps, workNs, noise } = recipe;
  const [exchanges, bytes] = fault === 'chatty' ? [recipe.exchanges, 8] : [1, recipe.bytes];
  const machine = new SlowMachine(recipe);
  const members = [...Array(ranks).keys()];
  const [world, rccl] = [new Group(members, 'MPI_COMM_WORLD'), new Group(members, 'ncclCommInitRank', 'rccl')];
  const workload: Workload = ({ rank, step, serial, name, ns }) => [
    [name, ns * Math.exp(noise * normal(seed, rank, step, serial))],
  ];
  const pairOf = (rank: number): number => Math.floor(rank / ranksPerNode / 2);
  const endsNs: number[] = [];
  function* life(rank: number): Running {
    const recording = folder ? new Recording(folder, recipe, rank, 0) : undefined;
    const own = new Rank(rank, 0, world, machine, workload, recording);
    const pair = new Group(members.filter((other) => pairOf(other) === pairOf(rank)));
    own.init(workNs + 20_000 * chance(seed, rank, -8));
    yield* own.collective('ready', 'barrier', world, 0);
    for (let step = 0; step < steps; step++) {
      own.begin(step);
      if (recipe.hasGpus) own.kernel('advance', workNs);
      else own.work('advance', workNs);
      for (let exchange = 0; exchange < exchanges; exchange++) {
        machine.step = step;
        yield* patterns[pattern]({ own, bytes, pair, rccl });
      }
      if (pattern === 'pairs') yield* own.collective('agree', 'barrier', world, 0);
    }
    yield* own.collective('end', 'finalize', world, 0);
    recording?.close();
    endsNs.push(own.now);
  }
  machine.run(members.map(life));
  return largest(endsNs);
}
