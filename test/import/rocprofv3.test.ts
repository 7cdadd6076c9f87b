import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Api } from '../../tables/records.ts';
import { summaryOf, traceOf } from '../support/jobs.ts';
import { folderWith, imported, merged, rcclKernel, rocprofv3, stencil } from './files.ts';

const program = {
  kernels: [
    ['saxpy(float*)', 9000, 9700, 5],
    [stencil, 2000, 5001, 3],
  ],
  calls: [
    ['HIP_RUNTIME_API_EXT', 'hipLaunchKernel', 1100, 1200, 3],
    ['MARKER_CORE_RANGE_API', 'halo', 1050, 1300, 2],
    ['HIP_RUNTIME_API', 'hipLaunchKernel', 1400, 1500, 5],
    ['MARKER_CORE_RANGE_API', 'step', 1000, 8000, 1],
  ],
};
const dayNs = 86_400n * 10n ** 9n;

describe.each([
  ['JSON', /json/],
  ['CSV', /csv/],
])('%s', (_, format) => {
  test.each([1n, 300n])('keeps every nanosecond on a node that has been up for %i days', async (days) => {
    const bootNs = days * dayNs + 1n;
    const { traces, skipped } = await imported(folderWith(rocprofv3({ ...program, bootNs }).named('n1/4321', format)));
    expect([traces.length, skipped]).toEqual([1, []]);
    const [{ info, kernel, call }] = traces;
    expect(info).toMatchObject({ host: 'n1', pid: 4321, rank: 0, origin: { boot_ns: `${bootNs + 1000n}` } });
    expect(info.agents.map(({ id, type, name }) => [id, type, name])).toEqual([
      [0, 'CPU', 'EPYC'],
      [3, 'GPU', 'gfx942'],
    ]);
    expect(kernel).toMatchObject([
      { name: stencil, start: 1000, end: 4001, agent: 3, range: 'halo', gridX: 128, gridY: 2, vgprs: 16, lds: 512 },
      { name: 'saxpy(float*)', start: 8000, end: 8700, range: 'step' },
    ]);
    expect(call.map(({ name, api }) => [name, api])).toEqual([
      ['hipLaunchKernel', Api.hipRuntime],
      ['halo', Api.pushedRange],
      ['hipLaunchKernel', Api.hipRuntime],
      ['step', Api.pushedRange],
    ]);
  });

  test('joins RCCL kernels across nodes that booted 200 days apart, past one that a rank lacks', async () => {
    const ends = [3, 7, 8.5, 14, 15.2, 21, 27.7, 30].map((ms) => ms * 1e6);
    const files = [0, 1].map((rank) => {
      const steps = [...ends.entries()].filter(([step]) => rank === 0 || step !== 2);
      const startOf = (end) => end - (rank === 0 ? 900_000 : 100_000);
      const kernels = steps.map(([step, end]) => [rcclKernel, startOf(end), end + rank * 3000, 10 * step + 4]);
      const calls = steps.flatMap(([step, end]) =>
        ['ncclGroupStart', 'ncclAllGather', 'ncclGroupEnd'].map((name, at) => {
          const start = startOf(end) - 5000 + 1000 * at;
          return ['RCCL_API', name, start, start + 500, 10 * step + at + 1];
        }),
      );
      return rocprofv3({ kernels, calls, host: `n${rank}`, bootNs: BigInt(1 + 200 * rank) * dayNs }).named(
        `rank${rank}`,
        format,
      );
    });
    const { summary, instances } = await merged(folderWith(Object.assign({}, ...files)));
    expect(summary.collectives).toMatchObject([{ op: 'allgather', inferred: true, count: 7, unmatched: 1 }]);
    expect(instances.map(({ members }) => members.length)).toEqual([2, 2, 1, 2, 2, 2, 2, 2]);
    expect(summary.ranks[0].wait_ns / (7 * 800_000)).toBeCloseTo(1, 1);
  });
});

