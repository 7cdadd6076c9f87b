// Slow functions in optimised programs under real MPI, against the programs' own clocks.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sum } from '../../aggregator/base/numbers.ts';
import { functionName } from '../../aggregator/model/names.ts';
import { rocprofHpc } from '../support/cli.ts';
import { besidesStarving } from '../support/disturbance.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpiNamed, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const optimised = ['-O2', '-fomit-frame-pointer'];
const languages = {
  C: { source: 'planted.c', language: 'c', running: 'slow_running', blocked: 'slow_blocked', caller: 'step' },
  'C++': {
    ...{ source: 'planted.cc', language: 'c++', caller: 'solver::Mesh<…>::Step' },
    ...{ running: 'solver::Mesh<…>::SlowRunning', blocked: 'solver::Mesh<…>::SlowBlocked' },
  },
  Fortran: {
    ...{ source: 'planted.f90', language: 'fortran', caller: 'physics::step' },
    ...{ running: 'physics::slow_running', blocked: 'physics::slow_blocked' },
  },
};
languages.OpenMP = { ...languages.C, flags: ['-fopenmp'] };

/** Checks that the two functions come first, with their times and lines, and gives their rows. */
async function expectNamed({ source, flags = [], language, running, blocked }, options = []) {
  const program = await compile(anyMpi, `test/functions/programs/${source}`, [...optimised, ...flags]);
  const folder = scratchFolder();
  const { stdout } = await mpirun(anyMpi, 2, [rocprofHpc, '-d', folder, ...options, program], { reject: true });
  const summary = await summaryOf(folder);
  const rows = summary.functions.slice(0, 2);
  expect(rows.map(({ name }) => functionName(name))).toEqual([running, blocked]);
  const seconds = stdout.trim().split(/\s+/);
  for (const [index, row] of rows.entries()) {
    expect(Math.abs(row.self_ns / 1e9 / seconds[index] - 1), `${row.self_ns} for ${seconds[index]}`).toBeLessThan(0.1);
    expect(row).toMatchObject({ language, spread: { ranks: 1, max_rank: 1 } });
    expect(Math.round(row.blocked_ns / row.self_ns)).toBe(index);
    expect(readFileSync(row.file, 'utf8').split('\n')[row.line - 1]).toMatch([/SPIN|index/, /sleep/][index]);
  }
  return { summary, rows };
}

test.each(Object.keys(languages))('%s: a running and a blocked function explain the straggler', async (name) => {
  const { source, caller } = languages[name];
  const { summary, rows } = await expectNamed(languages[name]);
  const [{ text }] = besidesStarving(summary);
  expect(text).toMatch(/^Rank 1 /);
  for (const { name, line } of rows) {
    expect(text).toContain(`in \`${functionName(name)}\` (${source}:${line}), called from \`${caller}\``);
  }
  expect(summary.critical_path.functions[0].name).toBe(rows[0].name);
});

test('a summary alone names them too', async () => {
  const { summary } = await expectNamed(languages.C, ['--summary-only']);
  expect(besidesStarving(summary)).toMatchObject([
    { kind: 'straggler', ranks: [1], functions: ['slow_running', 'slow_blocked', 'step'] },
  ]);
});

const melt = '/usr/share/lammps/examples/melt/in.melt';

test.skipIf(!existsSync(melt) || !existsSync('/usr/bin/lmp'))(
  "in Debian's stripped LAMMPS, the pair force's share agrees with LAMMPS' own timer",
  async () => {
    const cwd = scratchFolder();
    const input = readFileSync(melt, 'utf8').replace(/^run\s.*/m, 'run 1000');
    const command = [rocprofHpc, '-d', 'traces', '--stack-rate', '400', '/usr/bin/lmp', '-log', 'none'];
    const { stdout } = await mpirun(mpiNamed('openmpi4'), 2, command, { cwd, input });
    const { functions } = await summaryOf(join(cwd, 'traces'));
    const timeIn = (name) => sum(functions.filter((row) => row.name.includes(name)).map((row) => row.total_ns));
    const share = (100 * timeIn('PairLJCut::compute')) / timeIn('Verlet::run');
    const own = Number(/^Pair .*\|\s*([\d.]+)$/m.exec(stdout)[1]);
    expect(functions[0].name).toContain('PairLJCut::compute');
    expect(Math.abs(share - own), `${share} for ${own}`).toBeLessThan(5);
  },
);
