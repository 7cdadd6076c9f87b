// ROCm installations whose runtime does not bring its SDK along, and a program that loads them.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { compile } from '../../support/mpi.ts';
import { scratchFolder } from '../../support/traces.ts';
import { rocmWith } from '../rocprofiler/rocm.ts';

const register = 'librocprofiler-register.so.0';
const shared = ['-shared', '-fPIC', '-ldl', '-Wl,-rpath,$ORIGIN,--no-as-needed'];
const hip = await compile(null, 'test/stand-ins/rocm/hip.cc', [
  ...shared,
  '-Wl,-soname,libamdhip64.so',
  join(rocmWith('1.0.0'), 'lib', register),
]);

/** Its steps are listed in steps.c. */
export const stepsProgram = (flags = []) => compile(null, 'test/stand-ins/rocm/steps.c', ['-ldl', ...flags]);

export const profilerLibrary = (flags = []) => compile(null, 'test/stand-ins/rocm/profiler.cc', [...shared, ...flags]);

/** As pip lays it out: no links, and the SDK of `version`, unless that is null, under one name with a number. */
export function packagedRocm(version, root = scratchFolder()) {
  const lib = join(root, 'lib');
  mkdirSync(lib, { recursive: true });
  copyFileSync(hip, join(lib, 'libamdhip64.so'));
  copyFileSync(join(rocmWith('1.0.0'), 'lib', register), join(lib, register));
  const sdk = join(lib, 'librocprofiler-sdk.so.1');
  if (version) copyFileSync(join(rocmWith(version), 'lib/librocprofiler-sdk.so'), sdk);
  return { root, lib, hip: join(lib, 'libamdhip64.so'), sdk };
}
