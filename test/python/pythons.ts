// The interpreters that the tests run: set-up's from conda-forge, and Debian's, which is stripped.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { toolsFolder } from '../setup/mpis.ts';

/** A `t` marks a free-threaded build. */
export const readVersions = ['3.9', '3.10', '3.11', '3.12', '3.13', '3.14', '3.14t'];
export const unknownVersion = '3.15';

export function fromConda(version) {
  return describe(version, join(toolsFolder, `python${version}`));
}

function describe(name, folder) {
  const program = join(folder, 'bin/python3');
  return { name, folder, program, isMissing: !existsSync(program) };
}

export const debians = describe("Debian's", '/usr');

/** More can be tried, by their folders: PYTHONS=/opt/a:/opt/b. */
export const pythons = process.env.PYTHONS?.split(':').map((folder) => describe(folder, folder)) ?? [
  ...readVersions.map(fromConda),
  debians,
];
