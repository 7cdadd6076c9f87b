// Ways to work together that are less regular than the common patterns: without steps, without equals, or with roots
// and partners that change. Each is healthy as it stands.
import { chance } from './chance.ts';
import { type Pattern, postAll, range, shiftsOf } from './patterns.ts';
import { Group } from './rank.ts';

export const oddPatterns = {
  // A sum up a binary tree and back down, made of messages.
  tree: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        const parent = (own.rank - 1) >> 1;
        const children = [2 * own.rank + 1, 2 * own.rank + 2].filter((child) => child < ranks);
        own.work('walk_tree', 0.75 * workNs);
        for (const child of children) yield* own.receive('from child', child, 0, bytes);
        if (parent >= 0) yield* own.send('to parent', parent, 0, bytes);
        if (parent >= 0) yield* own.receive('from parent', parent, 1, bytes);
        for (const child of children) yield* own.send('to child', child, 1, bytes);
        own.work('move_bodies', 0.25 * workNs);
      },
    }),
  },
  butterfly: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        own.work('sort_keys', 0.6 * workNs);
        for (let bit = 1; bit < ranks; bit *= 2) {
          const partner = own.rank ^ bit;
          if (partner < ranks) yield* own.sendReceive('swap', [partner, 0, bytes], [partner, 0, bytes]);
          own.work('merge_keys', (0.4 * workNs) / Math.ceil(Math.log2(ranks)));
        }
      },
    }),
  },
  'scatter-gather': {
    build: ({ workNs, bytes }) => ({
      *step(own) {
        yield* own.collective('tiles', 'scatter', own.world, bytes);
        own.work('trace_rays', 0.85 * workNs);
        own.work('shade', 0.15 * workNs);
        yield* own.collective('pixels', 'gather', own.world, bytes);
      },
    }),
  },
  // The root goes round, and the steps shrink to a half.
  elimination: {
    build: ({ ranks, workNs, bytes, steps }) => ({
      *step(own, step) {
        const ns = workNs * (1.33 - (0.66 * step) / steps);
        own.work('swap_rows', 0.2 * ns);
        yield* own.collective('panel', 'bcast', own.world, 8 * bytes, step % ranks);
        own.work('update_trailing', 0.8 * ns);
      },
    }),
  },
  // No call is made twice, and the pieces between them have any length.
  'no-steps': {
    build: ({ seed, workNs, bytes }) => ({
      *step(own, step) {
        const operation = ['allreduce', 'alltoall', 'barrier', 'allgather'][Math.floor(4 * chance(seed, step, -21))];
        own.work('transform', 0.3 * workNs * 8 ** chance(seed, step, -22));
        yield* own.collective(`phase ${step}`, operation, own.world, bytes);
      },
    }),
  },
  // The ranks meet only at the end.
  independent: {
    build: ({ workNs }) => ({
      // biome-ignore lint/correctness/useYield: it never waits
      *step(own) {
        own.work('draw_samples', 0.3 * workNs);
        own.work('price_paths', 0.7 * workNs);
      },
    }),
  },
  // Replicas of two ranks or more, which meet in every tenth step.
  ensemble: {
    leastRanks: 4,
    isPaired: true,
    build({ ranks, workNs, dice }) {
      const size = dice.pick([2, 3, 4].filter((count) => ranks % count === 0 && ranks > count));
      const replicas = range(ranks / size).map((replica) => new Group(range(size, replica * size)));
      return {
        *step(own, step) {
          own.work('pair_forces', 0.8 * workNs);
          yield* own.collective('energy', 'allreduce', replicas[Math.floor(own.rank / size)]);
          own.work('integrate', 0.2 * workNs);
          if (step % 10 === 9) yield* own.collective('exchange', 'allgather');
        },
      };
    },
  },
  // One line of ranks, through which items stream.
  stream: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        if (own.rank > 0) yield* own.receive('item', own.rank - 1, 0, bytes);
        own.work('filter', 0.7 * workNs);
        own.work('encode', 0.3 * workNs);
        if (own.rank < ranks - 1) yield* own.send('item', own.rank + 1, 0, bytes);
      },
    }),
  },
  // Down four ever smaller grids and up again.
  multigrid: {
    build: ({ ranks, workNs, bytes }) => ({
      *step(own) {
        for (const level of [0, 1, 2, 3, 2, 1, 0]) {
          own.work(level > 0 ? 'smooth_coarse' : 'smooth_fine', (0.38 * workNs) / 4 ** level);
          yield* own.wait('halo', postAll(own, shiftsOf(own.rank, [ranks], false, bytes)));
        }
        yield* own.collective('norm', 'allreduce');
      },
    }),
  },
  // Two models, of which one makes three steps to the other's one.
  coupled: {
    leastRanks: 4,
    isPaired: true,
    build({ ranks, workNs, bytes, dice }) {
      const [air, sea] = [0, ranks / 2].map((first) => new Group(range(ranks / 2, first)));
      return {
        roles: [air.members, sea.members],
        heavy: dice.pick([air, sea]).members,
        *step(own) {
          const isAir = air.indexOf.has(own.rank);
          for (let left = isAir ? 3 : 1; left > 0; left--) {
            own.work(isAir ? 'advect_air' : 'advect_sea', isAir ? workNs / 3 : workNs);
            yield* isAir ? own.collective('courant', 'allreduce', air) : own.collective('height', 'allgather', sea);
          }
          const other = (own.rank + ranks / 2) % ranks;
          yield* own.sendReceive(isAir ? 'winds' : 'currents', [other, 0, bytes], [other, 0, bytes]);
        },
      };
    },
  },
} satisfies Record<string, Pattern>;
