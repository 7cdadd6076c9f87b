// What the sampler records of files. A user who is not root gets no samples from inside the kernel.
import { describe, expect, test } from 'vitest';
import { SampleFlag } from '../../tables/records.ts';
import { sampled } from './places.ts';

const isOnFiles = ({ flags }) => (flags & SampleFlag.io) !== 0;

describe.concurrent.each(process.getuid() === 0 ? [undefined, 65531] : [undefined])('as user %s', (user) => {
  const run = (way) => sampled(way, { user, source: 'files.c' });

  test.each([
    ['buffered', 'write'],
    ['positioned', 'read'],
    ['whole', 'read'],
  ])('%s requests have their function, their file and their size', async (way, direction) => {
    const { trace, timeIn } = await run(way);
    expect(timeIn(new RegExp(`^main ${way}$`), isOnFiles)).toBeGreaterThan(200e6);
    const { files, [direction]: moved } = trace.info.io;
    expect(files[0].path).toMatch(/\/out-password=\*\*\*$/);
    expect(moved.bytes / moved.requests / 2 ** 20).toBeCloseTo(1, 1);
  });

  test('a named pipe and an eventfd are no files, whether it runs or waits in them', async () => {
    const { timeIn } = await run('streams');
    expect(timeIn(/^/)).toBeGreaterThan(400e6);
    expect(timeIn(/^/, isOnFiles)).toBeLessThan(100e6);
  });
});
