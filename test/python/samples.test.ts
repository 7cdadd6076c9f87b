import { describe, expect, test } from 'vitest';
import { SampleFlag } from '../../tables/records.ts';
import { forbidding } from '../stacks/places.ts';
import { checkUnlessDisturbed } from '../support/disturbance.ts';
import { debians, fromConda, pythons, unknownVersion } from './pythons.ts';
import { isPython, lineOf, programOf, recorded } from './support.ts';

const at = (word, name) => `${lineOf('planted.py', word)} ${name}`;
const fromMain = [at('timed', 'timed'), at('main', '<module>')];
const often = { ROCPROF_HPC_STACK_RATE: '500' };

/** Python's frames are read when the sampler gets a core, so other programs can shift them. */
function planted(python, steps, { env, before = [] }, check) {
  const command = [python.program, programOf('planted.py'), ...steps.split(' ')];
  const launch = () => recorded(command, { env, before: ['setsid', ...before] });
  return checkUnlessDisturbed(launch, ({ trace, stdout, ofStack }) => {
    const spent = JSON.parse(stdout);
    const rows = trace.stackSample.map((row) => ({ ...row, frames: ofStack(row.stack) }));
    /** The rows that `isWanted` takes add up to that step's time, within 10%. */
    const expectTime = (step, isWanted) => {
      const found = rows.filter(isWanted).reduce((sum, { duration }) => sum + duration, 0);
      expect(Math.abs(found / spent[step] - 1), `${step}: ${found} of ${spent[step]} ns`).toBeLessThan(0.1);
    };
    check({ trace, rows, expectTime });
  });
}

const within =
  (lines, flags = 0) =>
  (row) =>
    `${row.frames.filter(isPython)}`.startsWith(`${lines}`) &&
    (row.flags & (SampleFlag.blocked | SampleFlag.collecting)) === flags;

const tokenizing = [at('tokenize', 'tokenize'), fromMain[0]];
const sleeping = [at('sleep', '待つ'), fromMain[0]];

const collecting = within([at('collect', 'collect'), ...fromMain], SampleFlag.collecting);
const woven = ['extension', at('compute', 'inner'), 'extension', at('call_back', 'through_c'), ...fromMain];
const isWoven = ({ frames }) => `${frames.filter((frame) => isPython(frame) || frame === 'extension')}` === `${woven}`;

test.for(pythons)('planted functions get their time and their lines in $name', async (python, { skip }) => {
  skip(python.isMissing, 'needs that Python');
  await planted(python, 'through_c=0.1 collect=0.1 together=0.6', { env: often }, ({ trace, rows, expectTime }) => {
    expect(trace.info.python).toEqual({ version: expect.stringMatching(/^3\.\d+/), read: true });
    const inSleep = [...sleeping, at('together', 'together'), ...fromMain];
    expectTime('tokenize', within(tokenizing));
    expectTime('待つ', within(inSleep, SampleFlag.blocked));
    expect([rows.some(collecting), rows.some(isWoven)]).toEqual([true, true]);
    // The interpreter's own functions are left out, and so is what starts it.
    const asleep = rows.find(within(inSleep, SampleFlag.blocked));
    expect([...new Set(asleep.frames)]).toEqual([...new Set(['libc.so.6', ...inSleep])]);
  });
});

// The first step covers the time that the kernel takes to start sampling.
describe.skipIf(debians.isMissing)('at the default rate', () => {
  test('C that Python calls from C, and collecting garbage', async () => {
    await planted(debians, 'tokenize=0.2 through_c=0.8 collect=0.8', {}, ({ expectTime }) => {
      expectTime('through_c', isWoven);
      expectTime('collect', collecting);
    });
  });

  test.for([
    ['with the sampler on the same core', async () => ['taskset', '-c', '0']],
    ['without perf_event_open', () => forbidding('refuse', 'perf_event_open')],
  ])('work and sleep in turn, %s', async ([how, before]) => {
    await planted(debians, 'collect=0.2 alternate=1.5', { before: await before() }, ({ trace, expectTime }) => {
      expect(Boolean(trace.info.sampling.refused)).toBe(how.includes('perf'));
      expectTime('tokenize', within(tokenizing));
      expectTime('待つ', within(sleeping, SampleFlag.blocked));
    });
  });
});

test('an unknown Python is said to be so, and keeps its native frames', async ({ skip }) => {
  const python = fromConda(unknownVersion);
  skip(python.isMissing, 'needs that Python');
  await planted(python, 'through_c=0.6', { env: often }, ({ trace, rows, expectTime }) => {
    expect(trace.info.python).toEqual({ version: expect.stringContaining(unknownVersion), read: false });
    expect(rows.flatMap(({ frames }) => frames.filter(isPython))).toEqual([]);
    expectTime('through_c', ({ frames }) => frames.indexOf('extension') < frames.lastIndexOf('extension'));
    expect(trace.call.map(({ name }) => name)).toContain('ncclAllReduce');
  });
});
