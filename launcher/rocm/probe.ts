// Asks an SDK about this node's GPUs, in a process of its own: native/rocprofiler/probe.cc.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { installed } from '../../aggregator/commands/vocabulary.ts';
import type { Sdk, Variables } from './installation.ts';

export interface AvailableCounter {
  name: string;
  description: string;
  block: string;
  expression: string;
  dimensions: { name: string; extent: number }[];
}

export interface Gpu {
  node: number;
  /** Among all of the node's GPUs, also those that a device cgroup hides. */
  index: number;
  /** The architecture, such as `gfx942`. */
  name: string;
  product: string | null;
  pci: string;
  /** The wanted groups that it cannot count, each by its first counter. */
  refused?: { first: string; problem: string }[];
  /** These two are given for the first GPU of each architecture. */
  counters?: AvailableCounter[];
  sampling?: { method: number; unit: number; least: number; greatest: number }[];
}

export interface Probe {
  wanted?: { name: string; gpu?: number }[];
  version?: string;
  gpus?: Gpu[];
  badSetting?: { variable: string; problem: string };
  /** Why the SDK gave no answer. */
  failure?: string;
}

export async function probe(sdk: Sdk, variables: Variables, withCounters: boolean): Promise<Probe> {
  // The SDK must load no tool here, and it lists PC sampling modes only when they are allowed.
  const env = {
    ...variables,
    LD_PRELOAD: undefined,
    ROCP_TOOL_LIBRARIES: undefined,
    ROCPROFILER_PC_SAMPLING_BETA_ENABLED: '1',
  };
  const args = withCounters ? [sdk.path, 'counters'] : [sdk.path];
  try {
    const options = { env, timeout: 60_000, maxBuffer: 64 << 20 };
    const { stdout } = await promisify(execFile)(installed('dist/rocprof-hpc-rocm-probe'), args, options);
    return JSON.parse(stdout.trimEnd().split('\n').at(-1) ?? '');
  } catch (error) {
    const { stderr = '', signal, message } = error as Error & { stderr?: string; signal?: string };
    // The SDK's log lines open with a time and a place, and its stack traces say nothing to a user.
    const lines = stderr.split('\n').filter((line) => line.trim() && !/^\s*(@|\*\*\*)/.test(line));
    return {
      failure:
        lines
          .at(-1)
          ?.replace(/^.*\.cpp:\d+\]/, '')
          .trim() ?? (signal ? `it ended with ${signal}` : message),
    };
  }
}

/** Where the recorder will stand, by its own rules: native/rocprofiler/place.cc. */
export async function placeOfRank(
  command: string[],
  env: Variables,
): Promise<{ rank: number; chosen: boolean; folder: string }> {
  const { stdout } = await promisify(execFile)(installed('dist/rocprof-hpc-place'), command, { env });
  return JSON.parse(stdout);
}
