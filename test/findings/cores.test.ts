// The lack of cores, in made-up jobs whose gauges are read once a second.
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { binding } from '../../aggregator/findings/kinds/binding.ts';
import { Gauge, SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { gainOf, jitter } from './jobs.ts';

const stack = ['/app/md.py:3 main', '/app/md.py:9 pairs'];
const bound = (cpus, more = {}) => ({ affinity: { cpus, numa_nodes: '0' }, machine: { cpus: 8 }, ...more });

/** In each step, each of a rank's `threads` needs `workMs` of a core, and gets `share` of one. Ranks spin as they wait. */
function computing({ share = () => 1, workMs = () => 20, threads = 1, info = (rank) => bound(`${rank}`), ...more }) {
  const { steps = 150, flags = 0 } = more;
  const program = function* (rank, mpi) {
    let [ranNs, queuedNs, readNs] = [0, 0, -1e9];
    const add = (gauge, value) =>
      mpi.writer.add('sample', { time: mpi.now, gauge, agent: -1, value: Math.round(value) });
    for (let step = 0; step <= steps; step++) {
      if (mpi.now - readNs >= 1e9 || step === steps) {
        readNs = mpi.now;
        add(Gauge.cpuNs, threads * ranNs);
        add(Gauge.runQueueNs, threads * queuedNs);
        add(Gauge.mainCpuNs, ranNs);
        add(Gauge.mainRunQueueNs, queuedNs);
        add(Gauge.busyThreads, threads);
      }
      if (step === steps) break;
      const [startNs, got] = [mpi.now, share(rank, step)];
      mpi.run(Math.round((workMs(rank) * jitter(rank, step) * ms) / (flags ? 1 : got)), stack, flags);
      const awakeFromNs = flags ? mpi.now : startNs;
      yield mpi.collective();
      ranNs += got * (mpi.now - awakeFromNs);
      queuedNs += (1 - got) * (mpi.now - awakeFromNs);
    }
  };
  return simulate(4, program, (rank) => ({ ...sampled, ...info(rank) }));
}

const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);

describe('cpu_starved', () => {
  const healthy = computing({});

  test.each([
    [
      'two threads on a core',
      { share: () => 0.5, threads: 2 },
      [],
      /For example, rank \d runs 2 busy threads on CPU \d of n0, while the job leaves 4 cores there unused.*--cpus-per-task=2/,
    ],
    [
      'ranks on one core',
      { share: () => 0.25, info: () => bound('3') },
      [],
      /They run 4 busy threads on CPU 3 .*Give each rank a core/,
    ],
    ['a process on each core', { share: () => 0.29 }, [], /71% of the time.* gets 0.29 cores, so something else/],
    [
      'a process on one core',
      { share: (rank) => (rank === 1 ? 0.5 : 1) },
      [1],
      /^Rank 1 stands ready without a core 50%/,
    ],
    ['processes for a while', { share: (_, step) => (step >= 100 ? 0.4 : 1) }, [], /mostly from [12].* s to [\d.]+ s/],
    [
      'a quota',
      { share: () => 0.5, info: () => bound('0-7', { limits: { millicores: 2000 } }) },
      [],
      /allows the time of 2.00 cores/,
    ],
  ])('%s: one finding, with the cost of a rerun', async (_, fault, ranks, words) => {
    const summary = await summaryOf(computing(fault));
    expect(summary.findings, summary.verdict).toMatchObject([{ kind: 'cpu_starved', ranks }]);
    expect(summary.verdict).toMatch(words);
    const gainNs = await gainOf(summary, healthy);
    expect(summary.findings[0].cost_ns / gainNs).toBeCloseTo(1, 1);
    expect(summary.ranks[1].cpu_starved_ns / gainNs).toBeCloseTo(1, 1);
  });

  test('a rank with more work on a crowded node is still a straggler, and the two costs add up', async () => {
    const crowded = { share: () => 0.3 };
    const summary = await summaryOf(computing({ ...crowded, workMs: (rank) => (rank === 2 ? 50 : 20) }));
    expect(summary.findings).toMatchObject([
      { kind: 'straggler', ranks: [2] },
      { kind: 'cpu_starved', ranks: [] },
    ]);
    const [slow, starved] = summary.findings.map(({ cost_ns }) => cost_ns);
    expect(slow / (await gainOf(summary, computing(crowded)))).toBeCloseTo(1, 1);
    expect((slow + starved) / (await gainOf(summary, healthy))).toBeCloseTo(1, 1);
  });

  test.each([
    ['own cores', {}, []],
    ['a slight lack', { share: () => 0.97 }, []],
    [
      'ranks whose waiting may be unseen',
      { share: () => 0.3, info: (rank) => bound(`${rank}`, { unseen: [{ what: 'mpi', text: 'calls are hidden' }] }) },
      [],
    ],
    [
      "the recorder's own threads",
      { share: () => 0.8, info: (rank) => bound(`${rank}`, { recorder_cpu_ns: 750 * ms }) },
      [],
    ],
    [
      'ranks that sleep in their work',
      { share: () => 0.3, workMs: (rank) => (rank === 2 ? 60 : 20), flags: SampleFlag.blocked },
      ['straggler'],
    ],
    ['a long job that is not bound', { workMs: () => 40, info: () => bound('0-7') }, []],
    [
      'a long job that uses its cores',
      { workMs: () => 40, threads: 2, info: (rank) => bound(`${2 * rank}-${2 * rank + 1}`) },
      [],
    ],
    [
      "a long job that leaves its cores' second threads idle",
      { workMs: () => 40, info: (rank) => bound(`${rank},${rank + 4}`, { machine: { cpus: 8, cpus_per_core: 2 } }) },
      [],
    ],
  ])('none for %s', async (_, job, kinds) => {
    expect(kindsOf(await summaryOf(computing(job)))).toEqual(kinds);
  });

  test.each([
    ['bound to', (rank) => bound(`${2 * rank}-${2 * rank + 1}`)],
    ['given by Slurm', (rank) => bound(`${rank}`, { environment: { SLURM_CPUS_ON_NODE: '8' } })],
  ])('idle cores that the job is %s get a bound, and no cost', async (_, info) => {
    const summary = await summaryOf(computing({ workMs: () => 40, info }));
    expect(summary.findings).toMatchObject([
      { kind: 'cpu_starved', cost_ns: null, evidence: { cores: 8, busy_threads: 4 } },
    ]);
    expect(summary.findings[0].saving_ns / (await gainOf(summary, healthy))).toBeCloseTo(1, 1);
  });
});

test('beside a hang, where the lack of cores is not told, a shared core still is', () =>
  withMerge([computing({ share: () => 0.25, info: () => bound('3'), steps: 10 })], {}, (merge) => {
    const evidence = { merge, timing: { starved: { struck: [{ rank: 0 }] } } };
    expect(binding(evidence, [])).toEqual([]);
    expect(binding(evidence, [{ kind: 'hang' }])).toMatchObject([{ evidence: { check: 'shared core' } }]);
  }));
