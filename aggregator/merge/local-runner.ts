// Runs a merge's tasks on this machine: on this thread, and on workers for its other cores.
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { installed } from '../installation.ts';
import type { TaskRunner } from '../model/merge.ts';
import { claimTasks } from './claim.ts';

/** Login nodes are shared, and each thread holds its own buffers. */
const mostThreads = 8;
/** After a pass this long, new workers cost little, and ending the old ones gives their garbage back at once. */
const longPassMs = 5000;

export class LocalRunner {
  private readonly workers: Worker[] = [];
  private onTaskDone = (): void => {};
  private onError = (_: Error): void => {};

  readonly run: TaskRunner = async (scratch, pass, count, onTaskDone) => {
    const startMs = performance.now();
    await new Promise<void>((resolve, reject) => {
      let done = 0;
      this.onError = reject;
      this.onTaskDone = () => {
        onTaskDone();
        if (++done === count) resolve();
      };
      const shared = { scratch, pass, count, taken: new Int32Array(new SharedArrayBuffer(4)) };
      while (this.workers.length + 1 < Math.min(count, availableParallelism(), mostThreads)) this.addWorker();
      for (const worker of this.workers.slice(0, count - 1)) worker.postMessage(shared);
      claimTasks(shared, this.onTaskDone).catch(reject);
    });
    if (performance.now() - startMs > longPassMs) await this.close();
  };

  async close(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.terminate()));
  }

  private addWorker(): void {
    const worker = new Worker(installed('dist/worker.js'));
    this.workers.push(worker.on('message', () => this.onTaskDone()).on('error', (error) => this.onError(error)));
  }
}
