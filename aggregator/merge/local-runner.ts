// Runs a merge's tasks on this machine: on this thread, and on workers for its other cores.
import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { installed } from '../base/installation.ts';
import type { TaskRunner } from '../model/merge.ts';
import { claimTasks, type SharedPass } from './claim.ts';

/** Login nodes are shared, and each thread holds its own buffers. */
const mostThreads = 8;
/** After a pass this long, new workers cost little, and ending the old ones gives their garbage back at once. */
const longPassMs = 5000;
/** A quarter of V8's default, and no slower. */
const resourceLimits = { maxYoungGenerationSizeMb: 12 };

export class LocalRunner {
  private readonly workers: Worker[] = [];

  /** After a failure no task is begun, but those begun are left to end: a worker cannot be stopped inside the addon. */
  readonly run: TaskRunner = async (scratch, pass, count, onTaskDone) => {
    const startMs = performance.now();
    const shared = { scratch, pass, count, taken: new Int32Array(new SharedArrayBuffer(4)) };
    const failures: unknown[] = [];
    const fail = (error: unknown): void => {
      Atomics.store(shared.taken, 0, count);
      failures.push(error);
    };
    const tell = (): void => {
      try {
        onTaskDone();
      } catch (error) {
        fail(error);
      }
    };
    const helpers = Math.min(count, availableParallelism(), mostThreads) - 1;
    while (this.workers.length < helpers)
      this.workers.push(new Worker(installed('dist/worker.js'), { resourceLimits }));
    const threads = [
      ...this.workers.slice(0, helpers).map((worker) => claimOn(worker, shared, tell)),
      claimTasks(shared, tell),
    ];
    await Promise.all(threads.map((thread) => thread.catch(fail)));
    if (failures.length > 0 || performance.now() - startMs > longPassMs) await this.close();
    if (failures.length > 0) throw failures[0];
  };

  async close(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.terminate()));
  }
}

async function claimOn(worker: Worker, shared: SharedPass, onTaskDone: () => void): Promise<void> {
  const messages = on(worker, 'message');
  worker.postMessage(shared);
  for await (const [message] of messages) {
    if (message === 'idle') return;
    onTaskDone();
  }
}
