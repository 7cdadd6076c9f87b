// Programs from conda-forge, through whichever client the machine has.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { findProgram } from '../launcher/programs.ts';

export function onPath(program: string): string | undefined {
  return findProgram(program, { PATH: `${process.env.PATH}:/usr/sbin:/sbin` });
}

/** Installs `packages` in `folder` and says so, unless they are there. */
export async function createEnvironment(folder: string, packages: string[], env = {}): Promise<void> {
  if (existsSync(join(folder, 'conda-meta/history'))) return;
  const wanted = `conda-forge's ${packages.filter((word) => !word.startsWith('-')).join(', ')}`;
  const client = ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);
  if (!client) throw new Error(`${wanted} cannot be installed without micromamba, mamba or conda on PATH`);
  console.error(`set-up: installing ${wanted} in ${folder}`);
  const from = ['--override-channels', '--channel', 'conda-forge'];
  try {
    await execa(client, ['create', '--yes', '--quiet', '--prefix', folder, ...from, ...packages], {
      env,
      stdin: 'ignore',
    });
  } catch (error) {
    // What it left would pass for an install the next time.
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}
