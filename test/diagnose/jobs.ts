// Real jobs with the faults of examples/faults/hangs.c.
import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { installed } from '../../aggregator/base/installation.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { rocprofHpc } from '../support/cli.ts';
import { compile, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

const source = 'examples/faults/hangs.c';

export const faultsProgram = (mpi) => compile(mpi, source, ['-O0']);
export const napping = async () => ({ LD_PRELOAD: await compile(null, 'test/diagnose/nap.c', ['-shared', '-fPIC']) });

/** `hangs.c:LINE` of the first line with this text. */
export function lineOf(text) {
  const lines = readFileSync(installed(source), 'utf8').split('\n');
  return `hangs.c:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

/** Gives `{ folder, launcher }`, the launcher being the running subprocess. */
export async function startFault(mpi, fault, options = []) {
  const folder = scratchFolder();
  // MPICH's ranks spin while they wait.
  const polite = mpi.family === 'mpich' ? ['nice', '-n', '19'] : [];
  const command = [...polite, rocprofHpc, '-d', folder, ...options, '--', await faultsProgram(mpi), fault];
  const env = await napping();
  return { folder, launcher: mpirun(mpi, 4, command, { env }) };
}

const heardNs = (path) =>
  withTrace({ path, offset: 0, bytes: statSync(path).size }, ({ frames }) =>
    Math.max(...frames.map(({ lastNs }) => lastNs)),
  );

/** Returns once each of `ranks` traces shows that many seconds since its last call ended. */
export async function untilStill(folder, seconds, ranks = 4) {
  const isStill = (path) => {
    const { call, total, state } = readTrace(path);
    const lastEnd = Math.max(...[...call, ...total].filter(({ name }) => name !== 'MPI_Test').map(({ end }) => end));
    return lastEnd > 0 && heardNs(path) - (state.call[0]?.start ?? lastEnd) > seconds * 1e9;
  };
  await sleep(seconds * 1000);
  for (const deadline = Date.now() + 90_000; tracesIn(folder).filter(isStill).length < ranks; await sleep(700)) {
    if (Date.now() > deadline) throw new Error(`the job in ${folder} never stood still`);
  }
}

export const findingsOf = ({ findings }, kind) => findings.filter((finding) => finding.kind === kind);
