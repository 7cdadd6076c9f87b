// Runs the programs of programs/on-stand-in.cc under the recorder.
import { join } from 'node:path';
import { installed } from '../../aggregator/base/installation.ts';
import { rcclInclude, standInRccl, standInRcclBackEnd } from '../stand-ins/rccl/index.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { run } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

export const preload = installed('dist/librocprof-hpc.so');

export async function standInProgram(...flags) {
  const libraries = await Promise.all([standInRccl(), standInRoctx()]);
  const all = ['-std=c++17', rcclInclude, roctxInclude, ...libraries, ...flags];
  return compile(null, 'test/rccl/programs/on-stand-in.cc', all);
}

/** Starts `command` once for each rank. With `kernels`, a stand-in back end records the stand-in's kernels. */
export async function startRanks(size, command, { kernels = false, env = {} } = {}) {
  const scratch = scratchFolder();
  const folder = join(scratch, 'traces');
  const LD_PRELOAD = kernels ? `${preload}:${await standInRcclBackEnd()}` : preload;
  const shared = { LD_PRELOAD, WORLD_SIZE: `${size}`, STAND_IN_RCCL_DIR: scratch, ROCPROF_OUTPUT_PATH: folder, ...env };
  const ranks = Array.from({ length: size }, (_, rank) => run(command, { env: { ...shared, RANK: `${rank}` } }));
  return { folder, ranks };
}

export async function runRanks(size, command, options) {
  const { folder, ranks } = await startRanks(size, command, options);
  const results = await Promise.all(ranks);
  for (const { exitCode, stderr } of results) {
    if (exitCode !== 0 || stderr.includes('stand-in')) throw new Error(`a rank ended with ${exitCode}: ${stderr}`);
  }
  return { folder, output: results.map(({ stdout }) => stdout) };
}

export function tracesByRank(folder) {
  return tracesIn(folder)
    .map(readTrace)
    .sort((a, b) => a.info.rank - b.info.rank);
}

/** The rows of RCCL operations that move data, each with its `call` row, its descriptor and its kernels. */
export function operationsOf(trace, table = 'collective') {
  return trace[table]
    .map((row) => ({
      ...row,
      call: trace.call[row.call],
      communicator: JSON.parse(row.communicator),
      kernels: trace.kernel.filter(({ link }) => link !== 0 && link === row.link),
    }))
    .filter(({ communicator, operation }) => communicator.library === 'rccl' && operation !== 'comm_create');
}
