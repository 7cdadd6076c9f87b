import { expect, test } from 'vitest';
import { readStates } from '../../aggregator/commands/merge.ts';
import { News } from '../../aggregator/findings/news.ts';
import { recentPace } from '../../aggregator/merge/recent.ts';
import { Gauge, MessageFlag } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { ms } from '../support/jobs.ts';
import { second, writeJob } from './written-job.ts';

/** The job so far: steps of these lengths, and then rank 3 stays away for `absentNs`. */
function jobAt(stepsMs, { absentNs = 0, how = null, traced = 4 } = {}) {
  const write = (one, rank) => {
    for (const stepMs of stepsMs) {
      one.nowNs += (stepMs - 1) * ms;
      one.allreduce(ms);
    }
    const enter = (ns) => ns === 0 || rank === 3 || one.allreduce(ns, { flags: MessageFlag.posted });
    one.standStill(one.nowNs + absentNs, enter, how);
  };
  return writeJob(4, write, (rank) => rank < traced && {});
}

const steps = (count, stepMs) => Array(count).fill(stepMs);

test('each change is told once: the pace, a hang, its end, and a death', async () => {
  const news = new News();
  const look = async (...job) => {
    const states = await readStates([jobAt(...job)], { live: true });
    return news.since(states.summary, recentPace(states.job, states.settings, states.job.processes[0]));
  };
  const usual = steps(100, 50);
  expect(await look(usual, { traced: 2 })).toEqual([]);
  expect(await look([...usual, ...steps(20, 80)])).toEqual([]);
  const slower = [...usual, ...steps(60, 80)];
  expect(await look(slower)).toEqual(['pace: From 5 s into the job, steps take 60% longer: 80 ms, after 50 ms.']);
  expect(await look([...slower, ...steps(50, 80)])).toEqual([]);
  expect(await look(slower, { absentNs: 6 * second })).toEqual([expect.stringMatching(/^hang: .* rank 3 never/)]);
  expect(await look(slower, { absentNs: 8 * second })).toEqual([]);
  const later = [...slower, 9000, ...steps(10, 80)];
  expect(await look(later)).toEqual(['hang: It is over for rank 3.']);
  expect(await look(later, { how: 'SIGTERM' })).toEqual([expect.stringMatching(/^incomplete: .* SIGTERM/)]);
});

test('memory that would run out within the hour is told once, and slower growth is not', async () => {
  const lookAt = async (bytesPerSecond) => {
    const write = (one, rank) => {
      for (let at = 1; at <= 40; at++) {
        one.allreduce(second);
        const add = (gauge, value) => one.trace.add('sample', { time: one.nowNs, gauge, agent: -1, value });
        add(Gauge.privateBytes, 1e8 + rank * at * bytesPerSecond);
        add(Gauge.limitUsedBytes, 2e8 + at * bytesPerSecond);
      }
      one.standStill(one.nowNs);
    };
    const folder = writeJob(2, write, () => ({ limits: { memory_bytes: 20e9, memory_group: '/job/' } }));
    const [{ summary, settings, job }, news] = [await readStates([folder], { live: true }), new News()];
    return [1, 2].map(() => news.onMemory(summary, settings, job.processes));
  };
  expect(await lookAt(20e6)).toEqual([[expect.stringMatching(/^memory_growth: .* rank 1 .* 20 MB a second/)], []]);
  expect(await lookAt(2e6)).toEqual([[], []]);
});

test('--exit-on-hang gives 4 for a job that still hangs, and 0 once it has ended', async () => {
  const watch = (how) => cli(['status', jobAt([50], { absentNs: 90 * second, how }), '--exit-on-hang=60']);
  expect(await watch(null)).toMatchObject({ exitCode: 4, stdout: expect.stringMatching(/hang: .*has lasted 90 s/s) });
  expect(await watch('SIGTERM')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('The job has ended') });
});
