// Ordinary ways in which the ranks of a job work together. Each is healthy as it stands.
import { chance, type Dice } from './chance.ts';
import type { Running } from './machine.ts';
import { type Address, Group, openTag, type Rank } from './rank.ts';

export interface Shape {
  seed: number;
  ranks: number;
  steps: number;
  /** A rank's work in one step. */
  workNs: number;
  /** Of a message between neighbours. */
  bytes: number;
  dice: Dice;
}

export interface Program {
  step(own: Rank, step: number): Running;
  /** Ranks that do the same job. The default is all of them. A master or a server is in none. */
  roles?: number[][];
  /** The role that may be given more work than the others. */
  heavy?: number[];
}

export interface Pattern {
  leastRanks?: number;
  /** The number of ranks must be even. */
  isPaired?: boolean;
  usesGpu?: boolean;
  /** It hands out work as the ranks come for it, so none can be given more or less. */
  dividesItself?: boolean;
  build(shape: Shape): Program;
}

export const range = (count: number, first = 0, stride = 1): number[] =>
  Array.from({ length: count }, (_, index) => first + index * stride);

/** As MPI_Dims_create: the sides of a grid, as like as can be. */
function sidesOf(ranks: number, dimensions: number): number[] {
  if (dimensions === 1) return [ranks];
  let side = Math.floor(ranks ** (1 / dimensions) + 1e-9);
  while (ranks % side !== 0) side--;
  return [side, ...sidesOf(ranks / side, dimensions - 1)];
}

/** For each direction, whom a rank sends to and whom it hears from. */
export function shiftsOf(
  rank: number,
  sides: number[],
  wraps: boolean,
  bytes: number,
): [to?: Address, from?: Address][] {
  let stride = 1;
  return sides.flatMap((side, axis) => {
    const [unit, at] = [stride, Math.floor(rank / stride) % side];
    stride *= side;
    const beside = (by: number, tag: number): Address | undefined =>
      wraps || (at + by >= 0 && at + by < side)
        ? [rank + (((at + by + side) % side) - at) * unit, tag, bytes]
        : undefined;
    return side === 1
      ? []
      : [1, -1].map((by, way) => [beside(by, 2 * axis + way), beside(-by, 2 * axis + way)] as [Address?, Address?]);
  });
}

export function postAll(own: Rank, shifts: ReturnType<typeof shiftsOf>) {
  return [
    ...shifts.flatMap(([, from]) => (from ? [own.post('MPI_Irecv', 'halo', ...from)] : [])),
    ...shifts.flatMap(([to]) => (to ? [own.post('MPI_Isend', 'halo', ...to)] : [])),
  ];
}

/** With walls or without, and with a residual in every step, in every tenth or never. */
const halo = (dimensions: number, blocks: boolean): Pattern => ({
  leastRanks: 2 ** dimensions,
  build({ ranks, workNs, bytes, dice }) {
    const [sides, wraps, every] = [sidesOf(ranks, dimensions), dice.pick([true, false]), dice.pick([1, 10, 1e9])];
    return {
      *step(own, step) {
        const shifts = shiftsOf(own.rank, sides, wraps, bytes);
        const requests = blocks ? [] : postAll(own, shifts);
        own.work('relax_interior', 0.7 * workNs);
        if (blocks) for (const [way, shift] of shifts.entries()) yield* own.sendReceive(`halo ${way}`, ...shift);
        yield* own.wait('halo', requests);
        own.work('relax_boundary', 0.3 * workNs);
        if ((step + 1) % every === 0) yield* own.collective('residual', 'allreduce');
      },
    };
  },
});

