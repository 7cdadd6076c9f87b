// A stand-in for NFS, whose `stat` gives the size that a file had when this machine last looked.
import { expect, test, vi } from 'vitest';
import { ms, simulate, summaryOf } from '../support/jobs.ts';

vi.mock('node:fs', async (original) => {
  const real = await original();
  const statSync = (path, ...rest) => {
    const stats = real.statSync(path, ...rest);
    return stats && path.endsWith('.rhpc.zst') ? Object.assign(stats, { size: stats.size - 9 }) : stats;
  };
  return { ...real, statSync };
});

test('a whole trace does not look cut', async () => {
  const folder = simulate(2, function* (_, mpi) {
    mpi.work(ms);
    yield mpi.collective();
  });
  expect((await summaryOf(folder)).ranks).toMatchObject([{ complete: true }, { complete: true }]);
});
