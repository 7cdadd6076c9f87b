// summary.json, stated once: its types and its JSON Schema both come from here. Import it with `import type` unless
// you validate, which keeps zod out of a command's start-up.
import { z } from 'zod';
import type { FindingKind } from '../../tables/findings.ts';

const count = z.number();
const ns = z.number().describe('Nanoseconds');
const measuredNs = z.number().nullable().describe('Nanoseconds; null if not measured');
const gauged = (about: string) => z.number().nullable().default(null).describe(`${about}; null if not measured`);
const rank = z.number().int();
const ranks = z.array(rank);
const text = z.string();
const numbers = z.array(z.record(text, z.number()));

const spread = z
  .object({ ranks: count, min_ns: ns, mean_ns: ns, max_ns: ns, max_rank: rank })
  .describe("Each rank's total, over the ranks that have any");

const bandwidth = {
  algbw_gbps: z.number().nullable().describe('Bytes over transfer time, in 10^9 bytes a second'),
  busbw_gbps: z.number().nullable().describe('As nccl-tests defines it'),
};

const run = z.object({
  name: text.describe('What --run takes'),
  job: text.nullable(),
  command: z.array(text).describe('Only the name of its program'),
  ranks: count,
  started: text.nullable(),
});

const job = z.object({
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

/** Null too in the summary of an older release. */
const part = (about: string) => measuredNs.default(null).describe(about);

const rankLosses = {
  latency_ns: part('The part of exposed_comm_ns in which small messages and collectives were under way'),
  mpi_io_ns: part('The part of exposed_comm_ns in which MPI-IO read or wrote'),
  io_ns: part('Reading, writing and syncing files, outside MPI'),
  cpu_starved_ns: part('Its own work stood ready without a core'),
  blocked_ns: part('Outside communication and I/O, none of its threads ran or stood ready; a lower bound'),
  garbage_collection_ns: part("In Python's garbage collector"),
  other_gpus_idle_ns: part('With several GPUs: the part of its time in kernels in which its mean GPU ran none'),
  unrecorded_ns: part('Recording was paused, or its kernels were not recorded'),
};

const judged = z
  .object({
    wall_ns: ns,
    work_ns: ns.describe('Its own work: the time outside exposed communication'),
    compute_ns: ns,
    overlapped_comm_ns: measuredNs,
    exposed_comm_ns: ns,
    copy_ns: measuredNs,
    idle_ns: measuredNs,
    wait_ns: measuredNs,
    unmeasured_ns: measuredNs.default(null),
    ...rankLosses,
  })
  .describe('The fields of the same names, over the steps alone');

const rankRow = z.object({
  rank,
  host: text,
  pid: count,
  cpus: text.nullable(),
  gpus: z.array(count).describe('`id` of each agent that it ran kernels on'),
  complete: z.boolean().describe('It ended normally and its trace is whole'),
  wall_ns: ns,
  mpi_ns: measuredNs,
  setup_ns: measuredNs.describe('The part of mpi_ns, and of exposed_comm_ns, in MPI_Init and MPI_Finalize'),
  kernel_ns: measuredNs.describe('Sum over all kernels'),
  compute_ns: measuredNs.describe('Computing with no communication beside it; without a GPU, all time outside it'),
  overlapped_comm_ns: measuredNs,
  exposed_comm_ns: measuredNs.describe('In MPI or an RCCL kernel while no other kernel ran'),
  copy_ns: measuredNs.describe('Copies with nothing beside them'),
  idle_ns: measuredNs.describe('The rest: these five add up to wall_ns'),
  polling_ns: measuredNs,
  wait_ns: measuredNs.describe('Waiting for other ranks'),
  unmeasured_ns: measuredNs.default(null).describe('In communication, where waiting cannot be told from transfer'),
  ...rankLosses,
  idle_outside_steps_ns: part('The part of idle_ns in start-up and the end'),
  caused_wait_ns: measuredNs.describe("Others' waiting whose root cause is this rank"),
  critical_path_ns: measuredNs,
  paused_ns: ns.describe(
    'Not recorded, on request. It counts as compute or idle time here, and in no efficiency or finding',
  ),
  detail_until_ns: measuredNs.describe('From here on, some events are only in the totals'),
  cpu_ns: gauged("CPU time of its threads, without the recorder's"),
  system_ns: gauged('The part of that in the kernel'),
  run_queue_ns: gauged('Ready without a core, summed over its threads'),
  peak_memory_bytes: gauged('The most resident memory'),
  read_bytes: gauged('From storage'),
  written_bytes: gauged('To storage'),
  in_steps: judged.nullable().default(null).describe('Null if the job has no steps and is judged as a whole'),
});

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

const node = z.object({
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

const call = z.object({
  domain: text,
  name: text,
  count,
  total_ns: ns,
  min_ns: ns,
  max_ns: ns,
  stddev_ns: ns,
  bytes: count,
  spread,
});

const siteFrame = z.object({
  address: text.describe('MODULE+0xOFFSET, or for Python FILE:LINE'),
  function: text.nullable(),
  file: text.nullable(),
  line: count.nullable(),
});

const site = z.object({
  domain: text,
  name: text,
  ...siteFrame.shape,
  path: z.array(siteFrame).default([]).describe('From this site to the call, by the way on which a rank spent longest'),
  count,
  total_ns: ns,
  wait_ns: measuredNs,
  spread,
});

const source = {
  name: text.describe('As in the source; without a symbol, MODULE+0xOFFSET'),
  file: text.nullable(),
  line: count.nullable().describe('Where most of that time is'),
};

const functionRow = z.object({
  ...source,
  language: z.enum(['c', 'c++', 'fortran', 'python']).nullable(),
  module: text.nullable().describe("The binary, or Python's source"),
  own: z.boolean().describe("It is the app's, and no known library's"),
  called_from: text.nullable().describe("The app's function that it spends most time under"),
  self_ns: ns.describe('In its own code, or blocked there. Summed over threads and ranks, as are the next'),
  total_ns: ns.describe('With all that it calls'),
  blocked_ns: ns.describe('The part of self_ns that it did not run'),
  in_calls_ns: ns.describe('The part of total_ns in MPI and RCCL calls, which is the self time of no function'),
  spread,
  self_spread: spread.nullable(),
});

const collective = z.object({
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

const instance = z.object({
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
