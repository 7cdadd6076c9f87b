// How the threads of one machine share a pass: each takes the next task that nobody has.
import { setImmediate } from 'node:timers/promises';
import { runTask } from './tasks.ts';

export interface SharedPass {
  scratch: string;
  pass: string;
  count: number;
  /** In shared memory: how many tasks are taken. */
  taken: Int32Array;
}

export async function claimTasks({ scratch, pass, count, taken }: SharedPass, onTaskDone: () => void): Promise<void> {
  for (let task = Atomics.add(taken, 0, 1); task < count; task = Atomics.add(taken, 0, 1)) {
    runTask(scratch, pass, task);
    onTaskDone();
    await setImmediate();
  }
}
