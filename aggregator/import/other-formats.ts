// The profiles of other tools that are not read: how each is told, and the way to one that is.
import { OtherFormat } from './capture.ts';

interface Format {
  is: string;
  remedy: string;
  ending?: RegExp;
  /** Any of these sets of CSV columns, as `CsvTable` spells them. */
  columns?: string[][];
  /** Any of these sets of SQLite tables, or of keys at the top of a JSON file or in an event's `args`. */
  tables?: string[][];
  keys?: string[][];
}

const record = 'Run the job again with rocprof-hpc before the program, as in "srun rocprof-hpc ./app"';
const onAmd = `${record}, or under "rocprofv3 --kernel-trace --rccl-trace"`;
const inPytorch = `${record}, or save a trace of torch.profiler with export_chrome_trace`;

const formats: readonly Format[] = [
  {
    is: 'the output of rocprof v1',
    remedy: onAmd,
    columns: [
      ['kernelname', 'gpu_id'],
      ['kernelname', 'beginns'],
      ['direction', 'beginns'],
    ],
    tables: [['A'], ['KERN'], ['HIP', 'OPS']],
    keys: [['BeginNs', 'EndNs']],
  },
  {
    is: 'the output of rocprofv2 without times',
    remedy: onAmd,
    columns: [['dispatch_id', 'gpu_id', 'kernel_name']],
  },
  { is: 'a database of rocmProfileData', remedy: onAmd, ending: /\.rpd$/, tables: [['rocpd_api', 'rocpd_op']] },
  {
    is: 'a Perfetto trace',
    remedy: `If rocprofv3 wrote it, use its --output-format rocpd, json or csv. If not, r${record.slice(1)}`,
    ending: /\.(pftrace|perfetto[-_]trace)$|perfetto-trace[^/]*\.proto$/,
  },
  {
    is: 'the output of Nsight Systems',
    remedy: inPytorch,
    ending: /\.(nsys-rep|qdrep|qdstrm)$/,
    columns: [
      ['start_(ns)', 'duration_(ns)', 'name'],
      ['total_time_(ns)', 'name'],
    ],
    tables: [['StringIds']],
  },
  { is: 'a report of Nsight Compute', remedy: inPytorch, ending: /\.(ncu-rep|nsight-cuprof-report)$/ },
  { is: 'the output of nvprof', remedy: inPytorch, ending: /\.(nvvp|nvprof)$/, tables: [['StringTable']] },
  {
    is: "a profile of JAX's or TensorFlow's",
    remedy: record,
    ending: /\.xplane\.pb$/,
    keys: [['hlo_op'], ['hlo_module']],
  },
  { is: 'an execution trace of PyTorch', remedy: inPytorch, keys: [['schema', 'nodes']] },
  { is: 'an OTF2 trace', remedy: record, ending: /\.otf2$/ },
  { is: 'a profile of Score-P', remedy: record, ending: /\.cubex$/ },
  { is: 'a profile of TAU', remedy: record, ending: /(^|\/)profile\.\d+\.\d+\.\d+$|\.ppk$/ },
  { is: 'a measurement of HPCToolkit', remedy: record, ending: /\.(hpcrun|hpctrace)$/ },
  { is: 'a Paraver trace', remedy: record, ending: /\.prv$/ },
  { is: 'a profile of Caliper', remedy: record, ending: /\.cali$/ },
  {
    is: 'an SQLite database',
    remedy: `If it is rocprofv3's, end its name in .db. If not, r${record.slice(1)}`,
    ending: /\.sqlite3?$/,
  },
  {
    is: 'a packed file',
    remedy: 'If it holds traces, unpack it: only .gz files and plain .tar archives are opened',
    ending: /\.(zip|7z|tgz|tar\.\w+|(json|csv|db)\.(zst|xz|bz2|lz4))$/,
  },
];

const refusal = (format?: Format): OtherFormat | undefined =>
  format && new OtherFormat(`it is ${format.is}, which is not read. ${format.remedy}`);

const withAll = (field: 'columns' | 'tables' | 'keys') => (names: string[]) =>
  refusal(formats.find((format) => format[field]?.some((set) => set.every((name) => names.includes(name)))));

export const otherEnding = (path: string) => refusal(formats.find(({ ending }) => ending?.test(path.toLowerCase())));
export const otherColumns = withAll('columns');
export const otherTables = withAll('tables');
export const otherKeys = withAll('keys');

export const otherChromeTrace = (): OtherFormat =>
  refusal({
    is: "a trace in Chrome's format without the events of PyTorch's profiler",
    remedy: inPytorch,
  }) as OtherFormat;
