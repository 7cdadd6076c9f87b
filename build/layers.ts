// Part of `npm run lint`: the aggregator's folders form a ladder, and the library's include each other in no circle.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installed } from '../aggregator/base/installation.ts';
import { stronglyConnected } from '../aggregator/base/strongly-connected.ts';

/** Paths from the root. */
interface Use {
  file: string;
  used: string;
}

const door = 'aggregator/commands';
const imported = /\b(?:from|import)\s*\(?\s*['`](\.[^'`]+)['`]/g;
const included = /^\s*#\s*include "([^"]+\/[^"]+)"/gm;

/** A line for each import or include under `root` that points the wrong way. */
export function layerFaults(root: string): string[] {
  return [...ladderFaults(root), ...circleFaults(root)];
}

/** The order is that of the map in the docs, which therefore cannot leave a folder out. */
function ladderFaults(root: string): string[] {
  const map = readFileSync(join(root, 'docs/architecture.md'), 'utf8');
  const ladder = ['tables', ...(map.match(/(?<=^\| `)aggregator\/\w+(?=\/` \|)/gm) ?? [])];
  const inside = usesIn(root, ['tables', 'aggregator'], imported, dirname).flatMap(({ file, used }) => {
    const [own, other] = [file, used].map((path) => ladder.indexOf(folderOf(path)));
    if (own < 0) return `${file} is in no folder of the map in docs/architecture.md`;
    return other >= 0 && other <= own ? [] : `${file} imports ${used}, which is not above it in docs/architecture.md`;
  });
  const outside = usesIn(root, ['launcher', 'slurm'], imported, dirname)
    .filter(({ used }) => used.startsWith('aggregator/') && folderOf(used) !== door)
    .map(({ file, used }) => `${file} imports ${used}: go through ${door}/`);
  return [...new Set(inside), ...outside];
}

function circleFaults(root: string): string[] {
  const includes = usesIn(root, ['native'], included, (file, path) => (path[0] === '.' ? dirname(file) : 'native'));
  const crossing = includes.filter(({ file, used }) => folderOf(file) !== folderOf(used));
  const folders = [...new Set(crossing.flatMap(({ file, used }) => [file, used].map(folderOf)))];
  const successors = folders.map((folder) =>
    crossing.filter(({ file }) => folderOf(file) === folder).map(({ used }) => folders.indexOf(folderOf(used))),
  );
  return stronglyConnected(successors).flatMap((set) => {
    const circle = set.map((index) => folders[index]).sort();
    return crossing
      .filter(({ file, used }) => circle.includes(folderOf(file)) && circle.includes(folderOf(used)))
      .map(({ file, used }) => `${file} includes ${used}, in a circle of ${circle.join(', ')}`);
  });
}

function usesIn(root: string, tops: string[], pattern: RegExp, base: (file: string, path: string) => string): Use[] {
  const files = tops.flatMap((top) =>
    readdirSync(join(root, top), { recursive: true, encoding: 'utf8' }).map((name) => join(top, name)),
  );
  return files
    .filter((file) => /\.(tsx?|cc?|h)$/.test(file))
    .sort()
    .flatMap((file) =>
      [...readFileSync(join(root, file), 'utf8').matchAll(pattern)].map(([, path]) => ({
        file,
        used: join(base(file, path), path),
      })),
    );
}

function folderOf(path: string): string {
  const [top, folder] = path.split('/');
  return top === 'aggregator' || top === 'native' ? `${top}/${folder}` : top;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const fault of layerFaults(installed())) {
    console.error(fault);
    process.exitCode = 1;
  }
}
