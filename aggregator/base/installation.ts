import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// This file is two folders below the package, and the bundles in dist/ that hold it are one.
const root = fileURLToPath(new URL(import.meta.url.endsWith('.ts') ? '../..' : '..', import.meta.url));

/** The path of a file of this package, such as `installed('dist/worker.js')`. */
export function installed(...parts: string[]): string {
  return join(root, ...parts);
}

export function release(): string {
  return JSON.parse(readFileSync(installed('package.json'), 'utf8')).version;
}
