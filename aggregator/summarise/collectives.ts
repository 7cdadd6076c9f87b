// The summary's rows about collectives.
import { operationNamed } from '../../tables/operations.ts';
import { groupBy } from '../base/lists.ts';
import { addTo, sum, top } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { JobCommunicator } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import { describeSite } from '../model/names.ts';
import { formatRankList } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import { addCollectiveTotal, type Instance } from '../waits/collective-totals.ts';

const mostLastRanks = 8;
/** An app that duplicates a communicator at each step gets one row for all the copies. */
const mostAlike = 16;

export function summariseCollectives({ plan, collectives, endpoints }: PassResults): Summary['collectives'] {
  const used = endpoints.catalogue.communicators.filter(({ key }) => collectives.rows.has(key));
  const groups = [
    ...groupBy(used, ({ library, name, ranks }) => `${library} ${name} ${formatRankList(ranks)}`).values(),
  ];
  const rows = groups
    .flatMap((alike) => (alike.length > mostAlike ? [alike] : alike.map((one) => [one])))
    .flatMap((folded) => {
      const [communicator] = folded;
      const parts = folded.flatMap(({ key }) => [...(collectives.rows.get(key)?.values() ?? [])]);
      const totals = [...groupBy(parts, ({ operation }) => operation).values()].map((same) =>
        same.reduce(addCollectiveTotal),
      );
      const ranks = communicator.ranks.filter((rank) => rank >= 0);
      const nodes = new Set(ranks.map((rank) => plan.nodeOfRank[rank]).filter((node) => node >= 0)).size;
      return totals
        .filter(({ operation }) => !operationNamed(operation).management)
        .map((total) => {
          const sizes = [...total.sizes].sort((a, b) => a[0] - b[0]);
          const transferNs = sizes.length > 0 ? sum(sizes.map(([, size]) => size.transferNs)) : null;
          const last = [...total.last].sort((a, b) => b[1].count - a[1].count || a[0] - b[0]).slice(0, mostLastRanks);
          return {
            library: communicator.library,
            op: total.operation,
            communicator: folded.length > 1 ? `${communicator.name} (${folded.length} alike)` : communicator.label,
            ranks,
            nodes,
            inferred: communicator.inferred,
            count: total.count,
            unmatched: total.unmatched,
            bytes: total.count > 0 ? total.bytes : total.unmatchedBytes,
            wait_ns: total.timed > 0 ? total.waitNs : null,
            transfer_ns: transferNs,
            latency_ns: transferNs && Math.round(transferNs / sum(sizes.map(([, size]) => size.count))),
            start_spread_ns: total.timed > 0 && total.count > 0 ? total.startSpreadNs : null,
            ...bandwidth(total.operation, communicator, sum(sizes.map(([, size]) => size.bytes)), transferNs),
            sizes: sizes.map(([upTo, { count, bytes, transferNs: ns }]) => ({
              ...{ up_to_bytes: upTo, count, bytes, transfer_ns: ns },
              ...bandwidth(total.operation, communicator, bytes, ns),
            })),
            last: last.map(([rank, late]) => ({
              rank,
              count: late.count,
              host_late_ns: late.hostLateNs,
              gpu_busy_ns: late.gpuBusyNs,
            })),
          };
        });
    });
  return rows.sort((a, b) => (b.wait_ns ?? 0) - (a.wait_ns ?? 0) || (a.op < b.op ? -1 : Number(a.op > b.op)));
}

export async function summariseWorst(
  { plan, collectives, endpoints }: PassResults,
  { events, locate }: Pick<Merge, 'events' | 'locate'>,
): Promise<Summary['worst_collectives']> {
  const { communicators, places } = endpoints.catalogue;
  const locations = await locate(collectives.worst.map(({ last }) => places[last.place].site));
  return collectives.worst.map((instance) => {
    const { operation, sequence, bytes, waitNs, transferNs, last, gpuWasLate, members } = instance;
    const communicator = communicators.find(({ key }) => key === instance.communicator) as JobCommunicator;
    const { site } = places[last.place];
    const window = { startNs: last.calledNs, endNs: last.readyNs };
    return {
      library: communicator.library,
      op: operation,
      communicator: communicator.label,
      sequence,
      size: communicator.size,
      bytes,
      wait_ns: waitNs,
      transfer_ns: transferNs,
      ...bandwidth(operation, communicator, bytes, transferNs),
      last_rank: last.rank,
      why_last: gpuWasLate ? 'gpu' : last.callSeen ? 'host' : null,
      busy_with: gpuWasLate ? kernelsBefore(last, events(plan.job.processes[last.process], window)) : [],
      site: site ? describeSite(site, locations.get(site)) : null,
      members,
    };
  });
}

function kernelsBefore({ calledNs, readyNs }: Instance['last'], batches: ReturnType<Merge['events']>): string[] {
  const times = new Map<string, number>();
  for (const { kernel, texts } of batches) {
    for (let row = 0; row < kernel.length; row++) {
      const ns = Math.min(readyNs, kernel.end[row]) - Math.max(calledNs, kernel.start[row]);
      if (ns > 0) addTo(times, texts[kernel.name[row]], ns);
    }
  }
  return top(times, 3).map(([name]) => name);
}

function bandwidth(
  operation: string,
  { size }: JobCommunicator,
  bytes: number,
  transferNs: number | null,
): { algbw_gbps: number | null; busbw_gbps: number | null } {
  if (!transferNs || bytes === 0) return { algbw_gbps: null, busbw_gbps: null };
  const factor = operationNamed(operation).busFactor?.(size);
  return { algbw_gbps: bytes / transferNs, busbw_gbps: factor === undefined ? null : (factor * bytes) / transferNs };
}
