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
  const lacksWaits = ({ info, startNs, endNs }: TracedProcess): boolean =>
    (info.unseen_waits_ns ?? 0) > harmlessShare * (endNs - startNs);
  const missing = processes.filter(
    (one) => one.main && (missesCalls(one.info) || (hidesWaiting && one.info.rccl) || lacksWaits(one)),
  );
  return [...new Set(missing.map(({ rank }) => rank))];
}

/** No finding about time rests on less of a run than this. */
export const harmlessShare = 0.04;

/** Whether it lacks enough of them to mislead, or those that would show where it stands. */
function missesKernels(process: TracedProcess): boolean {
  const { info, startNs, endNs } = process;
  if (!info.unseen?.some(({ what }) => what === 'gpu')) return false;
  const { gpu_runtime, gpu_stopped, gpu_gap_ns = 0, ending } = info;
  if (!gpu_runtime || (gpu_stopped && (ending?.how !== 'exit' || ending.status))) return true;
  return gpu_gap_ns + nsAfterGpuStopped(process) > harmlessShare * (endNs - startNs);
}

/** The time in which kernels ran that were dropped from another tool's file. */
export const nsInDroppedKernels = (process: TracedProcess): number =>
  process.info.dropped_events ? (process.info.gpu_gap_ns ?? 0) + nsAfterGpuStopped(process) : 0;

/** Whether that is so much that its time without a kernel tells nothing. */
export const droppedKernelsMislead = (process: TracedProcess): boolean =>
  nsInDroppedKernels(process) > harmlessShare * (process.endNs - process.startNs);

/** From when to its end all of its kernels were traced. An earlier one that was not seen to end may have ended all the same. */
export function kernelsWatchedFromNs({ info: { gpu_stopped, gpu_windows }, shiftNs }: TracedProcess): number {
  const [fromNs, toNs] = gpu_windows?.at(-1) ?? [Number.NEGATIVE_INFINITY, null];
  return gpu_stopped || toNs !== null ? Number.POSITIVE_INFINITY : shiftNs + fromNs;
}

export const showsLastKernels = (process: TracedProcess): boolean =>
  kernelsWatchedFromNs(process) < Number.POSITIVE_INFINITY;

export const endsBetweenGpuWindows = ({ info }: TracedProcess): boolean =>
  !info.gpu_stopped && (info.gpu_windows?.at(-1)?.[1] ?? null) !== null;

export function nsAfterGpuStopped({ info: { gpu_stopped, origin }, shiftNs, endNs }: TracedProcess): number {
  return gpu_stopped ? Math.max(0, endNs - shiftNs - Number(BigInt(gpu_stopped.boot_ns) - BigInt(origin.boot_ns))) : 0;
}
