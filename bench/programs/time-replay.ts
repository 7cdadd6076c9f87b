// time-replay FOLDER [bare]: merges a job on this thread, if bare with no replay. Prints the CPU time, scratch and memory.
import { withMerge } from '../../aggregator/commands/merge.ts';
import { runTask } from '../../aggregator/commands/tasks.ts';
import { JobReplay } from '../../aggregator/merge/replay.ts';
import type { TaskRunner } from '../../aggregator/model/merge.ts';
import { bytesIn } from '../bench.ts';

let scratchBytes = 0;
const runner: TaskRunner = async (scratch, pass, count, onTaskDone) => {
  for (let task = 0; task < count; task++) {
    runTask(scratch, pass, task);
    if (pass === 'waits' || task + 1 === count) scratchBytes = Math.max(scratchBytes, bytesIn(scratch));
    onTaskDone();
  }
};

const [folder, bare] = process.argv.slice(2);
if (bare) {
  JobReplay.prototype.replay = async (asked) => ({
    elapsedNs: 1,
    error: 0,
    doubt: 'bare',
    savingsNs: asked.map(() => null),
  });
}
const { replay_error } = await withMerge([folder], { runner, needsMatches: () => false }, ({ summary }) => summary);
if (replay_error === null) throw new Error('the job was not replayed');
const { user, system } = process.cpuUsage();
console.log(
  JSON.stringify({ seconds: (user + system) / 1e6, scratchBytes, kilobytes: process.resourceUsage().maxRSS }),
);
