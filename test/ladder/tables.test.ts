import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { identityKeys } from '../../aggregator/model/process-info.ts';
import { involvesOthers } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { isOn, switchWords } from '../../tables/switches.ts';
import { mustRun } from '../support/cli.ts';
import { ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

test('the merge, the front and the recorder agree on what is on', async () => {
  const on = [...switchWords.on, 'TRUE', ' On ', '2', '010'];
  const off = [...switchWords.off, '', ' ', '00', '-1', '1x', 'yess', 'o n'];
  const words = [...on, ...off];
  const expected = words.map((word) => Number(on.includes(word))).join('');
  expect(words.map((word) => Number(isOn(word))).join('')).toBe(expected);

  const script = '. "$0"; for word; do rhpc_is_on "$word" && printf 1 || printf 0; done';
  const front = await mustRun(['bash', '-c', script, installed('launcher/shell/environment.sh'), ...words]);
  expect(front.stdout).toBe(expected);

  const cwd = scratchFolder();
  const main = 'int main(int, char** words) { while (*++words) printf("%d", rhpc::MeansOn(*words)); }';
  writeFileSync(join(cwd, 'on.cc'), `#include <cstdio>\n#include "base/switches.h"\n${main}`);
  await mustRun(['c++', '-std=c++17', `-I${installed('native')}`, `-I${installed('dist/generated')}`, 'on.cc'], {
    cwd,
  });
  expect((await mustRun([join(cwd, 'a.out'), ...words])).stdout).toBe(expected);
});

test('the recorder writes no key of the info that the model lacks, and all that name a process', () => {
  const text = (path) => readFileSync(installed(path), 'utf8');
  const keysIn = (source, pattern) => Array.from(source.matchAll(pattern), ([, key]) => key);
  const model = text('aggregator/model/process-info.ts');
  const known = keysIn(model.slice(model.indexOf('interface Abilities')), /^ {2}(\w+)\??:/gm);
  const files = readdirSync(installed('native'), { recursive: true }).filter((file) => file.endsWith('.cc'));
  const set = files.flatMap((file) => keysIn(text(`native/${file}`), /(?:SetInfo\w*|set_info)\(\s*"(\w+)"/g));
  const added = keysIn(
    (text('native/recorder/session.cc') + text('native/process/identity.cc')).match(/\binfo\.\w+\(".*/g).join(),
    /\.Add\w*\("(\w+)"/g,
  );
  expect(set.length).toBeGreaterThan(15);
  expect([...set, ...added].filter((key) => !known.includes(key))).toEqual([]);
  expect(identityKeys.filter((key) => !added.includes(key))).toEqual([]);
});

test("Open MPI's extensions involve other ranks, as the standard's calls do", () => {
  const calls = ['MPIX_Allreduce_init', 'MPI_File_write_all', 'ncclSend', 'MPI_File_write_at', 'hipMalloc'];
  expect(calls.map(involvesOthers)).toEqual([true, true, true, false, false]);
});

test('a mismatch is not laid to a pair type, which may stand for another', async () => {
  const folder = simulate(3, function* (rank, calls) {
    const fields = rank === 1 ? { datatype: 'MPI_FLOAT_INT', count: 2, bytes: 16 } : { datatype: 'MPI_DOUBLE' };
    yield calls.collective('allgather', undefined, fields);
  });
  expect((await summaryOf(folder)).findings).toMatchObject([{ ranks: [1], evidence: { differs_in: 'count' } }]);
});

describe('a trace without an end', () => {
  async function verdictWith(info) {
    const folder = scratchFolder();
    const trace = traceOf(folder, 0, 1, info);
    trace.add('call', { start: 0, end: ms, api: Api.mpi, name: 'MPI_Init' });
    trace.close(null);
    return (await summaryOf(folder)).verdict;
  }

  test.each([
    [{}, /fell silent/],
    [{ source: 'pytorch' }, /files of rank 0 are cut/],
    [{ recordsEnding: false }, /files of rank 0 are cut/],
    [{ source: 'pytorch', recordsEnding: true }, /fell silent/],
  ])('with %j is read by what it can tell', async (info, verdict) => expect(await verdictWith(info)).toMatch(verdict));
});
