import { parentPort } from 'node:worker_threads';
import { claimTasks, type SharedPass } from './claim.ts';

parentPort?.on('message', async (pass: SharedPass) => {
  await claimTasks(pass, () => parentPort?.postMessage('task'));
  parentPort?.postMessage('idle');
});
