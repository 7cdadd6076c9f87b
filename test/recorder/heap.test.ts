import { readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { programs } from './support.ts';

test("the library's heap keeps random blocks apart and aligned, and gives them back", async () => {
  const sources = ['heap.h', 'heap.cc', 'mapping.cc'].map((file) => readFileSync(installed('native/base', file)));
  const flags = ['-std=c++17', `-I${installed('native')}`, `-DREBUILD_WITH=${crc32(Buffer.concat(sources))}`];
  const program = await compile(null, `${programs}/heap-exercise.cc`, flags);
  for (const seed of ['1', '2', '3', '4']) expect((await mustRun([program, seed])).stdout).toBe('done');
});
