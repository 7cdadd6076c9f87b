// Jobs with known answers, and a report made in this process.
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { report } from '../../aggregator/commands/report.ts';
import { Api, Gauge, MessageFlag, SampleFlag } from '../../tables/records.ts';
import { communicator, ms, simulate, traceOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

export const steps = 12;
export const hostileName = '</script><img src=x onerror="document.title=1">\x1b[2J\n';
export const longName = `void solver::apply<${'std::vector<double, std::allocator<double> >, '.repeat(12)}int>(double*, int)`;

export async function reportOf(path, options = {}) {
  let printed = '';
  const output = new Writable({
    write(chunk, _, done) {
      printed += chunk;
      done();
    },
  });
  const folder = options.outputFolder ?? join(scratchFolder(), 'report');
  const summary = await report([path], { output, outputFolder: folder, onProgress() {}, ...options });
  return { summary, printed, folder };
}

/** In each step two ranks solve for 30 ms and sleep in a read: rank 0 for 20 ms, and rank 1 for 50. A helper sleeps. */
export function sampledJob(count = steps) {
  const main = (line) => `/app/train.py:${line} main`;
  function* program(rank, calls) {
    calls.caller = [main(9)];
    for (let step = 0; step < count; step++) {
      calls.sample(calls.now + 30 * ms, ['/lib/libc.so.6+0x110'], SampleFlag.blocked, 7);
      calls.run(10 * ms, [main(7), '/app/solve.py:3 solve']);
      calls.run(20 * ms, [main(7), '/app/solve.py:4 solve', `/app/solve.py:20 ${hostileName}`]);
      calls.run((rank ? 50 : 20) * ms, [main(8), '/app/data.py:21 load', '/lib/libc.so.6+0x210'], SampleFlag.blocked);
      yield calls.collective();
    }
  }
  return simulate(2, program, () => sampled);
}

/** Four ranks on two nodes pass messages round a ring and reduce. Rank 2 is slow in the range `force`. */
export function ringJob() {
  function* program(rank, calls) {
    for (let step = 0; step < steps; step++) {
      calls.work((rank === 2 ? 9 : 3) * ms, 'force');
      calls.work(ms, step % 2 ? hostileName : '=1+1');
      yield calls.collective();
      calls.send((rank + 1) % 4, 1000);
      calls.send((rank + 3) % 4, 1000);
      yield calls.receive([(rank + 3) % 4, (rank + 1) % 4], 1000);
    }
  }
  return simulate(4, program, (rank) => ({ host: `n${rank >> 1}`, command: ['./ring', hostileName] }));
}

/** Four workers, of which rank 2 is slow from the 41st of 80 steps, and a rank that only takes their results. */
export function slowingJob() {
  function* program(rank, calls) {
    for (let step = 0; step < 80; step++) {
      if (rank === 4) {
        for (const worker of [0, 1, 2, 3]) yield calls.receive([worker], 1000);
      } else {
        calls.work((rank === 2 && step >= 40 ? 9 : 3) * ms);
        yield calls.collective('allreduce', [0, 1, 2, 3]);
        calls.send(4, 1000);
      }
    }
  }
  return simulate(5, program);
}

/** Two ranks sleep for three quarters of their own time, of which rank 1 has twice as much. Waiting spins. */
export function sleepingJob() {
  return simulate(2, function* (rank, calls) {
    for (let step = 1; step <= 20; step++) {
      calls.work((rank + 1) * 400 * ms);
      yield calls.collective();
      const cpuNs = calls.now - step * (rank + 1) * 300 * ms;
      const readings = { mainCpuNs: cpuNs, cpuNs, runQueueNs: 0, mainRunQueueNs: 0, busyThreads: 1 };
      for (const [name, value] of Object.entries(readings))
        calls.writer.add('sample', { time: calls.now, gauge: Gauge[name], agent: -1, value });
    }
  });
}

/** Two ranks launch a kernel and an all-reduce in each step. Rank 1's kernel takes `lateNs` longer; a transfer takes 1 ms. */
export function gpuJob(lateNs = 5 * ms) {
  const folder = scratchFolder();
  for (const rank of [0, 1]) {
    const gpu = (id) => ({
      ...{ id, type: 'GPU', name: 'gfx942', logical_id: id, type_index: id - 2, properties: {}, caches: [] },
      ...{ mem_banks: [{ size_in_bytes: 192e9 }], io_links: [{ type: 11, node_from: id, node_to: 5 - id }] },
    });
    const counters = [{ name: 'SQ_WAVES', summable: true }];
    const trace = traceOf(folder, rank, 2, {
      agents: [gpu(2), gpu(3)],
      counters,
      gpu_runtime: { backend: 'stand-in', version: '1' },
    });
    const [thread, agent] = [100 + rank, 2 + rank];
    for (let step = 1; step <= steps; step++) {
      const at = (5 * ms + lateNs) * step;
      const [computed, reduced] = [at + 3 * ms + rank * lateNs, at + 4 * ms + lateNs];
      const launch = { thread, correlation: step };
      trace.add('call', { start: at, end: at + 10, api: Api.hipRuntime, name: 'hipLaunchKernel', ...launch });
      const call = trace.add('call', { start: at + 20, end: at + 30, thread, api: Api.rccl, name: 'ncclAllReduce' });
      const sizes = { count: 2 ** step, bytes: 4 * 2 ** step, root: -1 };
      const identity = { communicator: communicator([0, 1], rank, 'rccl'), operation: 'allreduce', sequence: step };
      trace.add('collective', { call, flags: MessageFlag.posted, ...identity, ...sizes, link: step, stream: 7 });
      trace.add('kernel', {
        start: computed,
        end: reduced,
        thread,
        name: 'ncclDevKernel',
        agent,
        stream: 7,
        link: step,
      });
      trace.add('kernel', {
        start: at + ms,
        end: computed,
        name: longName,
        agent,
        stream: 1,
        dispatch: step,
        ...launch,
      });
      const counted = { start: at + ms, end: computed, kernel: longName, agent, dispatch: step };
      trace.add('counter', { ...counted, name: 'SQ_WAVES', value: 1.5 + rank });
      const copy = { api: Api.memoryCopy, name: 'MEMORY_COPY_HOST_TO_DEVICE', bytes: 2 ** 33 };
      trace.add('memory', { start: at + 100, end: at + 200, thread, agent, ...copy });
      trace.add('call', { start: at + 40, end: reduced, thread, api: Api.hipRuntime, name: 'hipStreamSynchronize' });
      // It starts together with the first call inside it.
      trace.add('call', { start: at, end: reduced, thread, api: Api.pushedRange, name: 'step' });
    }
    trace.close();
  }
  return folder;
}

/** `{ name: [count, nanoseconds] }`, to compare with what an export holds. */
export function totalsOf(summary) {
  return Object.fromEntries(summary.calls.map(({ name, count, total_ns }) => [name, [count, total_ns]]));
}
