// summary.json, stated once, here and in summary-parts/: its types and its JSON Schema both come from this. Import it
// with `import type` unless you validate, which keeps zod out of a command's start-up.

import { z } from 'zod';
import type { FindingKind } from '../../tables/findings.ts';
import { call, functionRow, site, source, type spread } from './summary-parts/code.ts';
import { collective, instance } from './summary-parts/collectives.ts';
import { job, run } from './summary-parts/job.ts';
import { node } from './summary-parts/nodes.ts';
import { rankRow } from './summary-parts/ranks.ts';
import { count, measuredNs, ns, rank, ranks, text } from './summary-parts/values.ts';

const steps = z.object({
  count,
  median_ns: ns,
  start_ns: ns.describe('Before it is start-up'),
  end_ns: ns,
  changes: z
    .array(z.object({ step: count.describe('From 1'), at_ns: ns, before_ns: ns, after_ns: ns }))
    .describe('Changes of pace, with the median step before and after'),
});

const detail = z.object({
  share: z.number().describe("Of the job's time, in `windows`"),
  windows: z.array(z.object({ start_ns: ns, end_ns: ns })).describe('In which all ranks have every event, in order'),
  whole_run: z.boolean().describe('Own work, steps and prices cover the rest too. If not, only the totals do'),
});

const role = z.object({
  name: text.describe('From what its ranks do'),
  ranks,
  work_ns: ns.describe("The mean of its ranks' own work, over the steps"),
  busy: z.number().describe("Their useful share of the steps' time: own work, or on GPUs the time in kernels"),
});

const finding = z.object({
  // Any text passes, since a later release may have more kinds.
  kind: text as z.ZodType as z.ZodType<FindingKind>,
  ranks: ranks.describe('Those at fault'),
  cost_ns: measuredNs.describe('How much shorter the job would be without the cause'),
  saving_ns: measuredNs.optional().describe('The same for the action that the text advises'),
  text: text.describe('The evidence, and what to try'),
  functions: z.array(text).optional().describe('Those that the text names, the cause first'),
  hosts: z.array(text).optional().describe('Those of `ranks`, or of a slow link'),
  gpus: z.array(count).optional().describe('As in ranks[], of the first of `ranks`'),
  window: z.object({ start_ns: ns, end_ns: ns }).optional().describe('The whole stretch, if it is local in time'),
  evidence: z.record(text, z.union([z.number(), text, z.null()])).optional(),
});

const efficiency = z.object({ parallel: z.number(), load_balance: z.number(), communication: z.number() });

const time = z.object({
  elapsed_ns: ns.describe("The job's, or that of the part that --analyse named"),
  useful_ns: ns.describe('On a rank with a GPU, in kernels that compute; else in its own code, and running'),
  losses: z.object({
    waiting_ns: ns.describe('For other ranks'),
    latency_ns: ns.describe('Small messages and collectives'),
    transfer_ns: ns.describe('Large ones'),
    unmeasured_ns: ns.describe('Communication in which waiting cannot be told from transfer'),
    io_ns: ns,
    cpu_starved_ns: ns,
    blocked_ns: ns.describe('Asleep, or waiting for something other than ranks and files'),
    garbage_collection_ns: ns,
    copies_ns: ns.describe('To and from a GPU, with no kernel beside them'),
    gpu_idle_ns: ns,
    start_up_ns: ns.describe(
      'MPI_Init, MPI_Finalize, ranks that start late or end early, and GPUs idle outside the steps',
    ),
    unrecorded_ns: ns,
  }),
});

const batch = z.object({
  elapsed_ns: ns.describe("From the first step's start to the last end"),
  between_ns: ns.describe('The part of that in which no profiled step ran'),
  steps: z.array(
    z.object({
      run: text.describe('What --run takes'),
      program: text.nullable(),
      ranks: count,
      nodes: count,
      start_ns: ns,
      wall_ns: ns,
      verdict: text.nullable().describe('Null beyond the 20 longest'),
      all_clear: z.boolean(),
      kind: finding.shape.kind.nullable().describe('Of the finding that is its verdict'),
      cost_ns: measuredNs,
    }),
  ),
});