test('JSON gives agents in full, code objects, symbols and the ranges of --kernel-rename', async () => {
  const { files } = rocprofv3({
    kernels: program.kernels,
    extra: { strings: { correlation_id: { external: [{ key: 9, value: 'solve' }] } } },
  });
  const folder = folderWith({ 'a_results.json.gz': files['results.json'].replace('"external":0', '"external":9') });
  const [{ info, kernel }] = (await imported(folder)).traces;
  expect(info.agents[1]).toMatchObject({
    pci: '0000:63:00.0',
    properties: { hive_id: '12609507387757274807', fw_version: 1116 },
  });
  expect(info.agents[0].mem_banks).toEqual([{ size_in_bytes: 8, flags: 2 }]);
  expect(info.code_objects).toEqual([{ code_object_id: 1, uri: 'file:///app', agent: 3 }]);
  expect(kernel.map(({ symbol, range }) => [symbol, range])).toEqual([
    ['_Z2.kd', ''],
    ['_Z1.kd', 'solve'],
  ]);
});

test('the naming options apply to imported kernels', async () => {
  const folder = folderWith(rocprofv3(program).named('a', /json/));
  const namesWith = async (settings) =>
    (await summaryOf(folder, { settings })).calls.filter(({ domain }) => domain === 'kernel').map(({ name }) => name);
  expect(await namesWith({ ROCPROF_TRUNCATE_KERNELS: '1' })).toEqual(['stencil', 'saxpy']);
  expect(await namesWith({ ROCPROF_DEMANGLE_KERNELS: '0' })).toEqual(['_Z2.kd', '_Z1.kd']);
  expect(await namesWith({ ROCPROF_KERNEL_RENAME: '1' })).toEqual(['halo', 'step']);
});

test('a process in several formats or folders counts once', async () => {
  const { named } = rocprofv3(program);
  const { traces, skipped } = await imported(folderWith({ ...named('n1/4321'), ...named('converted/out', /csv/) }));
  expect(traces.map(({ kernel }) => kernel.length)).toEqual([2]);
  expect(skipped).toMatchObject([{ reason: expect.stringMatching(/^the same process as .*4321_results.json/) }]);
});

test("ROCm 6's columns: bare agent numbers, segment sizes, and counters without times", async () => {
  const folder = folderWith({
    'a_kernel_trace.csv': `"Kind","Agent_Id","Kernel_Name","Start_Timestamp","End_Timestamp","Private_Segment_Size","Group_Segment_Size"
"KERNEL_DISPATCH",2,"k",9119330200067564,9119330200067569,8,100\n`,
    'a_counter_collection.csv': `"Dispatch_Id","Agent_Id","Kernel_Name","Counter_Name","Counter_Value"
1,2,"k","SQ_WAVES",16384\n1,2,"k","GPU_UTIL",50\n2,2,"k","SQ_WAVES",16\n2,2,"k","GPU_UTIL",100\n`,
  });
  expect((await imported(folder)).traces[0].kernel).toMatchObject([
    { agent: 2, start: 0, end: 5, scratch: 8, lds: 100 },
  ]);
  const counters = Object.fromEntries(
    (await summaryOf(folder)).counters.map(({ name, total, mean }) => [name, [total, mean]]),
  );
  expect(counters).toEqual({ SQ_WAVES: [16400, 8200], GPU_UTIL: [null, 75] });
});

test('--kernel-rename names counters after the range around their launch', async () => {
  const calls = [
    ['MARKER_CORE_API', 'solve', 0, 900, 1],
    ['HIP_RUNTIME_API', 'hipLaunchKernel', 10, 20, 2],
  ];
  const folder = folderWith({
    ...rocprofv3({ calls, bootNs: 1000n }).named('a', /api_trace/),
    'a_counter_collection.csv':
      'Correlation_Id,Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n' +
      '2,1,gemm,SQ_WAVES,64,1100,1200\n',
  });
  const { counters } = await summaryOf(folder, { settings: { ROCPROF_KERNEL_RENAME: '1' } });
  expect(counters).toMatchObject([{ kernel: 'solve', total: 64 }]);
});

