import { defineConfig } from 'vitest/config';
import { toolsFolder } from './test/setup/mpis.ts';
import { MeasuringFirst } from './test/setup/order.ts';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/setup/sampling.ts'],
    setupFiles: ['test/setup/working-folder.ts'],
    // Only root can install Debian's packages and start Slurm.
    reporters: ['default', ...(process.env.CI && process.getuid() === 0 ? ['./test/setup/skips.ts'] : [])],
    // Some tests measure planted delays, which a crowded machine would blur.
    maxWorkers: 2,
    sequence: { sequencer: MeasuringFirst },
    env: { PATH: `${process.env.PATH}:${toolsFolder}/utilities/bin` },
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
