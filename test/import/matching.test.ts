// Matching where the files name no group, no peer or no known kernel.
import { describe, expect, test } from 'vitest';
import { rcclKernel } from './files.ts';
import { aboutGroup, allRanks, filesOf, outcomeOf, Rank, tableOf, tablesOf, training, workUs } from './steps.ts';

const [rows, columns] = [
  [
    [0, 1],
    [2, 3],
  ],
  [
    [0, 2],
    [1, 3],
  ],
];
const bare = () => ({});
const grid = ['0,1: 12', '0,2: 12', '1,3: 12', '2,3: 12'];

describe('kernels without a group', () => {
  test.each([
    ['in pairs', { levels: [rows] }, ['0,1: 12', '2,3: 12']],
    ['in pairs that keep step', { levels: [rows], slow: -1 }, ['0,1: 12', '2,3: 12']],
    ['beside collectives of all ranks', { levels: [rows, [allRanks]] }, ['0,1,2,3: 12', '0,1: 12', '2,3: 12']],
    ['of all ranks, although there are pairs', {}, ['0,1,2,3: 12']],
    [
      'beside kernels that name theirs',
      { levels: [rows, columns], about: (ranks, level) => (level ? aboutGroup('c', ranks) : {}) },
      grid,
    ],
  ])("%s are matched within the header's groups", async (_, job, matched) => {
    const files = filesOf(training({ about: bare, ...job }), undefined, {}, [allRanks, ...rows, ...columns]);
    const outcome = await outcomeOf(files);
    expect(outcome).toMatchObject({ matched, verdict: job.slow ? undefined : 'straggler 2' });
  });

  test('are matched within the sets that keep ending together, where no group is listed', async () => {
    const outcome = await outcomeOf(tablesOf(training({ levels: [rows] })));
    expect(outcome).toMatchObject({ matched: ['0,1: 12', '2,3: 12'], verdict: 'straggler 2' });
  });

  test('of two nodes are one collective if one node waits for the other, although each ends in its own time', async () => {
    const ranks = training({ about: bare });
    for (const one of ranks.slice(2))
      for (const [step, kernel] of one.named(rcclKernel).entries()) kernel.dur -= (step * 53) % 120;
    const outcome = await outcomeOf(filesOf(ranks, undefined, {}, rows));
    expect(outcome).toMatchObject({ matched: ['0,1,2,3: 12'], verdict: 'straggler 2' });
  });

  test('blame within a pair, on a host that the files do not name', async () => {
    const { summary } = await outcomeOf(filesOf(training({ levels: [rows], about: bare }), undefined, {}, rows));
    expect(summary.nodes.map(({ host }) => host).sort()).toEqual(['host-of-ranks-0-1', 'host-of-ranks-2-3']);
    expect(summary.ranks[2].caused_wait_ns / 36e6).toBeCloseTo(1, 1);
  });

  test('of one process are matched across its GPUs', async () => {
    const { matched } = await outcomeOf({ 'n1/900_kernel_trace.csv': tableOf(...training()) });
    expect(matched).toEqual(['0,0,0,0: 12']);
  });

  test('that end with no others are said to be too little, and no file is said to lack them', async () => {
    const ranks = allRanks.map((rank) => new Rank(rank));
    for (let step = 0; step < 40; step++)
      ranks[step % 4].kernel(rcclKernel, 3e3 * step, 3e3 * step + 5, 3e3 * step + 99);
    const { said, kinds, matched } = await outcomeOf(tablesOf(ranks));
    expect([matched, kinds.includes('incomplete')]).toEqual([[], false]);
    expect(said).toMatch(/40 communication events are not matched: the files do not tell their group/);
  });
});

test.each([
  ["an engine's own all-reduce", { kernel: 'void vllm::cross_device_reduce_2stage<half, 4>(int)', about: bare }],
  ['a kernel that only its arguments show to be one', { kernel: 'void exchange9<float>(float*)' }],
])('%s is a collective', async (_, job) => {
  const { summary, ...outcome } = await outcomeOf(filesOf(training(job)));
  expect(outcome).toMatchObject({ verdict: 'straggler 2', matched: ['0,1,2,3: 12'] });
  expect(summary.collectives[0].op).toBe('allreduce');
});