test("JSON's counters are summed over their dimensions, and give their kernel where none was traced", async () => {
  const dispatch_data = {
    start_timestamp: 5e12 + 10,
    end_timestamp: 5e12 + 50,
    dispatch_info: { agent_id: { handle: 71 }, dispatch_id: 1 },
  };
  const records = [
    [7, 5],
    [7, 6],
    [8, 0.5],
  ].map(([handle, value]) => ({ counter_id: { handle }, value }));
  const counters = [
    { id: { handle: 7 }, name: 'HITS', expression: '' },
    { id: { handle: 8 }, name: 'SHARE', expression: 'HITS/ALL' },
  ];
  const [trace] = (
    await imported(
      folderWith(rocprofv3({ extra: { counters, counted: [{ dispatch_data, records }] } }).named('a', /json/)),
    )
  ).traces;
  expect(trace.counter).toMatchObject([
    { name: 'HITS', value: 11, agent: 3 },
    { name: 'SHARE', value: 0.5 },
  ]);
  expect(trace.info).toMatchObject({ serialised: true, counters: [{ summable: true }, { summable: false }] });
  expect(trace.kernel).toMatchObject([{ start: 0, end: 40 }]);
});

describe('as a second source beside our trace', () => {
  const samples = [
    [2, 0],
    [2, 0],
    [1, 1],
  ];
  const strings = { pc_sample_instructions: ['s_waitcnt', 'v_add'], pc_sample_comments: ['a.cpp:7', ''] };
  const records = {
    pc_sample_host_trap: samples.map(([dispatch_id, inst_index]) => ({ record: { dispatch_id }, inst_index })),
  };
  const table = `"Sample_Timestamp","Dispatch_Id","Instruction","Instruction_Comment"\n${samples
    .map(
      ([dispatch, at]) => `1,${dispatch},"${strings.pc_sample_instructions[at]}","${strings.pc_sample_comments[at]}"\n`,
    )
    .join('')}`;

  test.each([/json/, /csv/])('samples and thread traces go to the rank of the same process (%s)', async (format) => {
    const prefix = 'n1/rocprofv3/4321';
    const folder = folderWith({
      ...rocprofv3({ ...program, extra: { strings, records } }).named(prefix, format),
      [`${prefix}_pc_sampling_host_trap.csv`]: table,
      [`${prefix}_71_shader_engine_0_2.att`]: '',
    });
    const configuration = { ROCPROF_PC_SAMPLING_UNIT: 'time', ROCPROF_PC_SAMPLING_INTERVAL: '10' };
    const origin = { boot_ns: '5000000000000', real_ns: '1700000000000000000' };
    const ours = traceOf(folder, 5, 8, { host: 'n1', pid: 4321, origin, configuration });
    ours.add('call', { start: 0, end: 20_000, api: Api.mpi, name: 'MPI_Init' });
    ours.close();
    const summary = await summaryOf(folder);
    expect(summary.ranks).toMatchObject([{ rank: 5, kernel_ns: 3701 }]);
    expect(summary.instructions).toEqual([
      { kernel: stencil, instruction: 's_waitcnt', source: 'a.cpp:7', samples: 2 },
      { kernel: 'saxpy(float*)', instruction: 'v_add', source: '', samples: 1 },
    ]);
    expect(summary.pc_sampling).toEqual({ method: 'host_trap', unit: 'time', interval: '10' });
    expect(summary.att_files).toEqual([{ rank: 5, files: [join(folder, `${prefix}_71_shader_engine_0_2.att`)] }]);
  });
});

