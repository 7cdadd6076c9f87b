// Options on what is recorded.
import { type OptionGroup, takes } from '../option-kinds.ts';

export const domains: OptionGroup = {
  title: 'What is recorded',
  options: [
    { flag: 'mpi-trace', variable: 'ROCPROF_HPC_MPI_TRACE', fallback: '1', ours: true, help: 'MPI calls.' },
    {
      flag: 'rccl-trace',
      variable: 'ROCPROF_RCCL_API_TRACE',
      fallback: '1',
      help: 'RCCL and NCCL calls, with their arguments.',
    },
    { flag: 'marker-trace', variable: 'ROCPROF_MARKER_API_TRACE', fallback: '1', help: 'ROCTx ranges and marks.' },
    { flag: 'kernel-trace', variable: 'ROCPROF_KERNEL_TRACE', fallback: '1', help: 'Kernel dispatches.' },
    { flag: 'memory-copy-trace', variable: 'ROCPROF_MEMORY_COPY_TRACE', fallback: '1', help: 'Memory copies.' },
    {
      flag: 'memory-allocation-trace',
      variable: 'ROCPROF_MEMORY_ALLOCATION_TRACE',
      help: 'GPU memory allocations and frees.',
    },
    { flag: 'scratch-memory-trace', variable: 'ROCPROF_SCRATCH_MEMORY_TRACE', help: 'Scratch memory.' },
    {
      flag: 'hip-runtime-trace',
      variable: 'ROCPROF_HIP_RUNTIME_API_TRACE',
      help: 'Every hip* call. Without it, those that block on the GPU; with =no, none.',
    },
    {
      flag: 'hip-compiler-trace',
      variable: 'ROCPROF_HIP_COMPILER_API_TRACE',
      help: 'The __hip* calls that the compiler emits.',
    },
    { flag: 'hsa-core-trace', variable: 'ROCPROF_HSA_CORE_API_TRACE', help: 'hsa_* calls.' },
    { flag: 'hsa-amd-trace', variable: 'ROCPROF_HSA_AMD_EXT_API_TRACE', help: 'hsa_amd_* calls.' },
    { flag: 'hsa-image-trace', variable: 'ROCPROF_HSA_IMAGE_EXT_API_TRACE', help: 'hsa_ext_image_* calls.' },
    { flag: 'hsa-finalizer-trace', variable: 'ROCPROF_HSA_FINALIZER_EXT_API_TRACE', help: 'hsa_ext_program_* calls.' },
    { flag: 'rocdecode-trace', variable: 'ROCPROF_ROCDECODE_API_TRACE', help: 'rocDecode calls.' },
    { flag: 'rocjpeg-trace', variable: 'ROCPROF_ROCJPEG_API_TRACE', help: 'rocJPEG calls.' },
    { flag: 'hip-trace', implies: ['hip-runtime-trace', 'hip-compiler-trace'], help: 'Both HIP APIs.' },
    {
      flag: 'hsa-trace',
      implies: ['hsa-core-trace', 'hsa-amd-trace', 'hsa-image-trace', 'hsa-finalizer-trace'],
      help: 'All four HSA APIs.',
    },
    {
      flag: 'runtime-trace',
      short: 'r',
      implies: [
        'hip-runtime-trace',
        'rccl-trace',
        'marker-trace',
        'kernel-trace',
        'memory-copy-trace',
        'memory-allocation-trace',
        'scratch-memory-trace',
        'rocdecode-trace',
        'rocjpeg-trace',
      ],
      help: 'The HIP runtime, RCCL, markers, kernels, copies, allocations, scratch memory, rocDecode and rocJPEG.',
    },
    {
      flag: 'sys-trace',
      short: 's',
      implies: ['runtime-trace', 'hip-compiler-trace', 'hsa-trace'],
      help: 'As --runtime-trace, with the HIP compiler API and HSA.',
    },
    {
      flag: 'kokkos-trace',
      variable: 'ROCPROF_HPC_KOKKOS_TRACE',
      implies: ['marker-trace', 'kernel-rename'],
      help: "Name kernels after their Kokkos regions, through ROCm's Kokkos tool.",
    },
    {
      flag: 'collection-period',
      short: 'P',
      variable: 'ROCPROF_COLLECTION_PERIOD',
      value: takes('DELAY:TIME:REPEAT', 'period'),
      separator: ';',
      help: 'Wait DELAY, record for TIME, and do that REPEAT times (0: for ever).',
    },
    {
      flag: 'collection-period-unit',
      value: takes('UNIT', ['hour', 'min', 'sec', 'msec', 'usec', 'nsec']),
      help: 'The unit of --collection-period; sec unless given.',
    },
    {
      flag: 'selected-regions',
      variable: 'ROCPROF_SELECTED_REGIONS',
      help: 'Record only from roctxProfilerResume(0) to roctxProfilerPause(0).',
    },
    {
      flag: 'selected-regions-ref-count',
      variable: 'ROCPROF_SELECTED_REGIONS_REF_COUNT',
      help: 'Count nested resume and pause calls.',
    },
  ],
};

