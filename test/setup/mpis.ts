// Where the demo and the tests look for an MPI.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installed } from '../../aggregator/base/installation.ts';
import { onPath } from '../../build/conda.ts';

export { onPath };

/** The folder of the programs that set-up gets from conda-forge. Root's is shared by all checkouts. */
export const toolsFolder = process.getuid() === 0 ? '/var/tmp/rocprof-hpc-test' : installed('.cache/tools');

/** Lets any MPI run more ranks than cores, as any user, with this machine's compilers. */
export const mpiEnvironment = {
  OMPI_ALLOW_RUN_AS_ROOT: '1',
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
  OMPI_MCA_pml: 'ob1',
  OMPI_MCA_btl: 'self,vader,tcp',
  OMPI_MCA_mpi_yield_when_idle: '1',
  OMPI_MCA_rmaps_base_oversubscribe: '1',
  OMPI_MCA_hwloc_base_binding_policy: 'none',
  PRTE_MCA_rmaps_default_mapping_policy: 'slot:oversubscribe',
  PRTE_MCA_hwloc_default_binding_policy: 'none',
  UCX_TLS: 'self,sm,tcp',
  OMPI_CC: 'gcc',
  OMPI_CXX: 'g++',
  OMPI_FC: 'gfortran',
  MPICH_CC: 'gcc',
  MPICH_CXX: 'g++',
  MPICH_FC: 'gfortran',
};

/** Debian's and set-up's own; failing those, the one on PATH. */
export function findMpis() {
  const known = [
    (tool) => `/usr/bin/${tool}.openmpi`,
    (tool) => join(toolsFolder, 'openmpi5/bin', tool),
    (tool) => `/usr/bin/${tool}.mpich`,
    (tool) => join(toolsFolder, 'mpich5/bin', tool),
  ].flatMap(describe);
  return known.length > 0 ? known : describe((tool) => onPath(tool) ?? tool);
}

function describe(pathOf) {
  const launcher = pathOf('mpiexec');
  if (!existsSync(launcher) || !existsSync(pathOf('mpicc'))) return [];
  const banner = execFileSync(launcher, ['--version'], { encoding: 'utf8' });
  const family = /Open ?(MPI|RTE)/.test(banner) ? 'openmpi' : 'mpich';
  const major = Number(/(\d+)\.\d+/.exec(banner)?.[1]);
  const compilers = { c: pathOf('mpicc'), cxx: pathOf('mpicxx'), fortran: pathOf('mpif90') };
  return [
    { name: family + major, family, major, launcher, compilers, srunMpi: family === 'openmpi' ? 'pmix' : 'pmi2' },
  ];
}
