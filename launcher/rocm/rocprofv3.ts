// Runs the site's rocprofv3 in this rank, beside our own recorder. It becomes the app by exec, so both tools write
// under one pid, by which the merge joins them.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { maskCommand } from '../../aggregator/commands/secrets.ts';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { findOption, options } from '../../tables/options.ts';
import { findProgram } from '../programs.ts';
import type { GpuLaunch } from './index.ts';
import { isOlder, type Rocm, type Variables } from './installation.ts';
import { placeOfRank } from './probe.ts';
import { gpuDomains, isSet, nameOf, onlyRocprofv3 } from './request.ts';

/** Given to it as flags, besides the domains and what only it can do. */
const alsoPassed = [
  'ROCPROF_KERNEL_FILTER_INCLUDE_REGEX',
  'ROCPROF_KERNEL_FILTER_EXCLUDE_REGEX',
  'ROCPROF_KERNEL_FILTER_RANGE',
  'ROCPROF_KERNEL_RENAME',
  'ROCPROF_TRUNCATE_KERNELS',
  'ROCPROF_COLLECTION_PERIOD',
  'ROCPROF_SELECTED_REGIONS',
  'ROCPROF_SELECTED_REGIONS_REF_COUNT',
  'ROCPROF_HPC_SDK_SOVERSION',
  'ROCPROF_HPC_SDK_VERSION',
];

/** It has no flag for these, or one that wants a file, and reads them as they stand. */
const shared = /^ROCPROF_(COUNTER_GROUPS_|EXTRA_COUNTERS_CONTENTS|DEMANGLE_KERNELS|LOG_LEVEL|SIGNAL_HANDLERS)/;

/** `reason` is the option that asked for this route, if one did. */
export async function throughRocprofv3(
  rocm: Rocm,
  variables: Variables,
  command: string[],
  reason: string | null,
  tell: (notice: string) => void,
): Promise<GpuLaunch> {
  const beside = join(rocm.root, 'bin/rocprofv3');
  const program = existsSync(beside) ? beside : findProgram('rocprofv3', variables);
  if (!program) {
    if (reason) throw new UsageError(`${reason} needs rocprofv3, which is neither in ${rocm.root}/bin nor on PATH`);
    tell(
      `rocprofiler-sdk ${rocm.sdk?.version} is not one that this release knows, and there is no rocprofv3; AMD GPUs are not recorded`,
    );
    return { variables: {}, prefix: [] };
  }
  const { rank, chosen, folder } = await placeOfRank(command, variables);
  const known = await flagsOf(program, variables);
  const counters = counterRequest(rocm, variables, rank, known);
  const flags = [...flagsFor(variables), ...counters.flags, ...kernelChoice(variables, known)];
  const lacking = flags.map(([flag]) => flag.split('=')[0]).find((flag) => !known.has(flag));
  if (lacking) throw new UsageError(`${lacking}: this ROCm's rocprofv3 (${program}) has no such option`);
  // Its RCCL records tie each RCCL kernel to our own record of the call, and the merge then drops them.
  const links = ['ROCPROF_KERNEL_TRACE', 'ROCPROF_RCCL_API_TRACE'].every((variable) => isSet(variables, variable));
  if (links && known.has('--rccl-trace')) flags.push(['--rccl-trace']);
  // It follows pauses and ranges only while it traces markers. The merge drops those too.
  const followed = ['ROCPROF_MARKER_API_TRACE', 'ROCPROF_SELECTED_REGIONS', 'ROCPROF_KERNEL_RENAME'];
  if (followed.some((variable) => isSet(variables, variable))) flags.push(['--marker-trace']);
  if (!chosen) return { variables: {}, prefix: [] };

  // Both tools go by the same variables. Ours move out of its way, and it is told what to do by flags.
  const moved = options.flatMap(({ variable }) => (variable && /^ROCPROF_(?!HPC_)/.test(variable) ? variable : []));
  const hidden = moved.filter((name) => name in variables && !shared.test(name));
  // That of ROCm 6.2 has no %hostname%, makes no folder for -o, and names no host in its files.
  const output = join(folder, 'rocprofv3', hostname());
  return {
    variables: Object.fromEntries(moved.map((name) => [`ROCPROF_HPC_OWN_${name}`, variables[name] ?? ''])),
    prefix: [
      ...(maskCommand(command).join() === command.join() ? [] : makingPrivate(dirname(output))),
      'env',
      ...hidden.flatMap((name) => ['-u', name]),
      ...counters.settings,
      // Its spill files are named by process ids alone, which repeat from node to node.
      `ROCPROF_TMPDIR=${variables.ROCPROF_TMPDIR ? join(variables.ROCPROF_TMPDIR, hostname()) : output}`,
      program,
      ...flags.flat(),
      ...['-d', output, '-o', '%pid%', '--output-format', 'json'],
      '--',
    ],
  };
}