export const counters: OptionGroup = {
  title: 'Hardware counters',
  options: [
    {
      flag: 'pmc',
      variable: 'ROCPROF_COUNTERS',
      value: takes('COUNTER', 'counter'),
      separator: ' ',
      help: 'Count these for each dispatch; NAME:device=N on one GPU. Repeat the flag for further passes.',
    },
    {
      flag: 'spread-counters',
      variable: 'ROCPROF_HPC_SPREAD_COUNTERS',
      ours: true,
      help: 'Deal the passes out over the ranks of one run, in place of a run a pass.',
    },
    {
      flag: 'extra-counters',
      short: 'E',
      variable: 'ROCPROF_EXTRA_COUNTERS_CONTENTS',
      value: takes('FILE'),
      help: "YAML that defines more counters. The variable holds the file's text.",
    },
    { flag: 'list-avail', short: 'L', aliases: ['list-metrics'], help: 'List the counters of this node.' },
    {
      flag: 'kernel-include-regex',
      variable: 'ROCPROF_KERNEL_FILTER_INCLUDE_REGEX',
      value: takes('PATTERN', 'pattern'),
      help: 'Count only kernels whose names match.',
    },
    {
      flag: 'kernel-exclude-regex',
      variable: 'ROCPROF_KERNEL_FILTER_EXCLUDE_REGEX',
      value: takes('PATTERN', 'pattern'),
      help: 'Do not count kernels whose names match.',
    },
    {
      flag: 'kernel-iteration-range',
      variable: 'ROCPROF_KERNEL_FILTER_RANGE',
      value: takes('RANGE', 'iterations'),
      separator: ', ',
      help: 'Count only these launches of each kernel, from 1, as in 1 5-8.',
    },
    {
      flag: 'kernel-names',
      variable: 'ROCPROFILER_KERNEL_FILTER',
      value: takes('WORD'),
      separator: ' ',
      help: 'Count only kernels whose names hold one of these words.',
    },
    {
      variable: 'ROCPROF_COUNTER_COLLECTION',
      help: 'Set with --pmc. The counters alone decide whether anything is counted.',
    },
    {
      variable: 'ROCPROF_COUNTER_GROUPS',
      value: takes('LINES'),
      help: 'Groups that dispatches take in turn, a "pmc: A B" line each: pmc_groups in an input file.',
    },
    {
      variable: 'ROCPROF_COUNTER_GROUPS_INTERVAL',
      value: takes('N', 'count'),
      fallback: '1',
      help: 'The dispatches that a group counts before the next: pmc_group_interval.',
    },
    {
      variable: 'ROCPROF_HPC_DISPATCH_RANGE',
      value: takes('FIRST:END'),
      ours: true,
      help: 'Count only these dispatches: the range: line of an input file.',
    },
    {
      variable: 'ROCPROF_HPC_COUNTER_GPUS',
      value: takes('INDEXES'),
      ours: true,
      help: 'Count only on these GPUs: the gpu: line of an input file.',
    },
  ],
};

export const backend: OptionGroup = {
  title: 'The GPU back end',
  options: [
    {
      flag: 'gpu-backend',
      variable: 'ROCPROF_HPC_GPU_BACKEND',
      value: takes('NAME', ['auto', 'rocprofiler', 'rocprofv3', 'cupti', 'none']),
      fallback: 'auto',
      ours: true,
      help: "What records the GPU. rocprofv3 runs the site's own beside the MPI and RCCL recorder.",
    },
    {
      flag: 'rocm-root',
      variable: 'ROCPROF_HPC_ROCM_ROOT',
      value: takes('DIR'),
      help: "The ROCm to use, in place of ROCM_PATH's, the one on PATH or /opt/rocm.",
    },
    {
      flag: 'sdk-soversion',
      variable: 'ROCPROF_HPC_SDK_SOVERSION',
      value: takes('N', 'count'),
      help: 'Use librocprofiler-sdk.so.N.',
    },
    {
      flag: 'sdk-version',
      variable: 'ROCPROF_HPC_SDK_VERSION',
      value: takes('X.Y.Z'),
      help: 'Use librocprofiler-sdk.so.X.Y.Z.',
    },
    {
      flag: 'max-sdk-memory',
      variable: 'ROCPROF_HPC_MAX_SDK_MEMORY',
      value: takes('SIZE', 'size'),
      fallback: '1G',
      ours: true,
      help: 'What rocprofiler-sdk may keep. Past half of it, the GPU is traced in windows. 0 is no limit.',
    },
  ],
};
