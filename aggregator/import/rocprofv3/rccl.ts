// Finds the call behind each RCCL kernel in rocprofv3's records, which have neither arguments nor a link between the
// two. A process takes all its correlation ids from one counter, so a kernel's id follows that of the call that
// launched it, and comes before the next call's on that thread.

import { groupBy, partitionPoint } from '../../base/lists.ts';
import type { Capture } from '../capture.ts';
import { operationIn, type RcclCall } from '../collectives/model.ts';

/** A call that is in no group and no other call, or a whole group. `call` stands for it. */
interface Launcher {
  correlation: number;
  call?: RcclCall;
  operation?: string;
}

export function describeKernels(capture: Capture): void {
  const calls = capture.rcclCalls.toSorted((a, b) => a.correlation - b.correlation);
  const byThread = new Map(
    [...groupBy(calls, ({ thread }) => thread)].map(([thread, own]) => [thread, launchersIn(own)]),
  );
  for (const kernel of capture.rcclKernels.toSorted((a, b) => a.correlation - b.correlation)) {
    const launchers = byThread.get(kernel.thread) ?? [];
    const launcher = launchers[partitionPoint(launchers, ({ correlation }) => correlation <= kernel.correlation) - 1];
    // A later kernel may be a graph's, which says nothing of the last call.
    if (launcher?.call && !launcher.call.kernel) {
      [kernel.call, launcher.call.kernel] = [launcher.call, kernel];
      kernel.operation = launcher.operation;
    }
  }
}

function launchersIn(calls: RcclCall[]): Launcher[] {
  const launchers: Launcher[] = [];
  let depth = 0;
  let busyUntil = Number.NEGATIVE_INFINITY;
  for (const call of calls) {
    if (call.start < busyUntil) continue;
    busyUntil = call.end;
    if (depth === 0) launchers.push({ correlation: call.correlation });
    if (call.name === 'ncclGroupStart') depth++;
    else if (call.name === 'ncclGroupEnd') depth = Math.max(0, depth - 1);
    const launcher = launchers[launchers.length - 1];
    const operation = operationIn(call.name)?.replace(/^(send|recv)$/, 'sendrecv');
    if (operation && !launcher.call) Object.assign(launcher, { call, operation });
  }
  return launchers;
}
