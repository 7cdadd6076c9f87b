// The MPIs at hand, and programs compiled and run with them.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, extname, join, parse, resolve } from 'node:path';
import { installed } from '../../aggregator/base/installation.ts';
import { findMpis, mpiEnvironment, toolsFolder } from '../setup/mpis.ts';
import { mustRun, run } from './cli.ts';

export { mpiEnvironment };

/** Each is `{ name, family, major, launcher, compilers, srunMpi }`. Names: openmpi4, mpich4, openmpi5, mpich5. */
export const mpis = findMpis();

/** For tests where the MPI does not matter. Open MPI comes first, since it yields the core while it waits. */
export const anyMpi = mpis[0];

/** The first of each family. */
export const mpiFamilies = mpis.filter((mpi) => mpi === mpis.find(({ family }) => family === mpi.family));

/** Undefined where it is not installed. */
export function mpiNamed(name) {
  return mpis.find((mpi) => mpi.name === name);
}

const languages = { '.c': 'c', '.cc': 'cxx', '.cpp': 'cxx', '.f': 'fortran', '.f90': 'fortran' };

/**
 * Compiles `source` (from the project's root, or absolute) and gives the program's path. With `mpi` null, the plain
 * compiler is used. The result is kept until the source, a header beside it or a flag changes.
 */
export async function compile(mpi, source, flags = []) {
  const path = resolve(installed(), source);
  const language = languages[extname(path).toLowerCase()];
  const compiler = (mpi?.compilers ?? { c: 'gcc', cxx: 'g++', fortran: 'gfortran' })[language];
  // conda-forge's MPICH leaves it to its own compiler to say where the libraries are.
  const search = compiler.startsWith(toolsFolder) ? [`-Wl,-rpath,${resolve(compiler, '../../lib')}`] : [];
  const headers = readdirSync(dirname(path)).filter((file) => file.endsWith('.h'));
  const hash = createHash('sha256').update(JSON.stringify([compiler, path, search, flags]));
  for (const file of [path, ...headers]) hash.update(readFileSync(resolve(dirname(path), file)));
  const folder = installed('.cache/programs', hash.digest('hex').slice(0, 16));
  const program = join(folder, parse(path).name);
  if (!existsSync(program)) {
    mkdirSync(folder, { recursive: true });
    const partial = `${program}.${crypto.randomUUID()}`;
    await mustRun([compiler, '-g', '-O1', '-pthread', path, '-o', partial, ...search, ...flags], {
      cwd: folder,
      env: mpiEnvironment,
    });
    renameSync(partial, program);
  }
  return program;
}

/** `mpirun -n RANKS COMMAND…` on this machine, with the options and result of `run`. */
export function mpirun(mpi, ranks, command, options = {}) {
  // Open MPI 4's jobs share one folder, and one that ends can remove it under one that starts.
  const own = { OMPI_MCA_orte_top_session_dir: `/tmp/ompi.${crypto.randomUUID()}` };
  const env = { ...mpiEnvironment, ...own, ...options.env };
  return run([mpi.launcher, '-n', String(ranks), ...command], { ...options, env });
}