describe('a pipeline', () => {
  /** `tell` adds what the file says before a launch. A send ends with its receive, or if `buffered` at once. */
  function pipelines(chains, tell, { buffered = false } = {}) {
    const ranks = chains
      .flat()
      .sort()
      .map((rank) => new Rank(rank));
    for (const chain of chains) {
      const nowUs = chain.map(() => 40 * chain[0] + 20);
      const transfer = (stage, other, endUs) => {
        const [one, startUs] = [ranks[chain[stage]], nowUs[stage]];
        tell(one, startUs, { chain, stage, other, operation: other > stage ? 'send' : 'recv' });
        one.kernel('ncclDevKernel_SendRecv(Args)', startUs + 8, startUs + 15, endUs, 4);
        one.host('cuda_runtime', 'hipDeviceSynchronize', startUs + 14, endUs - startUs - 13);
        nowUs[stage] = endUs + 2;
      };
      for (let step = 0; step < 12; step++) {
        for (const [stage, rank] of chain.entries()) {
          const endUs = nowUs[stage] + workUs(rank, step);
          ranks[rank].kernel('gemm', nowUs[stage], nowUs[stage] + 5, endUs);
          ranks[rank].host('cuda_runtime', 'hipDeviceSynchronize', nowUs[stage] + 4, endUs - nowUs[stage] - 3);
          nowUs[stage] = endUs + 2;
          if (stage === chain.length - 1) continue;
          const arrivedUs = Math.max(nowUs[stage], nowUs[stage + 1]) + 100;
          transfer(stage, stage + 1, buffered ? nowUs[stage] + 40 : arrivedUs);
          transfer(stage + 1, stage, arrivedUs);
        }
      }
    }
    return ranks;
  }
  const label = (one, us, { stage, other, operation }) =>
    one.host('user_annotation', `nccl:${operation} ${stage}${other > stage ? '->' : '<-'}${other}`, us + 6, 7);
  const batch =
    (times) =>
    (one, us, { chain, other, operation }) => {
      const args = {
        ...aboutGroup(`${chain}`, chain, operation),
        [operation === 'send' ? 'Dst Rank' : 'Src Rank']: chain[other],
      };
      for (let at = 0; at < times; at++) one.host('cpu_op', 'record_param_comms', us + 2 * at, 1, args);
      one.host('user_annotation', 'nccl:coalesced', us + 6, 7);
    };

  test.each([
    ['labels', pipelines([allRanks], label), [], 36],
    [
      'labels, with sends that end before their receives begin',
      pipelines([allRanks], label, { buffered: true }),
      [],
      36,
    ],
    ['batches of two', pipelines([allRanks], batch(2)), [], 72],
    ["labels that count within the header's groups", pipelines(columns, label), columns, 24],
    ['labels that count within groups that are not listed', pipelines(columns, label), [], 24],
  ])('gets its messages and its straggler from %s', async (_, ranks, groups, matched) => {
    const { summary, verdict } = await outcomeOf(filesOf(ranks, undefined, {}, groups));
    expect([summary.messages, verdict]).toMatchObject([{ matched, unmatched: 0, backwards: 0 }, 'straggler 2']);
  });

  test('whose trace begins late on one rank loses only those messages', async () => {
    const ranks = pipelines([allRanks], label);
    const fromUs = ranks[3].named('nccl:recv 3<-2')[3].ts;
    ranks[3].events.splice(0, Infinity, ...ranks[3].events.filter(({ ts }) => ts >= fromUs));
    const { summary } = await outcomeOf(filesOf(ranks, undefined, { host_name: 'n1' }));
    expect(summary.messages).toMatchObject({ matched: 33, unmatched: 3, backwards: 0 });
    expect(summary.ranks[2].caused_wait_ns).toBeGreaterThan(9 * 2e6);
  });

  test('with no peers at all is matched pair by pair', async () => {
    const outcome = await outcomeOf(tablesOf(pipelines([allRanks], () => {})));
    expect(outcome).toMatchObject({ matched: ['0,1: 12', '1,2: 12', '2,3: 12'], verdict: 'straggler 2' });
  });
});

describe('gloo', () => {
  /** The app goes on for `overlapUs` beside each all-reduce. Hosts leave it up to 1.5 ms apart. */
  function onHosts(overlapUs) {
    const ranks = allRanks.map((rank) => new Rank(rank));
    for (let step = 0; step < 12; step++) {
      for (const one of ranks) {
        const [us, work] = [12e3 * step, workUs(one.rank, step)];
        one.host('cpu_op', 'aten::mm', us, work);
        const endUs = 9500 + ((one.rank * step * 500) % 2000);
        const args = { 'Input Dims': [[64]], 'Input type': ['float'] };
        one.host('user_annotation', 'gloo:all_reduce', us + work + 5, endUs - work, args, 950 + (step % 2));
        if (overlapUs) one.host('cpu_op', 'aten::add', us + work + 9, overlapUs);
      }
    }
    return filesOf(ranks);
  }

  test("host collectives are matched, and the slow rank's operator is named", async () => {
    const { summary, ...outcome } = await outcomeOf(onHosts(0));
    expect(outcome).toMatchObject({ verdict: 'straggler 2', matched: ['0,1,2,3: 12'] });
    expect([summary.findings[0].functions, summary.collectives[0].bytes]).toEqual([['aten::mm'], 12 * 256]);
  });

  test('work beside a collective is no waiting', async () => {
    const [plain, hidden] = await Promise.all([0, 1000].map((us) => outcomeOf(onHosts(us))));
    const lessNs = plain.summary.ranks[0].exposed_comm_ns - hidden.summary.ranks[0].exposed_comm_ns;
    expect(lessNs / 12e6).toBeCloseTo(1, 1);
    expect(hidden).toMatchObject({ verdict: 'straggler 2', matched: ['0,1,2,3: 12'] });
  });
});
