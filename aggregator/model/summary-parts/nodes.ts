// What summary.json says of each node.
import { z } from 'zod';
import { count, gauged, measuredNs, ranks, text } from './values.ts';

const numbers = z.array(z.record(text, z.number()));

const agent = z.looseObject({
  id: count,
  type: z.enum(['CPU', 'GPU']),
  name: text,
  product: text.optional(),
  pci: text.optional(),
  caches: numbers,
  mem_banks: numbers,
  io_links: numbers,
});

export const node = z.object({
  host: text,
  ranks,
  cpu_model: text.nullable(),
  kernel: text.nullable(),
  agents: z.array(agent),
  memory_limit_bytes: gauged("The tightest that holds for its lowest rank: a cgroup's, or the node's memory"),
  gpu_sensors: z
    .array(
      z.object({
        gpu: count.describe("An agent's `id`; of a partitioned device, the lowest that was used"),
        mean_mhz: z.number().nullable(),
        mean_watts: z.number().nullable(),
        max_celsius: z.number().nullable(),
        energy_joules: z.number().nullable().describe("From its first kernel to the job's end"),
      }),
    )
    .default([]),
  nics: z
    .array(
      z.object({
        name: text,
        kind: text,
        sent_bytes: count.nullable(),
        received_bytes: count.nullable(),
        errors: count.nullable(),
        wait_ticks: count.nullable().describe("Sending held back: InfiniBand's ticks, or Slingshot's nanoseconds"),
      }),
    )
    .default([])
    .describe("Counted while the job ran, with other jobs' traffic"),
  clock: z.object({
    offset_ns: measuredNs.describe("This node's CLOCK_BOOTTIME minus that of the lowest rank's node, in mid-job"),
    error_ns: measuredNs.describe('A bound on that'),
    drift_ppm: z.number().nullable(),
    method: text,
  }),
});
