// Memory limits, the ranks that share each, and how fast those fill it.
import { groupBy } from '../../base/lists.ts';
import { largest, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import type { MemoryTrend } from '../../profile/memory-trend.ts';

export interface Member extends MemoryTrend {
  rank: number;
  info: ProcessInfo;
  endNs: number;
  peakBytes: number;
}

export interface Pool {
  host: string;
  members: Member[];
  /** Those whose memory keeps growing, the fastest first, and their rate together. */
  growing: Member[];
  bytesPerNs: number;
  /** Absent in a trace that does not say. */
  limit?: {
    bytes: number;
    isNode: boolean;
    /** The most that was seen, and the latest. */
    mostUsedBytes: number;
    used: { bytes: number; atNs: number };
    /** From the job's start, at that rate; null without growth. */
    fullAtNs: number | null;
  };
}

export const rateOf = ({ growth }: Member): number => growth?.bytesPerNs ?? 0;

export function poolsOf({ plan, ranks }: PassResults): Pool[] {
  const mains = plan.job.processes.filter(({ main }) => main);
  const members = ranks.flatMap(({ rank, memory, endNs, usage }, index): Member | [] =>
    memory ? { ...memory, rank, endNs, peakBytes: usage.peakBytes ?? 0, info: mains[index].info } : [],
  );
  return pooled(members);
}

export function pooled(members: Member[]): Pool[] {
  const shared = groupBy(members, ({ info }) => `${info.host} ${info.limits?.memory_group}`);
  return Array.from(shared.values(), (some) => {
    const growing = some.filter((member) => rateOf(member) > 0).sort((a, b) => rateOf(b) - rateOf(a));
    const bytesPerNs = sum(growing.map(rateOf));
    return { host: some[0].info.host, members: some, growing, bytesPerNs, limit: limitOf(some, bytesPerNs) };
  });
}

function limitOf(members: Member[], bytesPerNs: number): Pool['limit'] {
  const { memory_bytes: bytes, memory_group } = members[0].info.limits ?? {};
  const mostUsedBytes = largest(members.map((member) => member.mostUsedBytes ?? 0));
  // A reading from after a rank has died no longer holds its memory, so the one that leaves least time counts.
  const leftAfter = (used: { bytes: number; atNs: number }): number => bytesPerNs * used.atNs - used.bytes;
  const [used] = members.flatMap((member) => member.used ?? []).sort((a, b) => leftAfter(a) - leftAfter(b));
  if (!bytes || !used) return undefined;
  const fullAtNs = bytesPerNs > 0 ? used.atNs + Math.max(0, bytes - used.bytes) / bytesPerNs : null;
  return { bytes, isNode: memory_group === undefined, mostUsedBytes, used, fullAtNs };
}
