// Options on which ranks are traced, where the traces go, and how the job is started.
import { type OptionGroup, takes } from '../option-kinds.ts';

export const traces: OptionGroup = {
  title: 'Traces',
  options: [
    {
      flag: 'output-directory',
      short: 'd',
      variable: 'ROCPROF_OUTPUT_PATH',
      value: takes('DIR', 'path'),
      fallback: 'rocprof-hpc-%job%',
      help: 'The folder for the traces. It may hold path keys.',
    },
    {
      flag: 'output-file',
      short: 'o',
      variable: 'ROCPROF_OUTPUT_FILE_NAME',
      value: takes('NAME', 'path'),
      fallback: '%hostname%/rank-%rank%',
      help: "The start of each trace's name. It may hold folders and path keys.",
    },
    {
      flag: 'input',
      short: 'i',
      value: takes('FILE'),
      help: 'Read options and counter passes from a .txt, .yaml or .json file.',
    },
    {
      flag: 'ranks',
      variable: 'ROCPROF_HPC_RANKS',
      value: takes('LIST', 'ranks'),
      ours: true,
      help: 'Trace only these ranks, as in 0-3,64.',
    },
    {
      flag: 'profile-mpi-ranks',
      variable: 'ROCPROF_MPI_RANKS',
      value: takes('LIST', 'ranks'),
      help: 'The same as --ranks.',
    },
    {
      flag: 'stage-dir',
      variable: 'ROCPROF_HPC_STAGE_DIR',
      value: takes('DIR', 'path'),
      ours: true,
      help: 'Write to this node-local folder, and deliver one bundle a node to the output folder.',
    },
    {
      flag: 'max-trace-size',
      variable: 'ROCPROF_HPC_MAX_TRACE_SIZE',
      value: takes('SIZE', 'size'),
      fallback: '1G',
      ours: true,
      help: 'Past this size a rank keeps exact totals and only its latest events. 0 is no limit.',
    },
    {
      flag: 'stack-rate',
      variable: 'ROCPROF_HPC_STACK_RATE',
      value: takes('HZ', 'count'),
      fallback: '97',
      ours: true,
      help: "How often a second each thread's call stack is sampled, up to 1000. 0 takes no samples.",
    },
    {
      flag: 'summary-only',
      variable: 'ROCPROF_HPC_SUMMARY_ONLY',
      ours: true,
      help: 'Write totals alone, at a size that does not grow with the run.',
    },
    {
      variable: 'ROCPROF_DATE_FORMAT',
      value: takes('FORMAT'),
      fallback: '%F',
      help: 'The strftime format of %launch_date%.',
    },
    {
      variable: 'ROCPROF_TIME_FORMAT',
      value: takes('FORMAT'),
      fallback: '%F_%H.%M',
      help: 'The strftime format of %launch_time%.',
    },
  ],
};

export const launch: OptionGroup = {
  title: 'Starting the job',
  options: [
    {
      flag: 'preload',
      variable: 'ROCPROF_PRELOAD',
      value: takes('LIBRARY'),
      separator: ':',
      help: 'Put these libraries in front of LD_PRELOAD.',
    },
    {
      flag: 'mpi-world-rank-variable',
      variable: 'ROCPROF_MPI_RANK_VAR',
      value: takes('NAME'),
      help: 'The variable that holds the rank, for a launcher that is not known.',
    },
    {
      flag: 'mpi-world-size-variable',
      variable: 'ROCPROF_MPI_SIZE_VAR',
      value: takes('NAME'),
      help: 'The variable that holds the number of ranks. Give both or neither.',
    },
    {
      flag: 'log-level',
      variable: 'ROCPROF_LOG_LEVEL',
      value: takes('LEVEL', ['fatal', 'error', 'warning', 'info', 'trace', 'env', 'config']),
      help: "The log level of ROCm's libraries. env and config print the settings at the start.",
    },
    { flag: 'echo', help: 'Print the variables and the command, and run nothing.' },
    { flag: 'doctor', help: 'The same as the doctor command.' },
    { flag: 'version', short: 'v', help: 'Print the release.' },
    { flag: 'help', short: 'h', help: 'Print this help.' },
    { variable: 'ROCPROF_HPC_DISABLE', ours: true, help: 'Run the app untouched.' },
    {
      variable: 'ROCPROF_HPC_DEFAULTS',
      value: takes('FILE'),
      ours: true,
      help: "The file of site defaults, in place of the install's etc/defaults.conf.",
    },
    {
      variable: 'ROCPROF_HPC_NODE',
      value: takes('PROGRAM'),
      ours: true,
      help: 'The Node.js program to use, in place of the one that built the install.',
    },
    {
      variable: 'ROCPROF_HPC_SYSFS',
      value: takes('DIR'),
      fallback: '/sys',
      ours: true,
      help: 'A folder to read in place of /sys.',
    },
    {
      variable: 'ROCPROF_HPC_WRAPPED',
      value: takes('ID'),
      use: 'internal',
      ours: true,
      help: 'Names a launch that is merged when it ends.',
    },
    {
      variable: 'ROCPROF_HPC_LAUNCH_FOLDER',
      value: takes('DIR'),
      use: 'internal',
      ours: true,
      help: 'Where a relative output folder starts.',
    },
  ],
};
