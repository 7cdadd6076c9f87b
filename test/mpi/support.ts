// Runs programs under the library, and pairs their rows without the merge.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { parseRankList } from '../../aggregator/model/rank-list.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { compile, mpiNamed, mpirun, mpis } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

export const preload = installed('dist/librocprof-hpc.so');

const mpich5 = mpiNamed('mpich5');

/** The MPIs at hand, and MPICH 5 once more on the standard ABI. */
export const allAbis = [
  ...mpis,
  ...(mpich5 ? [{ ...mpich5, name: 'standard ABI', compilers: { c: `${mpich5.compilers.c}_abi` } }] : []),
];

export const program = (mpi, name, flags = []) => compile(mpi, `test/mpi/programs/${name}`, flags);

export const preloaded = (command, libraries = [preload]) => ['env', `LD_PRELOAD=${libraries.join(':')}`, ...command];

/** Runs a whole `mpirun` command line in a new folder. Gives its result, with `folder` and `traces` in rank order. */
export async function launch(mpi, ranks, command, env = {}) {
  const folder = scratchFolder();
  const result = await mpirun(mpi, ranks, command, { cwd: folder, env: { ROCPROF_OUTPUT_PATH: folder, ...env } });
  return { ...result, folder, traces: tracesOf(folder) };
}

export function tracesOf(folder) {
  return tracesIn(folder)
    .map(readTrace)
    .sort((a, b) => a.info.rank - b.info.rank);
}

/** As `launch`, with every rank traced, for a program that succeeds. */
export async function record(mpi, ranks, command, env = {}) {
  const result = await launch(mpi, ranks, preloaded(command), env);
  expect(result.exitCode, result.stderr).toBe(0);
  expect(result.traces.map(({ info }) => info.rank)).toEqual([...Array(ranks).keys()]);
  return result;
}

/** Without the line that every traced job ends with. */
export const noticesIn = (stderr) => stderr.replace(/\n?rocprof-hpc: to merge the traces.*/, '').trim();

function summed(rows) {
  const sums = {};
  for (const [name, count, bytes] of rows) {
    sums[name] = { count: (sums[name]?.count ?? 0) + Number(count), bytes: (sums[name]?.bytes ?? 0) + Number(bytes) };
  }
  return sums;
}

/** Counts and bytes by function, as the program's ranks reckoned them. */
export function tallied(folder) {
  const files = readdirSync(folder).filter((file) => file.startsWith('tally-'));
  const lines = files.flatMap((file) => readFileSync(join(folder, file), 'utf8').trim().split('\n'));
  return summed(lines.map((line) => line.split(' ')));
}

/** The same, from the traces' rows. */
export function recorded(traces) {
  const calls = traces.flatMap(({ call }) => call).filter(({ api }) => api === Api.mpi);
  return summed(calls.map(({ name, repeats, bytes }) => [name, 1 + repeats, bytes]));
}

/** The same, from a summary. */
export function reported({ calls }) {
  return summed(calls.map(({ name, count, bytes }) => [name, count, bytes]));
}

/** The completed messages, each as `{ send, receive }` rows with the `worldPeer` that they name and their `rank`. */
export function pairedMessages(traces) {
  const pairs = new Map();
  for (const { info, message } of traces) {
    const late = new Map(message.filter(has('numbered')).map((row) => [row.request, row]));
    for (const row of message.filter((row) => has('completed')(row) && !has('cancelled')(row))) {
      const { id, rank, members } = JSON.parse(row.communicator);
      const side = has('receive')(row) ? 'receive' : 'send';
      const ends = side === 'send' ? [rank, row.peer] : [row.peer, rank];
      const key = [id, ...ends, row.tag, (late.get(row.request) ?? row).sequence].join(' ');
      expect(pairs.get(key)?.[side], `a second ${side} of ${key}`).toBeUndefined();
      pairs.set(key, {
        ...pairs.get(key),
        [side]: { ...row, rank: info.rank, worldPeer: parseRankList(members)[row.peer] },
      });
    }
  }
  return [...pairs.values()];
}

export const has = (flag) => (row) => (row.flags & MessageFlag[flag]) !== 0;

/** Returns how many messages there are. */
export function expectMessagesToPair(traces) {
  const pairs = pairedMessages(traces);
  for (const { send, receive } of pairs) {
    expect(
      { from: receive?.worldPeer, to: receive?.rank, bytes: receive?.bytes },
      JSON.stringify(send ?? receive),
    ).toEqual({
      from: send?.rank,
      to: send?.worldPeer,
      bytes: send?.bytes,
    });
  }
  return pairs.length;
}

/** Each collective has one completed row on each member of its communicator, and they name one operation. */
export function expectCollectivesToMeet(traces) {
  const instances = new Map();
  for (const { info, collective } of traces) {
    for (const row of collective.filter(has('completed'))) {
      const { id, members, rank } = JSON.parse(row.communicator);
      expect(parseRankList(members)[rank]).toBe(info.rank);
      const key = `${id} ${row.sequence}`;
      instances.set(key, [...(instances.get(key) ?? []), { ...row, members, rank: info.rank }]);
    }
  }
  for (const rows of instances.values()) {
    const { members, operation } = rows[0];
    expect(rows.map((row) => [row.rank, row.members, row.operation])).toEqual(
      parseRankList(members)
        .sort((a, b) => a - b)
        .map((rank) => [rank, members, operation]),
    );
  }
  return [...instances.values()];
}
