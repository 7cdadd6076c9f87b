// The test programs' sources, and what binutils say of their binaries.
import { readFileSync } from 'node:fs';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun } from '../support/cli.ts';

export const sourceOf = (name) => installed('test/symbols/programs', name);

/** The line that ends in the comment `in WHERE`. */
export function lineIn(name, where) {
  const lines = readFileSync(sourceOf(name), 'utf8').split('\n');
  return 1 + lines.findIndex((line) => line.endsWith(` in ${where}`));
}

export async function buildIdOf(binary) {
  return /Build ID: (\w+)/.exec((await mustRun(['readelf', '--notes', binary])).stdout)?.[1] ?? null;
}

/** Each byte of the first function whose symbol matches, as instructions in `module`. */
export async function bytesOf(binary, pattern, module = binary) {
  const rows = (await mustRun(['nm', '--print-size', binary])).stdout.split('\n').map((row) => row.split(' '));
  const [entry, size] = rows
    .find((row) => /[tw]/i.test(row[2]) && pattern.test(row[3]))
    .map((hex) => Number(`0x${hex}`));
  return Array.from({ length: size }, (_, offset) => ({ module, entry, address: entry + offset, function: '' }));
}
