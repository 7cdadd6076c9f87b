import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Api } from '../../tables/records.ts';
import { second, writeJob } from '../diagnose/written-job.ts';
import { cli } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const ms = 1e6;

/** Ten steps of a range and an all-reduce. Rank 0's range is `lateNs` longer, so the others wait that long. */
function run({ size = 4, workNs = 90 * ms, lateNs = 0, transferNs = 10 * ms, info = () => ({}), killed = false }) {
  const write = (one, rank) => {
    for (let step = 0; step < 10; step++) {
      one.call('solve', workNs + (rank === 0 ? lateNs : 0), Api.pushedRange);
      one.allreduce(transferNs + (rank === 0 ? 0 : lateNs));
    }
    if (killed) one.standStill(one.nowNs);
  };
  return writeJob(size, write, info);
}

const setUp = (version, variables, host, firstCpu) => (rank) => ({
  host,
  affinity: { cpus: `${firstCpu + rank}`, numa_nodes: '0' },
  environment: { LOADEDMODULES: `gcc/12:rocm/${version}`, OMP_NUM_THREADS: '7', ...variables },
  libraries: [
    { path: `/opt/rocm-${version}/librccl.so.1`, build_id: version.replaceAll('.', '') },
    { path: `/${host}/libc.so.6`, build_id: 'c0ffee' },
  ],
});

const diffOf = async (...args) => JSON.parse((await cli(['diff', ...args, '--json'])).stdout);

const before = run({ info: setUp('6.4', {}, 'c01', 0) });
const after = run({ lateNs: 40 * ms, transferNs: 20 * ms, info: setUp('7.0', { NCCL_ALGO: 'Tree' }, 'c02', 8) });
const kept = join(scratchFolder(), 'last week.json');
writeFileSync(kept, `\ufeff${JSON.stringify(await summaryOf([before]), null, 2).replaceAll('\n', '\r\n')}`);

describe.concurrent('diff', () => {
  test('gives the causes, then the times with waiting apart from transfer', async () => {
    const diff = await diffOf(before, after);
    expect(diff.change).toBeCloseTo(0.5, 3);
    expect(diff.scaling).toBeNull();
    expect(diff.causes).toEqual([
      { kind: 'binding', name: 'CPUs of rank 0 (and 3 more)', a: '0', b: '8' },
      { kind: 'variable', name: 'NCCL_ALGO', a: null, b: 'Tree' },
      { kind: 'node', name: 'hosts', a: 'c01', b: 'c02' },
      { kind: 'module', name: 'rocm', a: 'rocm/6.4', b: 'rocm/7.0' },
      {
        kind: 'library',
        name: 'librccl.so',
        a: '/opt/rocm-6.4/librccl.so.1 (64)',
        b: '/opt/rocm-7.0/librccl.so.1 (70)',
      },
    ]);
    expect(diff.findings[0]).toMatchObject({ kind: 'straggler', ranks: [0], only: 'b' });
    expect(diff.origins).toEqual([{ domain: 'marker', name: 'solve', rank: 0, a_ns: 900 * ms, b_ns: 1300 * ms }]);
    expect(diff.verdict).toMatch(
      /Only B has the finding `straggler` on rank 0.* in `solve`.* Waiting \(\+300 ms a rank\) follows/,
    );
    expect(diff.calls.slice(0, 2)).toMatchObject([
      { name: 'MPI_Allreduce', change_ns: 400 * ms, wait_change_ns: 300 * ms, transfer_change_ns: 100 * ms },
      { name: 'solve', domain: 'marker', change_ns: 100 * ms, wait_change_ns: null },
    ]);
    expect(diff.parts[0]).toMatchObject({ name: 'waiting', change_ns: 300 * ms });
    expect(diff.collectives).toMatchObject([
      { op: 'allreduce', wait: { change_ns: 300 * ms }, transfer: { change_ns: 100 * ms } },
    ]);
  });

  test('takes a kept summary in place of its traces', async () => {
    const [fromTraces, fromSummary] = await Promise.all([diffOf(before, after), diffOf(kept, after)]);
    expect(fromSummary).toEqual({ ...fromTraces, a: { ...fromTraces.a, path: kept } });
  });

  test('prints the verdict, the causes and the times in that order, and writes a page', async () => {
    const folder = scratchFolder();
    const { stdout, exitCode } = await cli(['diff', kept, after, '-d', folder]);
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(
      /^B took 50% longer than A[\s\S]*^A's verdict: [\s\S]*^B's verdict: Rank 0 [\s\S]*^solve +range +0 +900 ms +1.3 s[\s\S]*NCCL_ALGO +- +Tree[\s\S]*^MPI_Allreduce .* \+300 ms +\+100 ms/m,
    );
    expect(readFileSync(join(folder, 'diff.html'), 'utf8')).toContain('NCCL_ALGO');
  });

  test('a cause that is gone is told too, and a summary without a division of the time compares coarsely', async () => {
    const older = join(scratchFolder(), 'summary.json');
    writeFileSync(older, JSON.stringify({ ...(await summaryOf([after])), time: undefined }));
    const { verdict, shares, notes } = await diffOf(older, kept);
    expect(verdict).toMatch(/Only A has the finding `straggler` on rank 0.* In A, rank 0 spends 1.3 s in `solve`/);
    expect(shares[0]).toMatchObject({ share: 'waiting', change_ns: -300 * ms });
    expect(notes).toEqual([expect.stringContaining('older release')]);
  });

  test('a new straggler is told though the run got faster', async () => {
    const { verdict } = await diffOf(kept, run({ workNs: 30 * ms, lateNs: 40 * ms }));
    expect(verdict).toMatch(
      /^B took 20% less time .* Only B has the finding `straggler` on rank 0.* change is in useful/,
    );
  });

  test('gives the scaling efficiency of runs of different sizes', async () => {
    const { scaling, verdict } = await diffOf(kept, run({ size: 8, workNs: 52.5 * ms }));
    expect(scaling.strong_efficiency).toBeCloseTo(0.8, 3);
    expect(verdict).toContain('scaling efficiency of 80%');
  });

  test('--fail-above fails a slower run and one that was cut short', async () => {
    const statusOf = async (b, limit) => (await cli(['diff', kept, b, '--fail-above', limit])).exitCode;
    const killed = run({ workNs: second / 100, killed: true });
    const cases = [
      [after, '49'],
      [after, '51%'],
      [kept, '0'],
      [killed, '5'],
      [kept, 'lots'],
    ];
    expect(await Promise.all(cases.map((one) => statusOf(...one)))).toEqual([3, 0, 0, 3, 2]);
  });

  test.each([
    ['{"schema": 1, "job": {', /cannot be read as JSON/],
    ['{"schema": 1}', /not a whole summary \(verdict/],
    ['{"schema": 2}', /schema 2/],
  ])('refuses %s in one line', async (text, message) => {
    const file = join(scratchFolder(), 'summary.json');
    writeFileSync(file, text);
    const { exitCode, stderr } = await cli(['diff', kept, file]);
    expect([exitCode, stderr.split('\n').length]).toEqual([1, 1]);
    expect(stderr).toMatch(message);
  });
});
