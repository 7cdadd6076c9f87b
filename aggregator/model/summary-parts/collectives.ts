// What summary.json says of collectives.
import { z } from 'zod';
import { count, measuredNs, ns, rank, ranks, text } from './values.ts';

const bandwidth = {
  algbw_gbps: z.number().nullable().describe('Bytes over transfer time, in 10^9 bytes a second'),
  busbw_gbps: z.number().nullable().describe('As nccl-tests defines it'),
};

export const collective = z.object({
  library: z.enum(['mpi', 'rccl']),
  op: text,
  communicator: text,
  ranks,
  nodes: count.describe('How many nodes its members are on'),
  inferred: z.boolean().describe('Matched by the order and the ends of kernels'),
  count: count.describe('Matched instances, once each'),
  unmatched: count,
  bytes: count.describe('Of the matched, once each; if there are none, of the unmatched'),
  wait_ns: measuredNs.describe('Summed over the members'),
  transfer_ns: measuredNs.describe('Once an instance'),
  latency_ns: measuredNs.default(null).describe('The mean transfer time of an instance'),
  start_spread_ns: measuredNs.describe('Last start minus first, summed over the instances'),
  ...bandwidth,
  sizes: z.array(z.object({ up_to_bytes: count, count, bytes: count, transfer_ns: ns, ...bandwidth })),
  last: z
    .array(
      z.object({
        rank,
        count,
        host_late_ns: ns.describe('Its lateness because its host called late'),
        gpu_busy_ns: ns.describe('Its lateness because its GPU was still busy'),
      }),
    )
    .describe('The ranks that came last most often'),
});

export const instance = z.object({
  library: z.enum(['mpi', 'rccl']),
  op: text,
  communicator: text,
  sequence: count,
  size: count.describe('Members'),
  bytes: count,
  wait_ns: ns,
  transfer_ns: measuredNs,
  ...bandwidth,
  last_rank: rank,
  why_last: z
    .enum(['host', 'gpu'])
    .nullable()
    .describe('Its host called late, or its GPU was still busy; null if its call was not recorded'),
  busy_with: z.array(text).describe('The kernels that its GPU was busy with'),
  site: text.nullable(),
  members: z
    .array(z.object({ rank, called_ns: ns, start_ns: ns, end_ns: ns, wait_ns: ns }))
    .describe('All of them, or of a large communicator the latest and a sample'),
});
