import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { Api } from '../../tables/records.ts';
import { communicator, ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

/** A process that lives from `fromMs` to `toMs` inside one range called `name`. */
function live(folder, rank, name, [fromMs, toMs], info = {}, how = 'exit') {
  const origin = { boot_ns: `${5e9 + fromMs * ms}`, real_ns: `${17n * 10n ** 17n + BigInt(fromMs * ms)}` };
  const writer = traceOf(folder, rank, 2, { origin, pid: 1000 * fromMs + rank, ...info });
  writer.add('call', { start: 0, end: (toMs - fromMs) * ms, api: Api.pushedRange, name });
  writer.close(how);
}

const ranges = ({ calls }) => Object.fromEntries(calls.map(({ name, count }) => [name, count]));

describe('runs', () => {
  test('equal ids are one run whatever their times, until a rank repeats', async () => {
    const folder = scratchFolder();
    live(folder, 0, 'first', [0, 10]);
    live(folder, 1, 'first', [5000, 5010]);
    live(folder, 1, 'second', [9000, 9010]);
    live(folder, 0, 'second', [9500, 9510]);
    const newest = await summaryOf(folder);
    expect(ranges(newest)).toEqual({ second: 2 });
    expect(newest.other_runs).toMatchObject([{ name: '1.0', ranks: 2 }]);
    expect(ranges(await summaryOf(folder, { run: '1.0' }))).toEqual({ first: 2 });
    await expect(summaryOf(folder, { run: '7' })).rejects.toThrow('there is no run "7" here; --run takes 1.0, 1.0+2');
  });

  test("a restart's first rank does not fill a gap in the attempt before it", async () => {
    const folder = scratchFolder();
    live(folder, 0, 'first', [0, 10]);
    live(folder, 1, 'second', [9000, 9900]);
    live(folder, 0, 'second', [9500, 9900]);
    expect(ranges(await summaryOf(folder))).toEqual({ second: 2 });
  });

  test('without an id, overlap in time decides', async () => {
    const folder = scratchFolder();
    live(folder, 0, 'first', [0, 100], { run: undefined });
    live(folder, 1, 'second', [200, 300], { run: undefined });
    live(folder, 0, 'second', [250, 300], { run: undefined });
    const newest = await summaryOf(folder);
    expect(ranges(newest)).toEqual({ second: 2 });
    expect(newest.other_runs).toMatchObject([{ ranks: 1 }]);
  });

  test("workers spawned with no rank of their own take RCCL's", async () => {
    const folder = scratchFolder();
    for (const rank of [2, 0, 1]) {
      const info = {
        pid: 70 - rank,
        rank_source: 'none',
        run: undefined,
        rccl: { version: '2' },
        ancestors: [{ pid: 9 }],
      };
      const writer = traceOf(folder, 0, 1, info);
      const call = writer.add('call', { end: ms, api: Api.rccl, name: 'ncclAllReduce' });
      writer.add('collective', {
        call,
        communicator: communicator([0, 1, 2], rank, 'rccl'),
        operation: 'allreduce',
        sequence: 1,
      });
      writer.close();
    }
    const summary = await summaryOf(folder);
    expect(summary.ranks.map(({ pid }) => pid)).toEqual([70, 69, 68]);
    expect(summary.collectives).toMatchObject([{ ranks: [0, 1, 2], count: 1 }]);
  });

  test('agents and workers are not ranks, and their events are kept', async () => {
    const folder = scratchFolder();
    const torch = { run: 'torch', rank_source: 'torch' };
    live(folder, 0, 'agent', [0, 900], { pid: 50, run: '1.0', rank_source: 'slurm' });
    for (const rank of [0, 1]) {
      live(folder, rank, 'train', [100, 800], {
        ...torch,
        pid: 60 + rank,
        ancestors: [{ pid: 50 }],
        rccl: { version: '2' },
      });
      live(folder, rank, 'load', [200, 300], {
        ...torch,
        pid: 70 + rank,
        ancestors: [{ pid: 60 + rank }, { pid: 50 }],
      });
    }
    const summary = await summaryOf(folder);
    expect(summary.ranks.map(({ rank, pid }) => [rank, pid])).toEqual([
      [0, 60],
      [1, 61],
    ]);
    expect(summary.ranks.map(({ wall_ns }) => wall_ns / ms)).toEqual([700, 700]);
    expect(ranges(summary)).toEqual({ train: 2, load: 2 });
    expect(ranges(await summaryOf(folder, { run: summary.other_runs[0].name }))).toEqual({ agent: 1 });
  });
});

function twoRanks() {
  return simulate(2, function* (rank, mpi) {
    for (let step = 0; step < 4; step++) {
      mpi.work((1 + rank) * ms);
      if (rank === 1) mpi.send(0, 100 + step);
      else yield mpi.receive(1, 100 + step);
      yield mpi.collective();
      mpi.writer.flush();
    }
  });
}

describe('bad input', () => {
  test('a folder without traces, or no folder, is refused in one line', async () => {
    const folder = scratchFolder();
    await expect(summaryOf(folder)).rejects.toMatchObject({
      exitStatus: 1,
      message: expect.stringMatching(/^no trace in [^\n]*$/),
    });
    await expect(summaryOf(join(folder, 'typo'))).rejects.toThrow(/typo does not exist/);
  });

  test('foreign, empty and doubled files are named, and the rest is merged', async () => {
    const folder = twoRanks();
    copyFileSync(tracesIn(folder)[0], join(folder, 'z-copy.rhpc.zst'));
    writeFileSync(join(folder, 'foreign.rhpc.zst'), 'some other bytes'.repeat(50));
    writeFileSync(join(folder, 'empty.rhpc.zst'), '');
    writeFileSync(join(folder, 'slurm-1.out'), 'hello');
    symlinkSync(folder, join(folder, 'loop'));
    mkdirSync(join(folder, 'report'));
    for (const name of ['.rocprof-hpc-report', 'x.rhpc.zst']) writeFileSync(join(folder, 'report', name), '');
    const summary = await summaryOf(folder);
    expect(
      Object.fromEntries(summary.skipped_files.map(({ file, reason }) => [file.slice(folder.length + 1), reason])),
    ).toEqual({
      'empty.rhpc.zst': 'empty',
      'foreign.rhpc.zst': expect.stringContaining('not a rocprof-hpc trace'),
      'slurm-1.out': 'not a trace',
      'z-copy.rhpc.zst': expect.stringContaining('a copy of'),
    });
    expect(summary.messages).toMatchObject({ matched: 4, unmatched: 0, bytes: 406 });
  });

  test('a trace of a newer format says which release reads it', async () => {
    const folder = scratchFolder();
    traceOf(folder, 0, 1, { format: 2, release: '3.1.0' }).close();
    await expect(summaryOf(folder)).rejects.toThrow('format version 2: read it with rocprof-hpc 3.1.0 or later');
  });

  test('a job past the limit on ranks is refused', async () => {
    const folder = scratchFolder();
    traceOf(folder, 0, 2 ** 31).close();
    await expect(summaryOf(folder)).rejects.toThrow('past the limit of 1048576 ranks');
  });

  test('a lost frame costs its own events and shifts no other match', async () => {
    const folder = twoRanks();
    const [path] = tracesIn(folder);
    const bytes = readFileSync(path);
    const frame = withTrace({ path, offset: 0, bytes: bytes.length }, ({ frames }) => frames[2]);
    bytes[frame.offset + 20] ^= 1;
    writeFileSync(path, bytes);
    const summary = await summaryOf(folder);
    expect(summary.messages).toMatchObject({ matched: 3, unmatched: 1, bytes: 100 + 102 + 103, uncertain: 0 });
    expect(summary.collectives).toMatchObject([{ count: 3, unmatched: 1 }]);
    expect(summary.ranks.map(({ complete }) => complete)).toEqual([false, true]);
    expect(summary.findings.map(({ kind }) => kind)).toContain('incomplete');
  });

  test('a trace cut at any byte, or with any byte changed, gives what is intact and says so', async () => {
    const folder = twoRanks();
    const [path] = tracesIn(folder);
    const whole = readFileSync(path);
    const frames = withTrace({ path, offset: 0, bytes: whole.length }, (trace) => trace.frames);
    const steps = frames.slice(1, 5).map(({ offset, bytes }) => [offset - 48, offset + bytes]);
    const clean = await summaryOf(folder);
    for (let at = 0; at < whole.length; at += 5) {
      const changed = Buffer.from(whole);
      changed[at] ^= 1 << (at % 8);
      const cases = [
        [whole.subarray(0, at), steps.filter(([, end]) => end <= at).length],
        [changed, steps.filter(([start, end]) => at < start || at >= end).length],
      ];
      for (const [bytes, intactSteps] of cases) {
        writeFileSync(path, bytes);
        const summary = await summaryOf(folder);
        // A few bits of a zstd frame mean nothing.
        if (bytes === changed && JSON.stringify(summary) === JSON.stringify(clean)) continue;
        expect(summary.messages.matched, `byte ${at}`).toBe(intactSteps);
        expect(
          summary.findings.map(({ kind }) => kind),
          `byte ${at}`,
        ).toContain('incomplete');
      }
    }
  }, 120_000);
});

describe('bundles', () => {
  test('a tar file reads like its folder', async () => {
    const [folder, elsewhere] = [twoRanks(), scratchFolder()];
    execFileSync('tar', ['-cf', join(elsewhere, 'job.tar'), '-C', folder, '.']);
    expect(await summaryOf(elsewhere)).toEqual(await summaryOf(folder));
  });

  test('entries that point outside, and sizes beyond the file, are refused', async () => {
    const [folder, bundle] = [twoRanks(), join(scratchFolder(), 'job.tar')];
    symlinkSync('/etc/hostname', join(folder, 'link.rhpc.zst'));
    for (const name of ['outside.rhpc.zst', 'zz-large']) writeFileSync(join(folder, name), Buffer.alloc(100_000));
    execFileSync('tar', ['-cPf', bundle, '--sort=name', '--transform=s,./outside,../outside,', '-C', folder, '.']);
    writeFileSync(bundle, readFileSync(bundle).subarray(0, 150_000));
    const summary = await summaryOf(bundle);
    expect(summary.skipped_files.filter(({ reason }) => reason !== 'not a trace').map(({ reason }) => reason)).toEqual([
      'refused: it points outside the bundle',
      'refused: it points outside the bundle',
      expect.stringMatching(/^it claims 100000 bytes/),
    ]);
    expect(summary.messages.matched).toBe(4);
  });
});

test.each([
  [{}, 'void ns::scale<float>(float*, int)'],
  [{ ROCPROF_DEMANGLE_KERNELS: '0' }, '_ZN2ns5scaleIfEEvPT_i.kd'],
  [{ ROCPROF_DEMANGLE_KERNELS: '0', ROCPROF_TRUNCATE_KERNELS: '1' }, 'scale'],
  [{ ROCPROF_KERNEL_RENAME: '1' }, 'solve'],
])('kernels are named as %o asks', async (configuration, expected) => {
  const folder = scratchFolder();
  const writer = traceOf(folder, 0, 1, { configuration });
  writer.add('kernel', {
    end: 5,
    name: 'void ns::scale<float>(float*, int)',
    symbol: '_ZN2ns5scaleIfEEvPT_i.kd',
    range: 'solve',
  });
  writer.close();
  expect(ranges(await summaryOf(folder))).toEqual({ [expected]: 1 });
});
