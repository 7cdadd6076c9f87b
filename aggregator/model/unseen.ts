// What a process did that the recorder could not see. Such a gap is told of, and held against nobody.
import type { Job, TracedProcess } from './job.ts';
import type { ProcessInfo } from './process-info.ts';

/**
 * Whether calls of that library, or else of MPI or RCCL, may be missing. Then its calls' numbers are off, and what looks
 * like its own work or its absence may be waiting.
 */
export function missesCalls({ unseen = [] }: ProcessInfo, library?: string): boolean {
  return unseen.some(({ what }) => (library ? what === library : what !== 'gpu'));
}

export function ranksMissingCalls({ processes }: Job): number[] {
  // An RCCL operation waits in its kernels, so one member's missing kernels hide the waiting of all.
  const hidesWaiting = processes.some((process) => process.info.rccl && missesKernels(process));
  const missing = processes.filter(({ main, info }) => main && (missesCalls(info) || (hidesWaiting && info.rccl)));
  return [...new Set(missing.map(({ rank }) => rank))];
}

/** No finding about time rests on less of a run than this. */
const harmlessShare = 0.04;

/** Whether it lacks enough of them to mislead, or those that would show where it stands. */
function missesKernels({ info, shiftNs, startNs, endNs }: TracedProcess): boolean {
  if (!info.unseen?.some(({ what }) => what === 'gpu')) return false;
  const { gpu_runtime, gpu_stopped, gpu_gap_ns = 0, ending, origin } = info;
  if (!gpu_runtime || (gpu_stopped && (ending?.how !== 'exit' || ending.status))) return true;
  const stoppedNs = gpu_stopped ? shiftNs + Number(BigInt(gpu_stopped.boot_ns) - BigInt(origin.boot_ns)) : endNs;
  return gpu_gap_ns + endNs - stoppedNs > harmlessShare * (endNs - startNs);
}
