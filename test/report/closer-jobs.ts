// Jobs for the page's timeline, gauges and tree of stacks.
import { Gauge, SampleFlag } from '../../tables/records.ts';
import { asleep, hungJob, main } from '../diagnose/hung-job.ts';
import { ms, simulate } from '../support/jobs.ts';
import { hostileName } from './jobs.ts';

/** Twenty ranks make 400 steps of 5 ms, each with a range of its own. Rank 17 stalls for half a second in the 100th. */
export function stalledJob() {
  return simulate(20, function* (rank, calls) {
    for (let step = 1; step <= 400; step++) {
      calls.work((rank === 17 && step === 100 ? 505 : 5) * ms, `step ${step}`);
      yield calls.collective();
      if (step % 50 === 0) calls.writer.flush();
    }
  });
}

/** For 10 s three ranks use half a core. Rank 1 has 100 MB more each second, and each GPU's clock is another. */
export function leakingJob() {
  function* program(rank, calls) {
    for (let second = 0; second <= 10; second++) {
      if (second > 0) calls.work(1e9);
      const add = (gauge, value, agent = -1) => calls.writer.add('sample', { time: calls.now, gauge, agent, value });
      add(Gauge.cpuNs, calls.now / 2);
      add(Gauge.residentBytes, 100e6 * (rank === 1 ? second + 1 : 1));
      add(Gauge.readBytes, 0);
      add(Gauge.writtenBytes, Math.min(second, 5) * 2e6);
      add(Gauge.gpuClockMhz, 1000 + 100 * rank, 2);
      if (rank === 0) add(Gauge.nicSentBytes, second * 7e6, -2);
      yield calls.collective();
    }
  }
  return simulate(3, program, () => ({ networks: [{ name: 'cxi0', kind: 'cxi' }] }));
}

/** Rank 3 of 6 sleeps in its loader, and the others wait for it. */
export function stuckJob() {
  const loading = [main(38), `/app/data.py:21 ${hostileName}`, ...asleep];
  return hungJob(6, (rank) => (rank === 3 ? [[[loading, SampleFlag.blocked]]] : undefined));
}