/** Stages times replicas. All micro-batches go forwards and then backwards, and each stage sums its gradients. */
const pipeline = (usesGpu: boolean): Pattern => ({
  leastRanks: 4,
  isPaired: true,
  usesGpu,
  build({ ranks, workNs, bytes, dice }) {
    const stages = dice.pick([2, 3, 4, 8].filter((count) => ranks % count === 0 && ranks >= 2 * count));
    const [width, batches] = [ranks / stages, dice.pick([4, 8])];
    const roles = range(stages).map((stage) => range(width, stage * width));
    const groups = roles.map((members) => (usesGpu ? new Group(members, 'replicas', 'rccl') : new Group(members)));
    const chains = range(width).map((first) => new Group(range(stages, first, width), 'stages', 'rccl'));
    function* pass(own: Rank, name: string, ns: number, by: number): Running {
      const [from, to, chain] = [own.rank - by, own.rank + by, chains[own.rank % width]];
      for (let batch = 0; batch < batches; batch++) {
        if (usesGpu) {
          if (chain.indexOf.has(from)) own.rcclMessage('ncclRecv', name, chain, from, bytes);
          own.kernel(name, ns / batches);
          if (chain.indexOf.has(to)) own.rcclMessage('ncclSend', name, chain, to, bytes);
        } else {
          if (chain.indexOf.has(from)) yield* own.receive(name, from, 0, bytes);
          own.work(name, ns / batches);
          if (chain.indexOf.has(to)) yield* own.send(name, to, 0, bytes);
        }
      }
    }
    return {
      roles,
      heavy: dice.pick([roles[0], roles[stages - 1]]),
      *step(own) {
        const group = groups[Math.floor(own.rank / width)];
        yield* pass(own, 'forward', 0.35 * workNs, width);
        yield* pass(own, 'backward', 0.65 * workNs, -width);
        if (usesGpu) own.rcclAllreduce('gradients', group, 8 * bytes);
        yield* usesGpu ? own.synchronize('step') : own.collective('gradients', 'allreduce', group, 8 * bytes);
      },
    };
  },
});

