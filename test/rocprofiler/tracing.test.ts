import { describe, expect, test } from 'vitest';
import { Api } from '../../tables/records.ts';
import { profile, programOn, rocmWith } from '../stand-ins/rocprofiler/rocm.ts';
import { cli } from '../support/cli.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

const names = (rows) => rows.map(({ name }) => name);
const saxpy = 'saxpy(int, float)';

describe.each(['0.6.0', '1.0.0'])('SDK %s', (version) => {
  test('by default: kernels, copies and the calls that block', async () => {
    const steps = 'count malloc upload saxpy stream second-gpu push stencil pop download sync free';
    const { trace, exitCode } = await profile(version, [], steps);
    expect(exitCode).toBe(0);
    expect(trace.kernel).toMatchObject([
      { name: saxpy, symbol: '_Z5saxpyif.kd', agent: 2, stream: 0, range: '', dispatch: 1, gridX: 192 },
      {
        ...{ name: 'void solver::stencil<double>(double*)', agent: 3, queue: 5, stream: 1, range: 'step', kernelId: 2 },
        ...{ gridX: 40, gridY: 24, gridZ: 14, workgroupX: 8, workgroupY: 4, workgroupZ: 2, thread: trace.info.pid },
        ...{ lds: 612, scratch: 48, vgprs: 24, agprs: 8, sgprs: 16 },
      },
    ]);
    expect(trace.kernel.map(({ start, end }) => end - start)).toEqual([3000, 5000]);
    expect(trace.memory).toMatchObject([
      { api: Api.memoryCopy, name: 'MEMORY_COPY_HOST_TO_DEVICE', source: 0, agent: 2, bytes: 4096, stream: 0 },
      { api: Api.memoryCopy, name: 'MEMORY_COPY_DEVICE_TO_HOST', source: 3, agent: 0, bytes: 100, stream: 1 },
    ]);
    expect(names(trace.call)).toEqual(['hipMemcpy', 'step', 'hipDeviceSynchronize', 'hipFree']);

    // The stand-in runs kernels inside the synchronisation, so one clock must put them there.
    const sync = trace.call[2];
    expect(trace.kernel[0].start).toBeGreaterThan(sync.start);
    expect(trace.kernel[1].end).toBeLessThan(sync.end);

    expect(trace.info.gpu_runtime).toMatchObject({ version, runtimes: [{ name: 'HIP', version: '6.4.2' }] });
    expect(trace.info.code_objects).toMatchObject([{ uri: 'file:///app#offset=8192', agent: 2, load_size: 4096 }]);
    expect(trace.info.kernel_symbols[0]).toMatchObject({ kernel_name: '_Z5saxpyif.kd', group_segment_size: 512 });
    expect(trace.info.kernel_symbols[0].host_function).toBeGreaterThan(0);
  });

  test('--sys-trace: every domain, and each kernel with its call', async () => {
    const { trace, stderr } = await profile(version, ['-s'], 'others malloc saxpy saxpy sync free');
    expect(stderr).not.toMatch(/cannot/);
    expect(trace.call.slice(0, version === '1.0.0' ? 7 : 6).map(({ api, name }) => [api, name])).toEqual([
      [Api.hipCompiler, '__hipRegisterFatBinary'],
      [Api.hsaCore, 'hsa_init'],
      [Api.hsaAmd, 'hsa_amd_memory_pool_allocate'],
      [Api.hsaImage, 'hsa_ext_image_destroy'],
      [Api.hsaFinalize, 'hsa_ext_program_destroy'],
      [Api.rocdecode, 'rocDecCreateDecoder'],
      ...(version === '1.0.0' ? [[Api.rocjpeg, 'rocJpegCreate']] : []),
    ]);
    const launches = trace.call.filter(({ name }) => name === 'hipLaunchKernel').map((call) => call.correlation);
    expect(new Set(launches).size).toBe(2);
    expect(trace.kernel.map(({ correlation }) => correlation)).toEqual(launches);
    expect(trace.memory).toMatchObject([
      { api: Api.allocation, name: 'MEMORY_ALLOCATION_ALLOCATE', agent: 2, bytes: 4096 },
      { api: Api.scratch, name: 'SCRATCH_MEMORY_ALLOC', agent: 2, queue: 5, bytes: 65536, address: 1 },
      { api: Api.allocation, name: 'MEMORY_ALLOCATION_FREE', agent: -1, address: trace.memory[0].address },
    ]);
  });

  test.each(['count', 'hidden'])('RCCL and markers are recorded once, after %s', async (first) => {
    const steps = `${first} communicator stream start mark push allreduce pop send stop sync`;
    const { trace } = await profile(version, [], steps);
    expect(names(trace.call)).toEqual(
      'ncclCommInitRank here ncclAllReduce step ncclSend solve hipDeviceSynchronize'.split(' '),
    );
    const reduction = trace.collective.find(({ operation }) => operation === 'allreduce');
    expect(reduction).toMatchObject({ count: 256, bytes: 1024, stream: 1, reduction: expect.stringMatching(/max/i) });
    expect(reduction.link).toBeGreaterThan(0);
    expect(trace.kernel).toMatchObject([{ link: reduction.link, stream: 1, range: 'step' }]);
    expect(trace.message).toMatchObject([{ peer: 3, bytes: 80 }]);
  });
});

