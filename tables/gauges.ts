// What each `Gauge` of tables/records.ts is. `query`, the timeline and the table in docs/exports.md derive from this.
import { Gauge } from './records.ts';

export interface GaugeRow {
  /** In `query`. */
  name: string;
  /** A running total. Any other is a level. */
  isTotal: boolean;
  about: string;
  /** Its counter in the timeline: a total's growth in a second, or the level, times `factor`. */
  track?: { name: string; factor: number };
}

const row =
  (isTotal: boolean) =>
  (name: string, about: string, track?: string, factor = 1) => ({
    ...{ name, isTotal, about },
    track: track ? { name: track, factor } : undefined,
  });
const [total, level] = [row(true), row(false)];

const rows: Record<keyof typeof Gauge, GaugeRow> = {
  cpuNs: total('cpu_ns', "CPU time of the app's threads", 'CPU (cores)', 1e-9),
  runQueueNs: total('run_queue_ns', 'Time that they stood ready without a core', 'Waiting for a core (threads)', 1e-9),
  voluntarySwitches: total('voluntary_switches', 'How often they went to sleep'),
  involuntarySwitches: total('involuntary_switches', 'How often they lost their core'),
  majorFaults: total('major_faults', 'Page faults that had to read from a disk'),
  residentBytes: level('resident_bytes', 'Resident memory', 'Memory (MB)', 1e-6),
  readBytes: total('read_bytes', 'Read from storage', 'Read (MB/s)', 1e-6),
  writtenBytes: total('written_bytes', 'Written to storage', 'Written (MB/s)', 1e-6),
  ioWaitNs: total('io_wait_ns', 'Time spent waiting for disks, where the kernel counts it'),
  gpuClockMhz: level('gpu_clock_mhz', "A GPU's clock", 'clock (MHz)'),
  gpuPowerMilliwatts: level('gpu_milliwatts', 'Its power', 'power (W)', 1e-3),
  gpuMillidegrees: level('gpu_millidegrees', 'Its temperature, in Celsius', 'temperature (°C)', 1e-3),
  systemNs: total('system_ns', 'The part of the CPU time that was spent in the kernel'),
  readCalls: total('read_calls', 'Calls of `read` and its like, on files, pipes and sockets'),
  writeCalls: total('write_calls', 'The same for `write`'),
  readCallBytes: total('read_call_bytes', 'What those reads gave, also from caches'),
  writeCallBytes: total('write_call_bytes', 'What those writes took'),
  mainCpuNs: total('main_cpu_ns', "The main thread's CPU time"),
  mainRunQueueNs: total('main_run_queue_ns', 'Its time ready without a core'),
  busyThreads: level(
    'busy_threads',
    'Threads that ran or stood ready for a quarter of the time since the last reading',
  ),
  peakResidentBytes: level('peak_resident_bytes', 'The most resident memory so far'),
  privateBytes: level('private_bytes', 'Memory that is neither shared nor from a file, resident or swapped out'),
  limitUsedBytes: level(
    'limit_used_bytes',
    'Use of the memory limit by all that share it, without cached files',
    'Use of the memory limit (MB)',
    1e-6,
  ),
  oomKills: total('oom_kills', 'Processes that the kernel killed for lack of memory, under that limit or on the node'),
  nicSentBytes: total('nic_sent_bytes', 'Sent by a NIC, for the whole node', 'sent (MB/s)', 1e-6),
  nicReceivedBytes: total('nic_received_bytes', 'Received by it', 'received (MB/s)', 1e-6),
  nicErrors: total('nic_errors', 'Its damaged or discarded packets, and faults of its link', 'errors (1/s)'),
  nicWaitTicks: total(
    'nic_wait_ticks',
    "Time in which the network held back its sending: InfiniBand's ticks, or Slingshot's nanoseconds",
    'held back (ticks/s)',
  ),
};

/** By `Gauge`. A later release's trace may hold more. */
export const gaugeTable: readonly (GaugeRow | undefined)[] = (Object.keys(Gauge) as (keyof typeof Gauge)[]).map(
  (gauge) => rows[gauge],
);
