// Finds the site's ROCm and its rocprofiler-sdk.
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { findProgram } from '../programs.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

export interface Sdk {
  path: string;
  /** As its file name has it; null if that has none. */
  version: string | null;
}

export interface Rocm {
  root: string;
  release: string | null;
  sdk: Sdk | null;
}

/** The first ROCm that has an SDK, or else the first without one. `--rocm-root` allows no other. */
export function findRocm(variables: Variables): Rocm | null {
  const chosen = variables.ROCPROF_HPC_ROCM_ROOT;
  if (chosen && !existsSync(join(chosen, 'lib'))) {
    throw new UsageError(`--rocm-root: ${chosen} has no lib folder, so it is not a ROCm installation`);
  }
  const roots = chosen ? [chosen] : usualRoots(variables);
  const suffix = variables.ROCPROF_HPC_SDK_VERSION || variables.ROCPROF_HPC_SDK_SOVERSION;
  const library = `librocprofiler-sdk.so${suffix ? `.${suffix}` : ''}`;
  // A pip install has only the name with a version.
  const names = suffix ? [library] : [library, `${library}.1`, `${library}.0`];
  const found = roots.map((root) => {
    const path = names.map((name) => join(root, 'lib', name)).find(existsSync);
    return { root, release: releaseOf(root), sdk: path ? sdkAt(path) : null };
  });
  const rocm = found.find(({ sdk }) => sdk) ?? found[0] ?? null;
  if (suffix && !rocm?.sdk) {
    const flag = variables.ROCPROF_HPC_SDK_VERSION ? '--sdk-version' : '--sdk-soversion';
    throw new UsageError(`${flag}: there is no ${library} in ${rocm ? join(rocm.root, 'lib') : 'any ROCm'}`);
  }
  return rocm;
}

/** Whether the back end has declarations for it: ROCm 6.2 and later. Without a version, the back end decides when loaded. */
export function isKnown({ version }: Sdk): boolean {
  return version === null || /^(0\.[456]|1)\./.test(version);
}

export function isOlder({ version }: Sdk, than: string): boolean {
  return version !== null && version.localeCompare(than, 'en', { numeric: true }) < 0;
}

function usualRoots(variables: Variables): string[] {
  const programs = ['rocprofv3', 'hipcc'].flatMap((name) => findProgram(name, variables) ?? []);
  const prefixes = programs.map((path) => join(dirname(realpathSync(path)), '..'));
  const roots = [
    variables.ROCM_PATH,
    variables.ROCM_HOME,
    ...prefixes.flatMap((prefix) => [...pipRoots(prefix), prefix]),
  ];
  return [...roots, '/opt/rocm'].filter((root): root is string => !!root && existsSync(join(root, 'lib')));
}

/** pip puts ROCm among a Python's packages, and only scripts that start its programs in `bin`. */
function pipRoots(prefix: string): string[] {
  const folder = join(prefix, 'lib');
  const pythons = existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith('python3')) : [];
  return pythons.flatMap((python) =>
    ['site', 'dist'].map((kind) => join(folder, python, `${kind}-packages/_rocm_sdk_core`)),
  );
}

function releaseOf(root: string): string | null {
  const path = join(root, '.info/version');
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : null;
}

function sdkAt(path: string): Sdk {
  return { path, version: /\.so\.(\d+\.\d+\.\d+)/.exec(realpathSync(path))?.[1] ?? null };
}
