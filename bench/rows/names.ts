// A whole report, with its timeline, of a job whose million ranges each have a name of their own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Summary } from '../../aggregator/model/summary.ts';
import { TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import type { Bench, Row } from '../bench.ts';
import { timeCommand } from '../merge.ts';

const ranks = 2;
const steps = 1e6 / ranks;
const stepNs = 10_000;

export default async function measure(bench: Bench): Promise<Row[]> {
  const folder = bench.folder();
  for (let rank = 0; rank < ranks; rank++) writeRank(folder, rank);
  const { runs } = await bench.interleave({ runs: () => timeCommand(['report', folder]) });
  const { calls }: Summary = JSON.parse(readFileSync(join(folder, 'report/summary.json'), 'utf8'));
  if (calls.find(({ name }) => name === 'step N')?.count !== ranks * steps)
    throw new Error('the steps are not one row');
  const what = 'report on a million ranges named "step N"';
  return [
    { what, unit: 's', ours: runs.map(({ seconds }) => seconds), target: { atMost: 10 } },
    { what: 'its CPU time', unit: 's', ours: runs.map(({ cpuSeconds }) => cpuSeconds) },
    { what: 'its memory', unit: 'MB', ours: runs.map(({ megabytes }) => megabytes), target: { atMost: 400 } },
  ];
}

/** Every tenth step ends in a barrier, to which the ranks come late in turn. */
function writeRank(folder: string, rank: number): void {
  const origin = { boot_ns: '0', real_ns: '1700000000000000000' };
  const process = { host: 'node', pid: 1 + rank, rank, rank_source: 'mpi', size: ranks, run: '1.0', origin };
  const writer = new TraceWriter(join(folder, `${rank}.rhpc.zst`), { source: 'rocprof-hpc', ...process });
  const world = { library: 'mpi', id: '1', name: 'MPI_COMM_WORLD', size: ranks, rank, members: `0-${ranks - 1}` };
  const barrier = { communicator: JSON.stringify(world), operation: 'barrier', root: -1 };
  const flags = MessageFlag.posted | MessageFlag.completed;
  for (let step = 1; step <= steps; step++) {
    const [sequence, end] = [step / 10, step * stepNs];
    if (Number.isInteger(sequence)) {
      const start = end - (sequence % ranks === rank ? 500 : 3000);
      const call = writer.add('call', { start, end: end - 100, api: Api.mpi, name: 'MPI_Barrier' });
      writer.add('collective', { ...barrier, call, flags, sequence });
    }
    writer.add('call', { start: end - stepNs, end, api: Api.pushedRange, name: `step ${rank * steps + step}` });
  }
  writer.close();
}
