import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../launcher/programs.ts';
import { forbidding } from '../stacks/places.ts';
import { rocmWith } from '../stand-ins/rocprofiler/rocm.ts';
import { rocprofHpc, run } from '../support/cli.ts';
import { anyMpi, mpiEnvironment } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  return folder;
}

// A PATH with compilers and nothing of MPI or Slurm.
const plain = scratchFolder();
for (const name of ['node', 'g++', 'gcc', 'as', 'ld']) symlinkSync(findProgram(name, process.env), join(plain, name));

async function doctor(args, env = {}, under = []) {
  const cwd = scratchFolder();
  const result = await run([...under, rocprofHpc, 'doctor', ...args], {
    cwd,
    env: { PATH: plain, ROCM_PATH: '', ...env },
  });
  const lines = result.stdout.split('\n').map((line) => [line.slice(0, 14).trim(), line.slice(14)]);
  return { ...result, found: Object.fromEntries(lines), left: readdirSync(cwd) };
}

test('it says what it finds and what will be recorded', async () => {
  const site = folderWith({
    'bin/srun': '#!/bin/sh\necho slurm 24.05.1\n',
    'bin/mpiexec': '#!/bin/sh\nprintf "HYDRA build details:\\n    Version:   4.2.0\\n"\n',
    'devices/system/clocksource/clocksource0/current_clocksource': 'hpet\n',
  });
  const env = { PATH: `${site}/bin:${plain}`, ROCPROF_HPC_SYSFS: site, ROCM_PATH: rocmWith('0.6.0') };
  const { found, exitCode } = await doctor([], env);
  expect(found).toMatchObject({
    MPI: `MPICH 4.2.0 (${site}/bin/mpiexec)`,
    Slurm: `slurm 24.05.1 (${site}/bin/srun), outside a job`,
    'Clock source': expect.stringContaining('hpet, which is slow'),
    Stacks: 'running and blocked threads are sampled',
    Python: 'none on PATH',
    ROCm: `6.4.1 (${rocmWith('0.6.0')})`,
    SDK: expect.stringContaining('rocprofiler-sdk 0.6.0'),
    GPUs: '2 x Stand-in (gfx942)',
    Declarations: expect.stringContaining('no SDK headers'),
    Recorded: expect.stringContaining('kernels, memory copies, and the HIP calls that block'),
  });
  expect(exitCode).toBe(0);
});

test("it says beforehand what the stacks will lack, which is no failure, and whether Python's are read", async () => {
  const bin = scratchFolder();
  symlinkSync('/usr/bin/python3', join(bin, 'python3'));
  const withoutPerf = await forbidding('refuse', 'perf_event_open');
  const { found, exitCode } = await doctor([], { PATH: `${bin}:${plain}` }, withoutPerf);
  expect(found.Stacks).toMatch(/^samples of running machine code are missing \(.*perf_event/);
  expect(found.Python).toMatch(/^3\.\d+.*, whose functions are in the stacks \(.*python3\)$/);
  expect(exitCode).toBe(0);
});

test('what is absent is skipped, and is no failure', async () => {
  const { found, exitCode } = await doctor(['--run', '--rocm-root', folderWith({ 'lib/other': '' })]);
  expect(found).toMatchObject({
    SDK: 'this ROCm has no rocprofiler-sdk',
    'MPI run': 'skipped: no mpicc on PATH (set MPICC)',
    'HIP run': 'skipped: no ROCm with rocprofiler-sdk',
  });
  expect(exitCode).toBe(0);
});

test('an SDK that cannot be loaded is a failure', async () => {
  const { found, exitCode } = await doctor(['--rocm-root', folderWith({ 'lib/librocprofiler-sdk.so': 'text' })]);
  expect(found.SDK).toMatch(/^FAILED: .* cannot be used: .*librocprofiler-sdk.so/);
  expect(exitCode).toBe(1);
});

test('headers that differ from our declarations are a failure', async () => {
  const root = folderWith({
    'include/rocprofiler-sdk/registration.h':
      'enum { ROCPROFILER_STATUS_SUCCESS = 0, ROCPROFILER_AGENT_TYPE_GPU = 9 };',
    'include/rocprofiler-sdk/rocprofiler.h': ['MAJOR 1', 'MINOR 0', 'PATCH 0']
      .map((part) => `#define ROCPROFILER_VERSION_${part}\n`)
      .join(''),
  });
  symlinkSync(join(rocmWith('1.0.0'), 'lib'), join(root, 'lib'));
  const { found, exitCode } = await doctor(['--rocm-root', root]);
  expect(found.Declarations).toMatch(/^FAILED: the headers differ from ours in ROCPROFILER_AGENT_TYPE_GPU[.;]/);
  expect(exitCode).toBe(1);
});

// Open MPI looks for ssh even on one node.
const withMpi = {
  ...mpiEnvironment,
  OMPI_MCA_plm_rsh_agent: '',
  MPICC: anyMpi.compilers.c,
  ROCM_PATH: rocmWith('1.0.0'),
};

test('--run builds, traces and checks both programs, and leaves nothing', async () => {
  const { found, exitCode, left } = await doctor(['--run', '--launcher', `${anyMpi.launcher} -n 2`], withMpi);
  expect(found['MPI run']).toMatch(/^right: .*MPI_Allreduce calls 20.*the late rank 1$/);
  expect(found['HIP run']).toMatch(/^right: kernels 5/);
  expect([exitCode, left]).toEqual([0, []]);
});

test('--run names a wrong answer and keeps its files', async () => {
  const { found, exitCode, left } = await doctor(['--run', '--launcher', `${anyMpi.launcher} -n 3`], withMpi);
  expect(found['MPI run']).toMatch(
    /^FAILED: complete ranks: 3, not 2; MPI_Allreduce calls: 30, not 20; its files are in/,
  );
  expect([exitCode, left.length]).toEqual([1, 1]);
});
