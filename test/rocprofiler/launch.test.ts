import { existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { profile, programOn, rocmWith } from '../stand-ins/rocprofiler/rocm.ts';
import { cli, rocprofHpc, run } from '../support/cli.ts';
import { anyMpi, compile, mpiEnvironment } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

function rocmWithoutSdk() {
  const root = scratchFolder();
  mkdirSync(join(root, 'lib'));
  return root;
}

test("where the site's ROCm has no SDK, one notice says so, and the app's own is used", async () => {
  const options = ['--rocm-root', rocmWithoutSdk(), '--kernel-trace'];
  const { trace, stderr, exitCode } = await profile('1.0.0', options, 'saxpy mark sync');
  expect(stderr.match(/has no rocprofiler-sdk, so AMD GPUs are recorded only if the app brings/g)).toHaveLength(1);
  expect([exitCode, trace.kernel.length]).toEqual([0, 1]);
});

test('ROCm is found through a program on PATH', async () => {
  const folder = scratchFolder();
  symlinkSync(join(rocmWith('0.6.0'), 'bin/hipcc'), join(folder, 'hipcc'));
  const { stdout } = await cli(['-L'], { env: { ROCM_PATH: '', PATH: `${folder}:${process.env.PATH}` } });
  expect(stdout).toContain('gfx942 (Stand-in)');
});

test.each([
  ['0.5.0', ['--memory-allocation-trace'], '--memory-allocation-trace needs ROCm 6.4 or later'],
  ['0.6.0', ['--rocjpeg-trace'], '--rocjpeg-trace needs ROCm 7.0 or later'],
  ['1.0.0', ['--kokkos-trace'], 'librocprofiler-sdk-tool-kokkosp.so, which this ROCm lacks'],
  ['1.0.0', ['--sdk-version', '1.2.3'], '--sdk-version: there is no librocprofiler-sdk.so.1.2.3'],
  ['1.0.0', ['--rocm-root', '/nowhere'], '--rocm-root: /nowhere has no lib folder'],
  ['1.0.0', ['--att'], "--advanced-thread-trace: this ROCm's rocprofv3"],
  ['0.7.0', ['--gpu-backend', 'rocprofiler'], "rocprofiler-sdk 0.7.0 needs the site's rocprofv3"],
  ['0.4.0', ['--gpu-backend', 'rocprofiler', '--pmc', 'SQ_INSTS'], "counting on ROCm 6.2 needs the site's rocprofv3"],
  ['0.4.0', ['--pmc', 'SQ_INST'], 'gfx942 has no counter SQ_INST;'],
])('SDK %s refuses %j', async (version, options, message) => {
  const { exitCode, stderr, trace } = await profile(version, options, 'saxpy sync');
  expect(stderr).toContain(message);
  expect([exitCode, trace]).toEqual([2, undefined]);
});

test('around a launcher, kernels join the MPI calls on their clock, and follow MPI_Pcontrol', async () => {
  const [folder, library] = [scratchFolder(), join(rocmWith('1.0.0'), 'lib')];
  const flags = [`-I${installed('test/stand-ins/rocprofiler')}`, '-rdynamic', `-L${library}`, '-lrocprofiler-sdk'];
  const program = await compile(anyMpi, 'test/rocprofiler/pcontrol.cc', [...flags, `-Wl,-rpath,${library}`]);
  await cli(['-d', folder, anyMpi.launcher, '-n', '2', program], {
    env: { ...mpiEnvironment, ROCM_PATH: rocmWith('1.0.0') },
  });
  const traces = tracesIn(folder).map(readTrace);
  expect(traces.map(({ kernel }) => kernel.map(({ dispatch }) => dispatch).join())).toEqual(['1,3', '1,3']);
  const [init, barrier] = ['MPI_Init', 'MPI_Barrier'].map((wanted) =>
    traces[1].call.find(({ name }) => name === wanted),
  );
  expect(traces[1].kernel[0].start).toBeGreaterThan(init.end);
  expect(traces[1].kernel[1].end).toBeLessThan(barrier.end);
});

test("--gpu-backend rocprofv3 gives the GPU to the site's tool and keeps our own settings", async () => {
  const options = ['--gpu-backend', 'rocprofv3', '--marker-trace', '--stats', '-P', '0:60:1', '--pmc', 'SQ_INSTS'];
  const { stdout, trace, folder } = await profile('1.0.0', options, 'saxpy mark sync');
  expect(stdout.split('\n')).toEqual([
    'inherited:  ',
    'told: --kernel-trace --memory-copy-trace --collection-period 0:60000000000:1 --collection-period-unit=nsec ' +
      `--pmc SQ_INSTS --rccl-trace --marker-trace -d ${folder}/rocprofv3/${hostname()} -o %pid% --output-format json -- ${programOn('1.0.0')} saxpy mark sync`,
  ]);
  expect([trace.kernel.length, trace.call.length]).toEqual([0, 1]);
  expect(trace.info.configuration).toMatchObject({ ROCPROF_OUTPUT_PATH: folder, ROCPROF_STATS: '1' });
  expect(trace.info.configuration.ROCPROF_OUTPUT_FORMAT).toBeUndefined();
});

test('an unknown SDK and PC sampling each choose rocprofv3, in the chosen ranks', async () => {
  expect((await profile('0.7.0', [], 'saxpy')).stdout).toContain('told: --kernel-trace');
  const sampling =
    '--pc-sampling-beta-enabled --pc-sampling-method=host_trap --pc-sampling-unit=time --pc-sampling-interval=5';
  const options = ['--ranks', '1', ...sampling.split(' ')];
  expect((await profile('1.0.0', options, 'saxpy', { PMI_RANK: '1', PMI_SIZE: '2' })).stdout).toContain(sampling);
  expect((await profile('1.0.0', options, 'saxpy', { PMI_RANK: '0', PMI_SIZE: '2' })).stdout).toBe('');
});

describe('the rocprofv3 of ROCm 6.2', () => {
  test('counts without --pmc, and writes where the merge looks', async () => {
    const options = ['--pmc', 'SQ_INSTS', 'GRBM_COUNT'];
    const { stdout, folder, trace } = await profile('0.4.0', options, 'saxpy mark', {
      ROCPROFILER_KERNEL_FILTER: 'a b',
    });
    expect(stdout).toContain('--kernel-names a b');
    expect(stdout).toContain('counting: pmc: SQ_INSTS GRBM_COUNT');
    expect(existsSync(join(folder, 'rocprofv3', trace.info.host, `${trace.info.pid}_results.json`))).toBe(true);
  });

  test('is dealt one group, and refuses groups that take turns', async () => {
    const options = ['--spread-counters', '--pmc', 'SQ_INSTS', '--pmc', 'GRBM_COUNT'];
    const { stdout } = await profile('0.4.0', options, 'saxpy', { PMI_RANK: '1', PMI_SIZE: '2' });
    expect(stdout).toMatch(/counting: pmc: GRBM_COUNT$/);
    const input = join(scratchFolder(), 'groups.yaml');
    writeFileSync(input, 'jobs:\n- pmc_groups: [[SQ_INSTS], [GRBM_COUNT]]\n');
    expect((await profile('0.4.0', ['-i', input], 'saxpy')).stderr).toContain(
      'pmc_groups needs the rocprofv3 of ROCm 7.0',
    );
  });

  test('stays out of an app that runs on another ROCm', async () => {
    const { stdout, trace } = await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'saxpy sync', {
      ROCM_PATH: rocmWith('0.4.0'),
    });
    expect([stdout, trace.counter.length]).toEqual(['', 1]);
  });

  test('is named where the app brings ROCm 6.2 itself, whose kernels are still traced', async () => {
    const { stderr, trace } = await profile('0.4.0', ['--pmc', 'SQ_INSTS'], 'saxpy sync', {
      ROCM_PATH: rocmWith('1.0.0'),
    });
    expect(stderr).toContain('counters need --gpu-backend rocprofv3');
    expect(trace.kernel).toHaveLength(1);
  });
});

test("rocprofv3's folder is closed to others if the command line holds a secret", async () => {
  const modeAfter = async (...words) => {
    const folder = scratchFolder();
    const command = ['-d', folder, '--gpu-backend', 'rocprofv3', '--', 'true', ...words];
    await run(['bash', '-c', 'umask 022; exec "$@"', '-', rocprofHpc, ...command], {
      env: { ROCM_PATH: rocmWith('1.0.0') },
    });
    return statSync(join(folder, 'rocprofv3')).mode & 0o777;
  };
  expect([await modeAfter('--password=hunter22'), await modeAfter('--steps=3')]).toEqual([0o700, 0o755]);
});

test('rocprofv3 around a launcher is refused', async () => {
  const env = { ROCM_PATH: rocmWith('1.0.0') };
  const { stderr, exitCode } = await cli(['--gpu-backend', 'rocprofv3', anyMpi.launcher, '-n', '1', 'true'], { env });
  expect(stderr).toContain('put rocprof-hpc after the launcher');
  expect(exitCode).toBe(2);
});
