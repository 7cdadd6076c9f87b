// Finds the files that describe the build that ran: the binary or a copy of it, and its separate debug file.
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import zlib from 'node:zlib';
import { Elf } from './elf.ts';

/** A binary as the job's processes loaded it. */
export interface Build {
  id: string | null;
  /** Where they found it. A binary that was broadcast can have another path on each node. */
  paths: string[];
  /** When the first of them started, in Unix time. */
  startedMs: number;
  /** That one's working folder. */
  folder: string | undefined;
}

const systemDebugFolder = '/usr/lib/debug';
const mostPathsTried = 16;

export class Binaries {
  private named: Elf[] | undefined;

  /** `symbolPath` has files and folders. */
  constructor(private readonly symbolPath: string[]) {}

  /** Empty if the build is gone. The search ends at a file that has source lines. */
  filesOf(build: Build): Elf[] {
    const files: Elf[] = [];
    for (const file of this.copiesOf(build)) {
      const debugFile = file.hasLines ? undefined : this.linkedFrom(file);
      files.push(file, ...(debugFile ? [debugFile] : []));
      if (file.hasLines || debugFile) break;
    }
    return files;
  }

  private *copiesOf({ id, paths, startedMs, folder }: Build): Generator<Elf> {
    if (!id) {
      // Only its age tells that it has not been rebuilt.
      const file = Elf.at(paths[0]);
      if (file && !file.buildId && file.modifiedMs <= startedMs) yield file;
      return;
    }
    const byId = `.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`;
    for (const path of new Set([
      ...paths.slice(0, mostPathsTried),
      ...(folder ? [join(folder, basename(paths[0]))] : []),
      ...[...this.symbolPath, systemDebugFolder].map((root) => join(root, byId)),
    ])) {
      const file = Elf.at(path);
      if (file?.buildId === id) yield file;
    }
    this.named ??= this.symbolPath.flatMap(filesAt).flatMap((path) => Elf.at(path) ?? []);
    yield* this.named.filter(({ buildId }) => buildId === id);
  }

  /** In the places where GDB looks, and the user's. */
  private linkedFrom({ path, debugLink, buildId }: Elf): Elf | undefined {
    if (!debugLink) return undefined;
    const folder = dirname(realpathSync(path));
    return [folder, join(folder, '.debug'), join(systemDebugFolder, folder), ...this.symbolPath]
      .map((place) => Elf.at(join(place, debugLink.name)))
      .find((file) => file?.hasLines && (buildId ? file.buildId === buildId : checksumOf(file) === debugLink.crc));
  }
}

/** Node has the function from 20.15 on. */
const checksumOf = ({ path }: Elf): number | undefined => zlib.crc32?.(readFileSync(path));

function filesAt(path: string): string[] {
  try {
    return readdirSync(path).map((name) => join(path, name));
  } catch {
    return [path];
  }
}
