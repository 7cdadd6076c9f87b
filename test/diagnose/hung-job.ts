// A written job that hangs, and whose stacks are known.
import { utimesSync } from 'node:fs';
import { Api, FrameKind, Gauge, MessageFlag, SampleFlag } from '../../tables/records.ts';
import { SampleWriter, sampled } from '../support/samples.ts';
import { tracesIn } from '../support/traces.ts';
import { second, writeJob } from './written-job.ts';

const { inCall } = SampleFlag;
export const endNs = 60 * second;
export const main = (line) => `/app/train.py:${line} main`;
export const reducing = [main(40), '/app/train.py:30 reduce'];
export const site = '/lib/libmpi4py.so+0x10#abc';
export const asleep = ['/lib/libc.so.6+0x110'];

/**
 * After one all-reduce, each rank's threads go round `threadsOf(rank)`: for each, the main one first, a list of
 * `[stack, flags]`. Where that is undefined, the rank waits in a second all-reduce.
 */
export function hungJob(size, threadsOf, info = sampled, how = null) {
  const write = (one, rank) => {
    const samples = new SampleWriter(one.trace);
    const waiting = [[[[...reducing, '/lib/libmpi.so.40+0x110', `/lib/libopen-pal.so.40+0x${rank + 1}10`], inCall]]];
    const threads = threadsOf(rank) ?? (info.sampling?.refused ? [[[[], 0]]] : waiting);
    const idOf = (index) => (index === 0 ? 100 + rank : 10_000 + index);
    one.allreduce();
    samples.addCallPath(site, reducing);
    for (const [index, round] of threads.entries()) {
      const stepNs = round.length > 1 ? 0.1 * second : endNs / 2;
      for (let step = 0; (step + 1) * stepNs <= endNs; step++) {
        const [stack, flags] = round[step % round.length];
        samples.add(stack, { start: step * stepNs, end: (step + 1) * stepNs, thread: idOf(index), flags });
        if (step === 1) samples.flush();
      }
    }
    one.trace.add('sample', { time: endNs, gauge: Gauge.cpuNs, agent: -1 });
    samples.flush();
    if (!threadsOf(rank)) {
      const row = { start: one.nowNs, end: endNs, api: Api.mpi, name: 'MPI_Allreduce', site, thread: idOf(0) };
      const identity = { communicator: one.communicator('mpi', '1'), operation: 'allreduce', root: -1, sequence: 2 };
      one.trace.add('collective', { call: one.trace.add('call', row), flags: MessageFlag.posted, ...identity });
    }
    for (const [index, round] of threads.entries()) {
      const [stack, flags] = round.at(-1);
      samples.add(stack, { start: round.length > 1 ? endNs - 1e6 : 0, end: endNs, thread: idOf(index), flags });
    }
    one.trace.flush(FrameKind.state);
    one.close(how);
  };
  const folder = writeJob(size, write, () => info);
  // The job is long over, so no debugger is sent after it.
  for (const path of tracesIn(folder)) utimesSync(path, 0, 0);
  return folder;
}