export const commonPatterns = {
  allreduce: {
    build: ({ workNs }) => ({
      *step(own) {
        own.work('compute_forces', 0.8 * workNs);
        yield* own.collective('energy', 'allreduce');
        own.work('integrate', 0.2 * workNs);
        yield* own.collective('time step', 'allreduce');
      },
    }),
  },
  'halo-1d': halo(1, false),
  'halo-2d': halo(2, false),
  'halo-3d': halo(3, false),
  'blocking-1d': halo(1, true),
  'blocking-2d': halo(2, true),
  'blocking-3d': halo(3, true),
  ring: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        own.work('multiply_block', 0.9 * workNs);
        yield* own.sendReceive('shift', ...shiftsOf(own.rank, [ranks], true, bytes)[0]);
        own.work('accumulate', 0.1 * workNs);
      },
    }),
  },
  wavefront: {
    build({ ranks, workNs, bytes }) {
      const [sides, planes] = [sidesOf(ranks, 2), 4];
      return {
        *step(own) {
          for (const [way, name] of ['sweep_lower', 'sweep_upper'].entries()) {
            const shifts = shiftsOf(own.rank, sides, false, bytes).filter((_, index) => index % 2 === way);
            for (let plane = 0; plane < planes; plane++) {
              for (const [, from] of shifts) if (from) yield* own.receive(`${name} ${from[1]}`, ...from);
              own.work(name, workNs / 2 / planes);
              for (const [to] of shifts) if (to) yield* own.send(`${name} ${to[1]}`, ...to);
            }
          }
          yield* own.collective('norm', 'allreduce');
        },
      };
    },
  },
  pipeline: pipeline(false),
  'master-workers': {
    leastRanks: 3,
    build({ ranks, workNs, bytes }) {
      const workers = range(ranks - 1, 1);
      return {
        roles: [workers],
        *step(own) {
          if (own.rank > 0) {
            yield* own.receive('task', 0, 0, 1024);
            own.work('evaluate', 0.85 * workNs);
            own.work('pack_result', 0.15 * workNs);
            return yield* own.send('result', 0, openTag, bytes);
          }
          own.work('plan_tasks', 0.03 * workNs);
          for (const worker of workers) yield* own.send('task', worker, 0, 1024);
          for (const _ of workers) yield* own.receiveAny('result', bytes);
        },
      };
    },
  },
  server: {
    leastRanks: 3,
    build({ ranks, workNs, dice }) {
      const clients = new Group(range(ranks - 1));
      const [server, every] = [ranks - 1, dice.pick([1, 5])];
      return {
        roles: [clients.members],
        *step(own, step) {
          if (own.rank !== server) {
            own.work('compute_forces', 0.75 * workNs);
            yield* own.collective('energy', 'allreduce', clients);
            own.work('integrate', 0.25 * workNs);
            if (step % every === 0) yield* own.send('output', server, openTag, 4096);
          } else if (step % every === 0) {
            for (const _ of clients.members) {
              yield* own.receiveAny('output', 4096);
              own.work('write_output', (0.1 * workNs) / ranks);
            }
          }
        },
      };
    },
  },
  'rows-columns': {
    leastRanks: 4,
    isPaired: true,
    build({ ranks, workNs, bytes }) {
      const [height, width] = sidesOf(ranks, 2);
      const rows = range(height).map((row) => new Group(range(width, row * width)));
      const columns = range(width).map((column) => new Group(range(height, column, width)));
      return {
        *step(own) {
          own.work('factor_panel', 0.4 * workNs);
          yield* own.collective('row', 'allreduce', rows[Math.floor(own.rank / width)], bytes);
          own.work('update_trailing', 0.6 * workNs);
          yield* own.collective('column', 'allreduce', columns[own.rank % width], bytes);
        },
      };
    },
  },
  'reduce-bcast': {
    build: ({ workNs, bytes }) => ({
      *step(own) {
        own.work('assign_points', 0.9 * workNs);
        yield* own.collective('sums', 'reduce', own.world, bytes);
        yield* own.collective('centres', 'bcast', own.world, bytes);
        own.work('move_centres', 0.1 * workNs);
      },
    }),
  },
  iallreduce: {
    build: ({ workNs }) => ({
      *step(own) {
        const request = own.startAllreduce('dot');
        own.work('apply_matrix', 0.8 * workNs);
        yield* own.wait('dot', [request]);
        own.work('update_vectors', 0.2 * workNs);
      },
    }),
  },
  polling: {
    build({ ranks, workNs, bytes, dice }) {
      const napNs = Math.min(dice.pick([60e3, 200e3, 1e6]), workNs / 50);
      return {
        *step(own) {
          own.work('push_particles', 0.8 * workNs);
          yield* own.poll('halo', postAll(own, shiftsOf(own.rank, [ranks], true, bytes)), napNs);
          own.work('deposit_charge', 0.2 * workNs);
        },
      };
    },
  },
  alltoall: {
    build: ({ workNs, bytes }) => ({
      *step(own) {
        for (const name of ['transform_x', 'transform_y']) {
          own.work(name, 0.5 * workNs);
          yield* own.collective(name, 'alltoall', own.world, 8 * bytes);
        }
      },
    }),
  },
  // Every fourth rank, or the last, does the long-range part for those before it, as GROMACS's PME ranks do.
  'particles-mesh': {
    leastRanks: 4,
    build({ ranks, workNs, bytes, dice }) {
      const meshOf = (rank: number): number => (rank >= ranks - (ranks % 4) - 4 ? ranks - 1 : rank | 3);
      const [mesh, particles] = [true, false].map(
        (is) => new Group(range(ranks).filter((rank) => (meshOf(rank) === rank) === is)),
      );
      return {
        roles: [particles.members, mesh.members],
        heavy: dice.pick([particles, mesh]).members,
        *step(own) {
          if (mesh.indexOf.has(own.rank)) {
            const served = particles.members.filter((rank) => meshOf(rank) === own.rank);
            yield* own.wait(
              'positions',
              served.map((rank) => own.post('MPI_Irecv', 'positions', rank, 0, bytes)),
            );
            own.work('spread_charges', 0.45 * workNs);
            if (mesh.members.length > 1) yield* own.collective('transpose', 'alltoall', mesh, bytes);
            own.work('solve_mesh', 0.5 * workNs);
            return yield* own.wait(
              'forces',
              served.map((rank) => own.post('MPI_Isend', 'forces', rank, 1, bytes)),
            );
          }
          const sent = own.post('MPI_Isend', 'to mesh', meshOf(own.rank), 0, bytes);
          own.work('pair_forces', 0.95 * workNs);
          yield* own.wait('to mesh', [sent]);
          yield* own.receive('from mesh', meshOf(own.rank), 1, bytes);
          own.work('integrate', 0.05 * workNs);
          yield* own.collective('energy', 'allreduce', particles);
        },
      };
    },
  },
  // Buckets of gradients are summed on a second stream while the backward pass goes on, or after it on the same one.
  'rccl-data-parallel': {
    usesGpu: true,
    build({ ranks, workNs, bytes, dice }) {
      const [all, stream] = [new Group(range(ranks), 'replicas', 'rccl'), dice.pick([1, 2])];
      return {
        *step(own) {
          own.work('load_batch', 0.05 * workNs);
          for (const name of ['attention_forward', 'gemm_forward']) own.kernel(name, 0.15 * workNs);
          for (let bucket = 0; bucket < 3; bucket++) {
            own.kernel('gemm_backward', 0.2 * workNs);
            if (stream !== 1) own.streamWaits(stream, 1);
            own.rcclAllreduce('bucket', all, 8 * bytes, stream);
          }
          if (stream !== 1) own.streamWaits(1, stream);
          own.kernel('adam_update', 0.05 * workNs);
          yield* own.synchronize('loss');
        },
      };
    },
  },
  'rccl-pipeline': pipeline(true),
  'gpu-halo': {
    usesGpu: true,
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        own.kernel('force_lj', 0.7 * workNs);
        own.kernel('pack_halo', 0.1 * workNs);
        yield* own.synchronize('halo');
        yield* own.wait('halo', postAll(own, shiftsOf(own.rank, sidesOf(ranks, 2), true, bytes)));
        own.kernel('integrate', 0.2 * workNs);
        yield* own.synchronize('energy');
        yield* own.collective('energy', 'allreduce');
      },
    }),
  },
  // An unstructured mesh, and a solver that needs more iterations in some steps than in others.
  solver: {
    build({ seed, ranks, workNs, bytes }) {
      const touch = (a: number, b: number): boolean =>
        Math.abs(a - b) === 1 || (a !== b && chance(seed, Math.min(a, b), Math.max(a, b), -11) < 3 / ranks);
      const shifts = range(ranks).map((rank) =>
        range(ranks)
          .filter((other) => touch(rank, other))
          .map((other): [Address, Address] => [
            [other, 0, bytes],
            [other, 0, bytes],
          ]),
      );
      return {
        *step(own, step) {
          own.work('assemble', 0.4 * workNs);
          for (let left = 2 + 4 * chance(seed, step, -12); left > 0; left--) {
            yield* own.wait('halo', postAll(own, shifts[own.rank]));
            own.work('apply_matrix', 0.13 * workNs);
            yield* own.collective('dot', 'allreduce');
          }
          yield* own.collective('courant', 'allreduce');
        },
      };
    },
  },
  // Every fifth step is longer and has more calls, as when LAMMPS rebuilds its neighbour lists.
  molecules: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own, step) {
        const shifts = shiftsOf(own.rank, sidesOf(ranks, 2), true, bytes);
        function* trade(site: string): Running {
          for (const [to, from] of shifts as [Address, Address][]) {
            const request = own.post('MPI_Irecv', site, ...from);
            yield* own.send(site, ...to);
            yield* own.wait(site, [request]);
          }
        }
        yield* trade(step % 5 === 0 ? 'borders' : 'positions');
        if (step % 5 === 0) own.work('build_lists', 0.2 * workNs);
        own.work('pair_forces', 0.9 * workNs);
        yield* trade('forces');
        own.work('integrate', 0.06 * workNs);
        if (step % 20 === 19) yield* own.collective('thermo', 'allreduce');
      },
    }),
  },
  // The master gives the next task to whoever is done, so a slow worker does fewer.
  'task-queue': {
    leastRanks: 3,
    dividesItself: true,
    build({ ranks, workNs, bytes }) {
      const [workers, tasksEach] = [range(ranks - 1, 1), 4];
      /** What the master's messages say: whether there is another task. */
      const orders = range(ranks).map((): boolean[] => []);
      return {
        roles: [workers],
        *step(own) {
          for (let task = 0; own.rank === 0 && task < (tasksEach + 1) * workers.length; task++) {
            const worker = workers[task] ?? (yield* own.receiveAny('result', bytes));
            orders[worker].push(task < tasksEach * workers.length);
            yield* own.send('task', worker, 0, 1024);
          }
          while (own.rank > 0) {
            yield* own.receive('task', 0, 0, 1024);
            if (!orders[own.rank].shift()) break;
            own.work('evaluate', workNs / tasksEach);
            yield* own.send('result', 0, openTag, bytes);
          }
        },
      };
    },
  },
} satisfies Record<string, Pattern>;