test("a second source's RCCL kernel takes the link of our own row, and no call or range is doubled", async () => {
  const calls = [1, 2].map((step) => ['RCCL_API', 'ncclAllReduce', 1000 * step + 10, 1000 * step + 90, 10 * step]);
  calls.push(['MARKER_CORE_RANGE_API', 'step', 900, 2900, 1]);
  const kernels = [1, 2].map((step) => [rcclKernel, 3000 + 500 * step, 3400 + 500 * step, 10 * step + 1]);
  const folder = folderWith(rocprofv3({ calls, kernels }).named('rocprofv3/n1/4321', /json/));
  const ours = traceOf(folder, 0, 1, { host: 'n1', pid: 4321, origin: { boot_ns: '5000000000000', real_ns: '1' } });
  for (const step of [1, 2]) {
    const call = ours.add('call', {
      start: 1000 * step,
      end: 1000 * step + 100,
      thread: 4321,
      api: Api.rccl,
      name: 'ncclAllReduce',
    });
    ours.add('collective', { call, link: 70 + step });
  }
  ours.add('call', { start: 900, end: 2900, thread: 4321, api: Api.pushedRange, name: 'step' });
  ours.close();
  const [trace] = (await imported(folder)).traces;
  expect([trace.kernel.map(({ link }) => link), trace.call]).toEqual([[71, 72], []]);
});

describe('ranks', () => {
  const ranksOf = async (prefixes, settings = {}, configOf = () => ({})) => {
    const files = prefixes.map((prefix, index) =>
      rocprofv3({ kernels: [['k', index, 500]], pid: 900 + index, config: configOf(prefix) }).named(prefix, /json/),
    );
    const { traces } = await imported(folderWith(Object.assign({}, ...files)), settings);
    const infos = traces.map(({ info }) => info).sort((a, b) => a.pid - b.pid);
    return { ranks: infos.map(({ rank }) => rank), notices: infos.flatMap(({ notices }) => notices).join() };
  };

  test('come from the paths', async () => {
    expect(await ranksOf(['Rank_12/out', 'a/app.rank3', 'rank-7_local_rank-0'])).toEqual({
      ranks: [12, 3, 7],
      notices: '',
    });
    expect(await ranksOf(['job7/out_2', 'job7/out_0', 'job7/out_1'])).toEqual({ ranks: [2, 0, 1], notices: '' });
  });

  test("come from the key in rocprofv3's own output name", async () => {
    const configOf = (output_file) => ({ output_file, raw_output_file: '%hostname%/p%env{SLURM_PROCID}%-%pid%' });
    expect(await ranksOf(['n1/p40-900', 'n1/p8-901'], {}, configOf)).toEqual({ ranks: [40, 8], notices: '' });
  });

  test('are numbered in order where nothing names them, with advice that works', async () => {
    const prefixes = ['x9/t44', 'x5/t45'];
    expect(await ranksOf(prefixes)).toEqual({
      ranks: [0, 1],
      notices: expect.stringContaining('ROCPROF_HPC_RANK_PATTERN'),
    });
    expect(await ranksOf(prefixes, { ROCPROF_HPC_RANK_PATTERN: 'x%rank%/t' })).toEqual({ ranks: [9, 5], notices: '' });
    expect((await ranksOf(prefixes, { ROCPROF_HPC_RANK_PATTERN: '/t(\\d+)_res' })).ranks).toEqual([44, 45]);
  });

  test.each([
    ['(', /is no regular expression/],
    ['x9', /needs %rank% or a group/],
    ['/zz%rank%/', /finds no rank in .*t44_results.json/],
  ])('a pattern %s is refused', async (pattern, message) => {
    await expect(ranksOf(['x9/t44'], { ROCPROF_HPC_RANK_PATTERN: pattern })).rejects.toThrow(message);
  });

  test('the passes of a counter run stay apart', async () => {
    const files = [1, 2].map((pass) =>
      rocprofv3({ kernels: [['k', pass, 10 * pass]] }).named(`pmc_${pass}/rank0`, /json/),
    );
    const summary = await summaryOf(folderWith(Object.assign({}, ...files)), { run: 'pmc_1' });
    expect([summary.ranks[0].kernel_ns, summary.other_runs.map(({ name }) => name)]).toEqual([9, ['pmc_2']]);
  });
});
