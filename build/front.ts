// Some launchers run a copy of bin/rocprof-hpc, which only its own text can lead back to the install. So the folder is
// written into its $Id$ keyword, the one part of a file that git never stores (`ident` in .gitattributes).
import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';

const front = 'bin/rocprof-hpc';

/** `folder` is where the install at `root` will run from; null if that is not known yet. */
export async function noteInstallInFront(root: string, folder: string | null): Promise<void> {
  const path = join(root, front);
  const before = readFileSync(path, 'utf8');
  const escaped = encodeURI(folder === null ? '/dev/null' : resolve(folder))
    .replace(/[$']/g, (letter) => `%${letter.charCodeAt(0).toString(16)}`)
    .replaceAll('%', '\\x');
  const after = before.replace(/\$Id(:[^$\n]*)?\$/, () => `$Id: ${escaped} $`);
  if (after === before) return;
  // A job may be reading the old one.
  writeFileSync(`${path}.new`, after, { mode: statSync(path).mode });
  renameSync(`${path}.new`, path);

  // `git status` takes a new size for a change, until the index has seen it.
  if (!existsSync(join(root, '.git'))) return;
  const git = execa({ cwd: root, reject: false });
  const isEdited = (await git`git diff --quiet -- ${front}`).failed;
  if (!isEdited) await git`git update-index -- ${front}`;
}