/** rocprofv3 writes the command line as it is, so where that holds a secret, only the user may enter its folder. */
function makingPrivate(folder: string): string[] {
  return ['bash', '-c', '{ mkdir -p -m 700 -- "$0" && chmod go= -- "$0"; } 2>/dev/null; exec "$@"', folder];
}

/** Each flag with its values. */
function flagsFor(variables: Variables): string[][] {
  for (const variable of ['ROCPROF_HPC_DISPATCH_RANGE', 'ROCPROF_HPC_COUNTER_GPUS']) {
    if (variables[variable])
      throw new UsageError('rocprofv3 has no range: or gpu: line; use --kernel-iteration-range or COUNTER:device=N');
  }
  const passed = new Set([...gpuDomains, ...alsoPassed, ...onlyRocprofv3(variables)]);
  const flags = [...passed].flatMap((variable) => {
    const { flag, value, separator } = findOption(variable) ?? {};
    if (!flag || !isSet(variables, variable)) return [];
    const text = variables[variable] ?? '';
    if (flag === 'ompt-trace')
      return [['--ompt-trace', ...(variables.ROCPROF_OMPT_TRACE_OPERATIONS?.split(',') ?? [])]];
    if (!value) return [[`--${flag}`]];
    return [separator ? [`--${flag}`, ...text.split(separator).filter(Boolean)] : [`--${flag}=${text}`]];
  });
  if (variables.ROCPROF_COLLECTION_PERIOD) flags.push(['--collection-period-unit=nsec']);
  return flags;
}

/** Where there is no flag, its tool is given the variables that the flag would set, as `NAME=value`. */
function counterRequest(
  { sdk }: Rocm,
  variables: Variables,
  rank: number,
  known: Set<string>,
): { flags: string[][]; settings: string[] } {
  const bySetting = (setting: string) => ({ flags: [], settings: ['ROCPROF_COUNTER_COLLECTION=1', setting] });
  const groups = (variables.ROCPROF_COUNTER_GROUPS ?? '').split('\n').filter((line) => line.trim());
  if (groups.length > 0 && !isSet(variables, 'ROCPROF_HPC_SPREAD_COUNTERS')) {
    if (sdk && isOlder(sdk, '1')) {
      throw new UsageError('pmc_groups needs the rocprofv3 of ROCm 7.0 or later; add --spread-counters');
    }
    return bySetting(`ROCPROF_COUNTER_GROUPS=${variables.ROCPROF_COUNTER_GROUPS}`);
  }
  const group = groups.length > 0 ? groups[rank % groups.length] : (variables.ROCPROF_COUNTERS ?? '');
  const names = group.replace('pmc:', '').match(/[^\s,]+/g);
  if (!names) return { flags: [], settings: [] };
  if (known.has('--pmc')) return { flags: [['--pmc', ...names]], settings: [] };
  // That of ROCm 6.2 takes an input file, but then runs the app as a child and loses its exit status.
  return bySetting(`ROCPROF_COUNTERS=pmc: ${names.join(' ')}`);
}

/** The kernels to count by name. The rocprofv3 of ROCm 6.2 takes whole function names, and later ones a pattern. */
function kernelChoice(variables: Variables, known: Set<string>): string[][] {
  const words = variables.ROCPROFILER_KERNEL_FILTER?.match(/\S+/g);
  if (!words) return [];
  if (variables.ROCPROF_KERNEL_FILTER_INCLUDE_REGEX) {
    throw new UsageError(`rocprofv3 takes ${nameOf('ROCPROFILER_KERNEL_FILTER')} or --kernel-include-regex; give one`);
  }
  if (!known.has('--kernel-include-regex')) return [['--kernel-names', ...words]];
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return [[`--kernel-include-regex=${literals.join('|')}`]];
}

async function flagsOf(program: string, env: Variables): Promise<Set<string>> {
  const { stdout: help } = await promisify(execFile)(program, ['--help'], { env }).catch(({ stderr, message }) => {
    throw new UsageError(`${program} does not run: ${(stderr || message).trim().split('\n').at(-1)}`);
  });
  return new Set([...(help.match(/--[\w-]+/g) ?? []), '--benchmark-mode']); // which its help leaves out
}
