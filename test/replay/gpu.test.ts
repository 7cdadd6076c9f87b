// Jobs on made-up GPU streams, against their true reruns. What needs what within a rank is not in the traces.
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { ms } from '../support/jobs.ts';
import { runSerially } from './serial-replay.ts';

/** `pace` says how many times as long a kernel or the host's work takes. */
const programs = {
  'reductions that overlap the backward pass'(gpu, pace) {
    gpu.work(1 * ms * pace.host);
    gpu.kernel('forward', 4 * ms * pace.kernel);
    const reduced = [0, 1, 2, 3].map(() => gpu.allreduceOnGpu(2, [gpu.kernel('main', 2 * ms * pace.main)]));
    gpu.kernel('optimiser', 0.5 * ms * pace.kernel, 1, reduced);
    gpu.synchronise();
  },
  'one stream, and a host that runs ahead'(gpu, pace, step) {
    gpu.work(0.2 * ms * pace.host);
    gpu.kernel('main', 5 * ms * pace.main);
    gpu.allreduceOnGpu(1);
    if (step % 5 === 4) gpu.synchronise();
  },
  'MPI beside a kernel'(gpu, pace) {
    const [next, last] = [1, 3].map((shift) => (gpu.rank + shift) % 4);
    gpu.work(1 * ms * pace.host);
    gpu.kernel('pack', 0.5 * ms * pace.kernel);
    gpu.synchronise();
    gpu.kernel('main', 5 * ms * pace.main);
    gpu.wait([gpu.irecv(last), gpu.isend(next)]);
    gpu.kernel('boundary', 1 * ms * pace.kernel);
    gpu.synchronise();
    gpu.collective('allreduce');
  },
  'a loss that the host copies back'(gpu, pace) {
    gpu.work(1 * ms * pace.host);
    gpu.kernel('main', 5 * ms * pace.main);
    gpu.allreduceOnGpu(1);
    gpu.copyBack();
  },
  'input that is prepared while the GPU works'(gpu, pace) {
    gpu.kernel('main', 5 * ms * pace.main);
    gpu.allreduceOnGpu(1);
    gpu.work(4 * ms * pace.host);
    gpu.synchronise();
  },
};

const usual = { host: 1, kernel: 1, main: 1 };
const slow = { 'a slow GPU': { host: 1, kernel: 1.6, main: 1.6 }, 'a slow host': { ...usual, host: 3 } };

function run(program, paceOf, options) {
  const steps = (rank, gpu) => {
    for (let step = 0; step < 20; step++) program(gpu, paceOf(rank), step);
  };
  return runSerially(4, steps, { transferNs: 1.5 * ms, ...options });
}

test("the gaps between a single process's kernels are its host's work, though no call is recorded", async () => {
  const program = (_, gpu) => {
    for (let step = 0; step < 5; step++) {
      gpu.work(50 * ms);
      gpu.kernel('main', 10 * ms);
      gpu.synchronise();
    }
  };
  const folder = runSerially(1, program, { showsHip: false, showsMpi: false }).write();
  const { savingsNs } = await withMerge([folder], {}, ({ replay }) =>
    replay([[{ kind: 'faster', name: 'main', factor: 2 }]]),
  );
  expect(savingsNs).toEqual([expect.closeTo(25 * ms, -5)]);
});

describe.each([
  ['as recorded by default', {}],
  ['with launches', { showsLaunches: true }],
  ['without any call of HIP', { showsHip: false }],
])('%s', (_, options) => {
  // Work that a host does beside its GPU cannot be told from a wait that is not recorded.
  const names = Object.keys(programs).filter((name) => options.showsHip !== false || !name.startsWith('input'));
  test.each(names.flatMap((name) => Object.keys(slow).map((fault) => [name, fault])))(
    '%s, and %s',
    async (name, fault) => {
      const program = programs[name];
      const paceOf = (rank) => (rank === 2 ? slow[fault] : usual);
      const real = run(program, paceOf, options);
      const { error, savingsNs } = await withMerge([real.write()], {}, (merge) =>
        merge.replay([
          [{ kind: 'likePeers', ranks: [2], peers: [0, 1, 3] }],
          [{ kind: 'faster', name: 'main', factor: 3 }],
          [{ kind: 'idealNetwork' }],
        ]),
      );
      const reruns = [
        run(program, () => usual, options),
        run(program, (rank) => ({ ...paceOf(rank), main: paceOf(rank).main / 3 }), options),
        run(program, paceOf, { ...options, transferNs: 0 }),
      ];
      expect(Math.abs(error)).toBeLessThan(1e-6);
      const percent = (ns) => (100 * ns) / real.elapsedNs;
      expect(savingsNs.map(percent)).toEqual(
        reruns.map(({ elapsedNs }) => expect.closeTo(percent(real.elapsedNs - elapsedNs), 0)),
      );
    },
  );
});
