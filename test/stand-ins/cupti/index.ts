// Builds the stand-in for CUDA and CUPTI, against the toolkit that the back end was built with.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { installed } from '../../../aggregator/base/installation.ts';
import { mustRun } from '../../support/cli.ts';
import { compile } from '../../support/mpi.ts';
import { scratchFolder } from '../../support/traces.ts';

/** Gives the program of `source`, the stand-in's `library`, and the variables that make it load `backEnd`. */
export async function programOnCupti(backEnd, source = 'program.cc', more = []) {
  const ask = ['make', '-s', '--eval=where:; @echo $(CUPTI_INCLUDE) $(CUDA_INCLUDE)', 'where'];
  const { stdout } = await mustRun(ask, { cwd: installed('native') });
  const flags = ['-std=c++17', '-O0', ...stdout.split(' ').map((folder) => `-isystem${folder}`)];
  const library = await compile(null, 'test/stand-ins/cupti/cuda.cc', [...flags, '-shared', '-fPIC']);
  const folder = scratchFolder();
  for (const name of ['libcuda.so.1', 'libcupti.so.12', 'libcupti.so.13']) symlinkSync(library, join(folder, name));
  return {
    library,
    program: await compile(null, `test/stand-ins/cupti/${source}`, [...flags, library, ...more, '-ldl']),
    variables: { LD_LIBRARY_PATH: folder, CUDA_INJECTION64_PATH: backEnd, NVTX_INJECTION64_PATH: backEnd },
  };
}
