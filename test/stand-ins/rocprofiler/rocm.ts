// The stand-in ROCm installations, and program.cc run on them.
import { join } from 'node:path';
import { installed } from '../../../aggregator/base/installation.ts';
import { cli, mustRun } from '../../support/cli.ts';
import { readTrace, scratchFolder, tracesIn } from '../../support/traces.ts';

const built = installed('.cache/rocm');

// Test files run side by side, and one of them builds.
await mustRun(['flock', 'Makefile', 'make', `OUT=${built}`], {
  cwd: installed('test/stand-ins/rocprofiler'),
  timeout: 0,
});

/** The folder of the stand-in ROCm with this SDK, which is one of the Makefile's VERSIONS. 0.7.0 is one that we do not know. */
export const rocmWith = (version) => join(built, version);

/** Its steps are listed in program.cc. */
export const programOn = (version) => join(rocmWith(version), 'bin/program');

/** `rocprof-hpc OPTIONS -- program STEPS`: the result of `cli`, with the `folder` and its first `trace`. */
export async function profile(version, options, steps, env = {}) {
  const folder = scratchFolder();
  const result = await cli(['-d', folder, ...options, '--', programOn(version), ...steps.split(' ')], {
    env: { ROCM_PATH: rocmWith(version), ...env },
  });
  const [path] = tracesIn(folder);
  return { ...result, folder, trace: path && readTrace(path) };
}