export const summarySchema = z.object({
  schema: z.literal(1),
  verdict: text,
  all_clear: z
    .boolean()
    .describe('There is no finding, no large loss, and no large part of the job that was not judged'),
  job,
  time: time.describe("The mean rank's useful work and losses, which add up to the elapsed time"),
  ranks: z.array(rankRow),
  missing_ranks: ranks,
  analysed: z.object({ start_ns: ns, end_ns: ns }).nullable().default(null).describe('The part that --analyse named'),
  detail: detail.nullable().default(null).describe('Null if the traces have every event'),
  steps: steps.nullable().default(null).describe('Null if nothing repeats'),
  roles: z.array(role).default([]).describe('A rank is compared only with those of its role'),
  nodes: z.array(node),
  calls: z.array(call).describe('Longest first'),
  sites: z.array(site).describe("The longest call sites, in the app's own code"),
  functions: z
    .array(functionRow)
    .default([])
    .describe('From stack samples: the longest by self and by total time, most self time first'),
  collectives: z.array(collective).describe('Most waiting first'),
  worst_collectives: z.array(instance),
  messages: z.object({
    matched: count,
    unmatched: count,
    bytes: count.describe('Of the matched, once each'),
    uncertain: count.describe('Matched, though threads or a gap leave the order in doubt'),
    backwards: count.describe('Received before they were sent, on the aligned clock'),
  }),
  unlinked_kernels: count.describe(
    'Communication kernels that have no recorded call, and were not matched by their ends',
  ),
  replay_error: z
    .number()
    .nullable()
    .describe("The unchanged replay's elapsed time over the real one, minus 1; null if the job could not be replayed"),
  waiting: z
    .object({
      late_sender_ns: ns,
      late_receiver_ns: ns,
      collective_ns: ns,
      one_sided_ns: ns.default(0).describe('For a lock, an epoch or a target'),
      unended_ns: ns.default(0).describe('In calls that had not returned when the trace ends'),
      unblamed_ns: ns.describe("Shorter than the clocks' error, with ranks missing, or unended"),
    })
    .nullable(),
  efficiency: efficiency
    .extend({
      orchestration: z
        .number()
        .nullable()
        .default(null)
        .describe("The busiest GPU's share of time in kernels, communication and copies; null without GPUs"),
      running: z
        .number()
        .default(1)
        .describe('What is left of the time outside communication without I/O, sleep, collections and lack of cores'),
      ranges: z.array(efficiency.extend({ name: text })),
    })
    .nullable(),
  critical_path: z
    .object({
      length_ns: ns,
      activities: z.array(z.object({ kind: z.enum(['kernel', 'range', 'call', 'host']), name: text, time_ns: ns })),
      functions: z
        .array(z.object({ ...source, time_ns: ns }))
        .describe("The `host` time, by the app's innermost function"),
    })
    .nullable()
    .describe('`host` is the time before the call that it names. Ranges overlap the other kinds'),
  counters: z.array(
    z.object({
      name: text,
      kernel: text,
      dispatches: count,
      total: z.number().nullable().describe('Null for a ratio'),
      mean: z.number(),
      min: z.number(),
      max: z.number(),
      ranks: count,
      min_rank_mean: z.number(),
      max_rank_mean: z.number(),
    }),
  ),
  instructions: z.array(z.object({ kernel: text, instruction: text, source: text, samples: count })),
  pc_sampling: z.record(text, z.union([text, z.number()])).nullable(),
  att_files: z.array(z.object({ rank, files: z.array(text) })),
  states: z
    .array(z.object({ ranks, state: text, for_ns: measuredNs, awaits: ranks }))
    .describe('Where the ranks are, like ones together, unless all ended normally'),
  findings: z.array(finding).describe('Costliest first'),
  notes: z.array(text).describe('What was not measured, or is in doubt'),
  skipped_files: z.array(z.object({ file: text, reason: text })),
  other_runs: z.array(run),
  batch: batch
    .nullable()
    .default(null)
    .describe('From `report`: the steps of a job that has several, of which this is the longest'),
});

export type Summary = z.infer<typeof summarySchema>;
export type Finding = z.infer<typeof finding>;
export type Spread = z.infer<typeof spread>;
