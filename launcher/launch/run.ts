// What one run of the app or its launcher gets: its variables and the changes to its command.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import type { Settings, Variables } from '../options/settings.ts';
import { prepareGpus } from '../rocm/index.ts';
import { type Forwarding, forward } from './forwarding.ts';
import { isLauncher, isOneOfSeveralTasks } from './position.ts';

export interface Run extends Forwarding {
  /** Words to put before the command. */
  prefix: string[];
  /** It is a whole job, to be merged when it ends. */
  merges: boolean;
}

export async function prepareRun(
  { variables: chosen, origins }: Settings,
  command: string[],
  environment: NodeJS.ProcessEnv,
  quiet: boolean,
): Promise<Run> {
  const variables: Variables = {
    ...fromFront(environment, chosen),
    ...chosen,
    LD_PRELOAD: preloads(chosen, origins, environment),
  };
  const add = (more: Variables): unknown => Object.assign(variables, more);
  if (![undefined, 'ROCPROF_OUTPUT_PATH'].includes(origins.ROCPROF_OUTPUT_PATH)) {
    // These traces are not where a rocprof-hpc further out will look.
    add({
      ROCPROF_HPC_LAUNCH_FOLDER: environment.PWD ?? process.cwd(),
      ...(chosen.ROCPROF_HPC_WRAPPED && { ROCPROF_HPC_WRAPPED: '' }),
    });
  }

  const aroundLauncher = isLauncher(command);
  const gpus = await prepareGpus({ ...environment, ...variables } as Variables, {
    origins,
    command,
    aroundLauncher,
    quiet,
  });
  add(gpus.variables);
  if (!aroundLauncher) return { variables, edits: new Map(), prefix: gpus.prefix, merges: false };

  const merges = !variables.ROCPROF_HPC_WRAPPED && !isOneOfSeveralTasks(environment);
  if (merges) add({ ROCPROF_HPC_WRAPPED: `${Date.now()}-${Math.random().toString(36).slice(2)}` });
  const forwarding = forward(Object.keys(variables), command, { ...environment, ...variables });
  add(forwarding.variables);
  return { variables, edits: forwarding.edits, prefix: gpus.prefix, merges };
}

/** What launcher/shell/environment.sh has set, and the ranks need too. */
function fromFront(environment: NodeJS.ProcessEnv, { ROCPROF_HPC_GPU_BACKEND = 'auto' }: Variables): Variables {
  const { ASAN_OPTIONS = '', LD_LIBRARY_PATH = '', LD_PRELOAD = '' } = environment;
  const variables: Variables = { ASAN_OPTIONS };
  if (LD_PRELOAD.split(':').includes('librocprof-hpc.so')) variables.LD_LIBRARY_PATH = LD_LIBRARY_PATH;
  for (const name of ['CUDA_INJECTION64_PATH', 'NVTX_INJECTION64_PATH']) {
    const library = environment[name];
    if (!library?.endsWith('/librocprof-hpc-cupti.so')) continue;
    variables[name] = ['auto', 'cupti'].includes(ROCPROF_HPC_GPU_BACKEND) ? library : '';
  }
  return variables;
}

function preloads(chosen: Variables, origins: Settings['origins'], environment: NodeJS.ProcessEnv): string {
  const libraries = (chosen.ROCPROF_PRELOAD?.split(':') ?? []).map((library) => {
    if (!library.includes('/')) return library;
    const refuse = (problem: string): never => {
      throw new UsageError(`${origins.ROCPROF_PRELOAD}: ${library} ${problem}`);
    };
    if (!existsSync(library)) refuse('does not exist; check its path');
    if (/\s/.test(resolve(library)))
      refuse('has a blank in its path; put its folder in LD_LIBRARY_PATH, and give its name');
    return resolve(library);
  });
  const present = environment.LD_PRELOAD?.split(/[\s:]+/) ?? [];
  return [...new Set([...libraries, ...present])].join(':');
}
