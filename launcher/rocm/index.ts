// Checks the GPU options against the site's ROCm, and chooses what records the GPU. Our own back end needs no variable:
// the preloaded library brings it in (native/rocm/registration.h).
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, tell, UsageError } from '../../aggregator/commands/vocabulary.ts';
import { findOption } from '../../tables/options.ts';
import { type CheckContext, checkCounters, describeAvailable } from './counters.ts';
import { findRocm, isKnown, isOlder, type Rocm, type Sdk, type Variables } from './installation.ts';
import { runsOn } from './linkage.ts';
import { probe } from './probe.ts';
import { gpuOptionsGiven, isSet, nameOf, onlyRocprofv3, wantsCounters } from './request.ts';
import { throughRocprofv3 } from './rocprofv3.ts';

export interface GpuLaunch {
  /** To add to the environment. */
  variables: Record<string, string>;
  /** To put before the app. */
  prefix: string[];
}

export interface GpuContext extends CheckContext {
  /** Another rank gives the notices. */
  quiet?: boolean;
  /** The app and its arguments, which path keys may name. */
  command?: string[];
}

/** `variables` is the app's whole environment, options included. Throws UsageError for what this ROCm cannot do. */
export async function prepareGpus(variables: Variables, context: GpuContext): Promise<GpuLaunch> {
  const untouched = { variables: {}, prefix: [] };
  const mention = (notice: string): void => (context.quiet ? undefined : tell(notice));
  const backend = variables.ROCPROF_HPC_GPU_BACKEND || 'auto';
  if (backend === 'none' || backend === 'cupti') return untouched;

  const rocm = findRocm(variables);
  if (!rocm?.sdk) {
    const given = gpuOptionsGiven(variables);
    const lack = rocm ? `the ROCm in ${rocm.root} has no rocprofiler-sdk` : 'no ROCm was found (set ROCM_PATH)';
    const lost = backend === 'rocprofv3' ? given : given.filter((variable) => needsSite(variables, variable));
    if (lost.length > 0) {
      mention(`${lack}, so ${lost.map(nameOf).join(', ')} cannot apply to AMD GPUs; the rest is recorded`);
    } else if (given.length > 0) {
      mention(`${lack}, so AMD GPUs are recorded only if the app brings an SDK of its own`);
    }
    return untouched;
  }

  const { sdk } = rocm;
  const [special] = onlyRocprofv3(variables);
  // The back end traces with SDK 0.4, whose counting service is another than that of later releases.
  const oldCounters = wantsCounters(variables) && isOlder(sdk, '0.5') ? 'counting on ROCm 6.2' : null;
  const need = special ? nameOf(special) : oldCounters;
  const reason = need ?? (backend === 'rocprofv3' ? '--gpu-backend rocprofv3' : null);
  // rocprofv3 preloads its own ROCm, which an app on another would not survive. The rank then tells what it finds.
  const unasked = (!isKnown(sdk) || oldCounters) && backend === 'auto' && !special;
  if (unasked && !(await runsOn(rocm, context.command ?? [], variables))) return untouched;
  if (backend === 'rocprofiler' && (need || !isKnown(sdk))) {
    const cause = need ?? `rocprofiler-sdk ${sdk.version}`;
    throw new UsageError(`${cause} needs the site's rocprofv3; leave out --gpu-backend rocprofiler`);
  }
  if (context.aroundLauncher && (reason || !isKnown(sdk))) {
    const advice = 'put rocprof-hpc after the launcher, as in srun rocprof-hpc ./app';
    if (reason) throw new UsageError(`${reason} runs the site's rocprofv3 in each rank; ${advice}`);
    mention(`rocprofiler-sdk ${sdk.version} is recorded through rocprofv3, so this run has no GPU data; ${advice}`);
    return untouched;
  }

  const added = { ...leaveOutLacking(sdk, variables, context), ...kokkosTool(rocm, variables) };
  if (wantsCounters(variables)) (await checkCounters(sdk, variables, context)).forEach(mention);
  if (isKnown(sdk) && !reason) return { variables: added, prefix: [] };
  const launch = await throughRocprofv3(rocm, { ...variables, ...added }, context.command ?? [], reason, mention);
  return { ...launch, variables: { ...added, ...launch.variables, ROCPROF_HPC_GPU_BACKEND: 'rocprofv3' } };
}

/** The text of `--list-avail`. */
export async function listAvailable(variables: Variables): Promise<string> {
  const rocm = findRocm(variables);
  if (!rocm?.sdk) throw new InputError('listing counters needs a ROCm with rocprofiler-sdk; set ROCM_PATH');
  const { gpus, failure, badSetting, version } = await probe(rocm.sdk, variables, true);
  if (badSetting) throw new UsageError(`${badSetting.variable}: ${badSetting.problem}`);
  if (failure) throw new InputError(`cannot list the counters: ${failure}`);
  if (!gpus) throw new InputError(`rocprofiler-sdk ${version} is not one that this release knows; try rocprofv3 -L`);
  if (gpus.length === 0) throw new InputError('this node has no AMD GPU; try srun -n 1 rocprof-hpc -L');
  return describeAvailable(gpus);
}

const needsSite = (variables: Variables, variable: string): boolean =>
  variable === 'ROCPROF_HPC_KOKKOS_TRACE' || onlyRocprofv3(variables).includes(variable);

const laterOptions = [
  { variable: 'ROCPROF_MEMORY_ALLOCATION_TRACE', sdk: '0.6', rocm: '6.4' },
  { variable: 'ROCPROF_ROCDECODE_API_TRACE', sdk: '0.6', rocm: '6.4' },
  { variable: 'ROCPROF_ROCJPEG_API_TRACE', sdk: '1', rocm: '7.0' },
  { variable: 'ROCPROF_EXTRA_COUNTERS_CONTENTS', sdk: '0.6', rocm: '6.4' },
];

/** --runtime-trace and --sys-trace mean all that this ROCm has. What it lacks is refused if asked for by name. */
function leaveOutLacking(sdk: Sdk, variables: Variables, { origins }: GpuContext): Record<string, string> {
  const parts = (findOption('runtime-trace')?.implies ?? []).map((flag) => findOption(flag)?.variable ?? '');
  const wholeRuntime = parts.every((variable) => variables[variable]);
  const lacking = laterOptions.filter((later) => isOlder(sdk, later.sdk) && isSet(variables, later.variable));
  const named = lacking.find(({ variable }) => !(wholeRuntime && parts.includes(variable)));
  if (named) {
    const place = origins?.[named.variable];
    const problem = `${nameOf(named.variable)} needs ROCm ${named.rocm} or later, and this has rocprofiler-sdk ${sdk.version}`;
    throw new UsageError(place && !place.startsWith('-') ? `${place}: ${problem}` : problem);
  }
  return Object.fromEntries(lacking.map(({ variable }) => [variable, '0']));
}

function kokkosTool({ root }: Rocm, variables: Variables): Record<string, string> {
  if (!isSet(variables, 'ROCPROF_HPC_KOKKOS_TRACE')) return {};
  const tool = join(root, 'lib/rocprofiler-sdk/librocprofiler-sdk-tool-kokkosp.so');
  if (!existsSync(tool)) throw new UsageError(`--kokkos-trace needs ${tool}, which this ROCm lacks`);
  const others = (variables.KOKKOS_TOOLS_LIBS ?? '').split(';').filter((other) => other && other !== tool);
  return { KOKKOS_TOOLS_LIBS: [...others, tool].join(';') };
}
