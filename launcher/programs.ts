import { existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The file that a shell would run for `name`. */
export function findProgram(name: string, { PATH = '' }: Readonly<NodeJS.ProcessEnv>): string | undefined {
  const candidates = name.includes('/') ? [name] : PATH.split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => existsSync(path) && statSync(path).isFile() && (statSync(path).mode & 0o111) > 0);
}
