// otf2/traces.otf2, for Vampir. The OTF2 library writes it, in a small program that is compiled for the purpose.
import { join } from 'node:path';
import { execa } from 'execa';
import { InputError } from '../../base/errors.ts';
import { installed } from '../../base/installation.ts';
import type { Merge } from '../../model/merge.ts';
import { archiveCommands } from '../otf2/archive.ts';
import { Command } from '../otf2/commands.ts';

const remedy = 'load an otf2 or Score-P module, or install libotf2-trace-dev (Debian, Ubuntu) or otf2-devel (Fedora)';

export default async function writeOtf2(merge: Merge, folder: string): Promise<void> {
  const writer = await compileWriter(merge.scratch);
  // A definition must fit in a chunk, and the largest lists every rank.
  const chunkBytes = Math.min(16 << 20, (256 << 10) + 10 * merge.job.size);
  const written = await execa(writer, [join(folder, 'otf2'), String(chunkBytes)], {
    stdin: archiveCommands(merge),
    reject: false,
  });
  if (written.failed) {
    throw new InputError(`cannot write the OTF2 archive: ${written.stderr.split('\n')[0] || written.shortMessage}`);
  }
}

async function compileWriter(scratch: string): Promise<string> {
  const configured = async (option: string): Promise<string[]> => {
    const { failed, stdout } = await execa('otf2-config', [option], { reject: false });
    if (failed) throw new InputError(`the otf2 format needs OTF2 3, and there is no otf2-config on PATH: ${remedy}`);
    return stdout.split(/\s+/).filter(Boolean);
  };
  const [[compiler, ...compilerFlags], ...flags] = await Promise.all(
    ['--cc', '--cflags', '--ldflags', '--libs'].map(configured),
  );
  const writer = join(scratch, 'otf2-writer');
  const numbers = Object.entries(Command).map(([name, number]) => `-D${name}=${number}`);
  const source = installed('templates/otf2/writer.c');
  const compiled = await execa(compiler, [...compilerFlags, '-O1', ...numbers, source, '-o', writer, ...flags.flat()], {
    reject: false,
  });
  if (!compiled.failed) return writer;
  const cause = /^.*(error|cannot find).*$/m.exec(compiled.stderr ?? '')?.[0] ?? 'it cannot be run';
  throw new InputError(`the otf2 format needs ${compiler} to build against OTF2 3 (${cause}): ${remedy}`);
}
