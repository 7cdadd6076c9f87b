// Which ROCm a command runs on, as far as the loader can tell before it starts.
import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../programs.ts';
import type { Rocm, Variables } from './installation.ts';

const containerRuntimes = /^(apptainer|singularity|shifter|podman(-hpc)?|docker|enroot|ch-run|sarus)$/;

/**
 * Whether a program of the command is linked to this ROCm, and would load the same libraries with it in
 * LD_LIBRARY_PATH. The program may follow a launcher or a script that binds it. Python's libraries cannot be known.
 */
export async function runsOn({ root }: Rocm, command: string[], variables: Variables): Promise<boolean> {
  if (command.some((word) => containerRuntimes.test(basename(word)))) return false;
  const folder = realpathSync(join(root, 'lib'));
  const widened = { ...variables, LD_LIBRARY_PATH: [variables.LD_LIBRARY_PATH, folder].filter(Boolean).join(':') };
  for (const program of new Set(command.flatMap((word) => findProgram(word, { PATH: `${variables.PATH}:.` }) ?? []))) {
    const libraries = await librariesOf(program, variables);
    if (!libraries.some((path) => path.startsWith(`${folder}/`))) continue;
    return libraries.join() === (await librariesOf(program, widened)).join();
  }
  return false;
}

/** None for a script or a static program. */
async function librariesOf(program: string, variables: Variables): Promise<string[]> {
  const env = { ...variables, LD_PRELOAD: undefined, PATH: `${variables.PATH}:/usr/bin:/bin` };
  const { stdout } = await promisify(execFile)('ldd', [program], { env }).catch(() => ({ stdout: '' }));
  return [...stdout.matchAll(/=> (.+) \(0x/g)].map(([, path]) => realpathSync(path)).sort();
}
