// What summary.json says of the job, and the runs beside it.
import { z } from 'zod';
import { count, gauged, measuredNs, ns, text } from './values.ts';

export const run = z.object({
  name: text.describe('What --run takes'),
  job: text.nullable(),
  command: z.array(text).describe('Only the name of its program'),
  ranks: count,
  started: text.nullable(),
});

export const job = z.object({
  id: text.nullable(),
  command: z.array(text).describe('With secrets masked'),
  size: count.describe('Ranks in the job'),
  wall_ns: ns,
  run: text,
  started: text.nullable(),
  sources: z.array(text).describe('The tools that recorded it'),
  events: count,
  trace_bytes: count,
  overhead_ns: measuredNs.describe(
    "The recorder's estimate of what it cost the rank that it cost most; null on GPUs, whose runtime adds an unknown cost",
  ),
  configuration: z.record(text, text),
  environment: z.record(text, text).describe("The lowest rank's variables that bear on speed"),
  libraries: z.array(z.object({ path: text, build_id: text.nullable() })).describe("The lowest rank's"),
  versions: z.record(text, text).describe('Of MPI, RCCL and the GPU runtime'),
  slurm: z
    .object({
      name: text.nullable(),
      partition: text.nullable(),
      node_list: text.nullable(),
      time_limit: text.nullable(),
      state: text.nullable(),
    })
    .nullable(),
  lost_node_hours: z.number().nullable().describe('Waiting, as the share of its node that each rank holds'),
  lost_gpu_hours: z.number().nullable(),
  energy_joules: gauged('Of the GPUs whose power was sampled, each once'),
});