test.each(['0.4.0', '0.5.0'])(
  'SDK %s records what it has of --runtime-trace, under the later names',
  async (version) => {
    const { trace, stderr } = await profile(version, ['-r'], 'malloc upload saxpy sync');
    expect(stderr).not.toMatch(/cannot|needs/);
    expect(names(trace.kernel)).toEqual([saxpy]);
    expect(names(trace.memory)).toEqual(['MEMORY_COPY_HOST_TO_DEVICE', 'SCRATCH_MEMORY_ALLOC']);
  },
);

test('=no takes a domain away', async () => {
  const options = ['--kernel-trace=no', '--hip-runtime-trace=no'];
  const { trace } = await profile('1.0.0', options, 'malloc upload saxpy sync');
  expect([trace.kernel.length, trace.call.length, trace.memory.length]).toEqual([0, 0, 1]);
});

test('a kernel is kept if it was launched while recording, whenever it runs', async () => {
  const { trace } = await profile('1.0.0', [], 'saxpy pause saxpy sync resume saxpy sync');
  expect(trace.kernel.map(({ dispatch }) => dispatch)).toEqual([1, 3]);
  const selected = await profile('1.0.0', ['--selected-regions'], 'hidden saxpy resume saxpy pause saxpy sync');
  expect(selected.trace.kernel.map(({ dispatch }) => dispatch)).toEqual([2]);
});

test('a collection period opens the GPU services and closes them', async () => {
  const steps = 'saxpy sync nap '.repeat(150).trim();
  const { trace } = await profile('1.0.0', ['-P', '0.4:0.4:1', '--pmc', 'SQ_INSTS'], steps);
  const dispatches = trace.kernel.map(({ dispatch }) => dispatch);
  expect(dispatches.length).toBeGreaterThan(0);
  expect(dispatches.at(-1) - dispatches[0] + 1).toBe(dispatches.length);
  expect(dispatches.length).toBeLessThan(100);
  expect(Math.abs(trace.counter.length - dispatches.length)).toBeLessThanOrEqual(2);
});

test('kernels in flight at exit, or whose module is unloaded, keep their names', async () => {
  const { trace } = await profile('0.6.0', [], 'saxpy unload sync saxpy');
  expect(names(trace.kernel)).toEqual([saxpy, saxpy]);
  expect(trace.info.kernel_symbols).toHaveLength(2);
});

test('a launch with a configuration has its stream', async () => {
  const { trace } = await profile('1.0.0', [], 'configured stream configured sync');
  expect(trace.kernel.map(({ stream }) => stream)).toEqual([0, 1]);
});

test.each(['0.4.0', '1.0.0'])('on SDK %s, a crash loses no kernel that had ended', async (version) => {
  const { trace, signal } = await profile(version, [], '20000*saxpy sync abort');
  expect(signal).toBe('SIGABRT');
  expect(trace.kernel).toHaveLength(20_000);
});

test('a rank that hangs on the GPU shows its kernels and the call that it is in', async () => {
  const folder = scratchFolder();
  const env = { ROCM_PATH: rocmWith('1.0.0'), ROCPROF_OUTPUT_PATH: folder, STAND_IN_HANG: '1' };
  const job = cli([programOn('1.0.0'), 'saxpy', 'sync'], { env });
  try {
    const seen = () =>
      tracesIn(folder)
        .map(readTrace)
        .map((trace) => [names(trace.kernel), names(trace.state.call)]);
    await expect.poll(seen, { timeout: 20_000 }).toEqual([[[saxpy], ['hipDeviceSynchronize']]]);
  } finally {
    job.kill('SIGKILL');
    await job;
  }
});

test('past a --max-sdk-memory that is too small to spread, the SDK is told of nothing more, and the rest goes on', async () => {
  const env = { STAND_IN_COUNT_CORRELATIONS: '1' };
  const { trace, stdout, stderr } = await profile('1.0.0', ['--max-sdk-memory', '5600'], '500*saxpy sync mark', env);
  expect(Number(stdout)).toBe(101);
  expect(trace.kernel).toHaveLength(100);
  expect(stderr.match(/GPU tracing has stopped.*--max-sdk-memory/g)).toHaveLength(1);
  expect(trace.info.gpu_stopped).toBeDefined();
  expect(names(trace.call)).toEqual(['here']);
});

test('a rank that is not chosen subscribes to nothing', async () => {
  const env = { STAND_IN_COUNT_CORRELATIONS: '1', PMI_RANK: '1', PMI_SIZE: '2' };
  const { trace, stdout } = await profile('1.0.0', ['--ranks', '0'], 'saxpy sync', env);
  expect([trace, stdout]).toEqual([undefined, '0']);
});

test('an app that brings an unknown SDK of its own runs on, with a notice', async () => {
  const { trace, stderr, exitCode } = await profile('0.7.0', [], 'saxpy mark sync', { ROCM_PATH: rocmWith('1.0.0') });
  expect(stderr).toContain("the app's ROCm has rocprofiler-sdk 0.7.0");
  expect([exitCode, trace.kernel.length, names(trace.call)]).toEqual([0, 0, ['here']]);
});
