// Merges a job with all its tasks on this thread, and prints the thread's CPU time in them and between them.
import { readFileSync } from 'node:fs';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { runTask } from '../../aggregator/commands/tasks.ts';
import type { TaskRunner } from '../../aggregator/model/merge.ts';
import { summaryJson } from '../../aggregator/write/summary-json.ts';
import { bytesIn } from '../bench.ts';
import type { TaskTimes } from '../merge.ts';

let lastNs = 0;
function lapSeconds(): number {
  const beforeNs = lastNs;
  lastNs = Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8'), 10);
  return (lastNs - beforeNs) / 1e9;
}

const times: TaskTimes = { passes: [], afterSeconds: 0, scratchBytes: 0 };
const runner: TaskRunner = async (scratch, pass, count, onTaskDone) => {
  const beforeSeconds = lapSeconds();
  const taskSeconds = Array.from({ length: count }, (_, task) => {
    runTask(scratch, pass, task);
    const seconds = lapSeconds();
    // No other pass discards files before its end.
    if (pass === 'waits' || task + 1 === count) times.scratchBytes = Math.max(times.scratchBytes, bytesIn(scratch));
    lapSeconds();
    onTaskDone();
    return seconds + lapSeconds();
  });
  times.passes.push({ pass, beforeSeconds, taskSeconds });
};
await withMerge([process.argv[2]], { runner, needsMatches: () => false }, ({ summary }) => summaryJson(summary));
times.afterSeconds = lapSeconds();
console.log(JSON.stringify(times));
