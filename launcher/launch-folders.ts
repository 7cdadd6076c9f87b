// Where a wrapped launch's traces may be, going by that launch's variables.
import { readdirSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { pathKey } from './options/path-keys.ts';

/** The folders that the ranks may have made of `template`. Only they know its keys' values. */
export function candidateFolders(template: string): string[] {
  const start = process.env.ROCPROF_HPC_LAUNCH_FOLDER ?? process.cwd();
  const wild = template.replace(pathKey, (key) => (key.includes('cwd') ? start : '\0'));
  let folders = [isAbsolute(wild) ? '/' : start];
  for (const part of wild.split('/')) {
    if (!part.includes('\0')) {
      folders = folders.map((folder) => join(folder, part));
      continue;
    }
    const pattern = new RegExp(`^${part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/(\0[-_]*)+/g, '.*')}$`, 's');
    folders = folders.flatMap((folder) =>
      subfolders(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : [])),
    );
  }
  return folders;
}

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? [] : entry.name));
  } catch {
    return [];
  }
}
