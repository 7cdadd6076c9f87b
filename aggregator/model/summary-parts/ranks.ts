// What summary.json says of each rank.
import { z } from 'zod';
import { count, gauged, measuredNs, ns, rank, text } from './values.ts';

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

export const rankRow = z.object({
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
