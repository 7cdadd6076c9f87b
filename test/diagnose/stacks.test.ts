import { describe, expect, test } from 'vitest';
import { SampleFlag } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { asleep, hungJob, main } from './hung-job.ts';
import { findingsOf } from './jobs.ts';

const { blocked, inCall, collecting } = SampleFlag;

const hangOf = async (threads) =>
  findingsOf(await summaryOf(hungJob(4, (rank) => (rank === 3 ? threads : undefined))), 'hang')[0];

describe('a hang names the line of the absent rank', () => {
  const loading = [main(38), '/app/data.py:21 load', '/usr/lib/python3.11/queue.py:171 Queue.get', ...asleep];

  test('above the libraries in which it sleeps', async () => {
    const { text, evidence } = await hangOf([[[loading, blocked]], [[asleep, blocked]]]);
    expect(text).toContain(
      'Rank 3 was in `load` (data.py:21), called from `main` (train.py:38), and blocked there in `Queue.get`. "',
    );
    expect(evidence).toMatchObject({ function: 'load', file: '/app/data.py', line: 21 });
  });

  test('in the loop that it does not leave, and not in what that called last', async () => {
    const inLoop = (line, callee) => [[main(39), `/app/solve.py:${line} converge`, `/app/solve.py:3 ${callee}`], 0];
    const { text } = await hangOf([[inLoop(11, 'smooth'), inLoop(11, 'smooth'), inLoop(12, 'norm')]]);
    expect(text).toContain(
      'in `converge` (solve.py:11), called from `main` (train.py:39), and running there in `smooth`.',
    );
  });

  test('with the odd one of its other threads, and whether it collects garbage', async () => {
    const worker = (frame) => [[['/app/pool.py:5 work', frame, ...asleep], blocked]];
    const [taking, reading] = [worker('/app/pool.py:9 take'), worker('/app/data.py:50 read')];
    const { text } = await hangOf([[[[main(38)], collecting]], taking, reading, taking]);
    expect(text).toContain(
      '`main` (train.py:38), and collecting garbage there. In rank 3, 1 other thread was in `read` (data.py:50) and 2 other threads were in `take` (pool.py:9).',
    );
  });

  test('and none where its running was not seen', async () => {
    const refused = { sampling: { ...sampled.sampling, refused: 'no perf' }, python: { version: '3.99', read: false } };
    const round = [[loading, blocked], ...Array(9).fill([[], 0])];
    const folder = hungJob(4, (rank) => (rank === 3 ? [round] : undefined), refused);
    const summary = await summaryOf(folder);
    expect(findingsOf(summary, 'hang')).toMatchObject([{ ranks: [3], text: expect.not.stringContaining('`') }]);
    expect(summary.notes.filter((note) => /samples|Python/.test(note))).toEqual([
      'On ranks 0-3, samples of running machine code are missing (no perf); on ranks 0-3, Python 3.99 is unknown to this release, so stacks lack its functions.',
    ]);
    // The waiting ranks are known by their calls' paths.
    const { stdout } = await cli(['status', folder, '--stacks']);
    expect(stdout).toContain('0-2    main (train.py:40) > reduce (train.py:30) > MPI_Allreduce\n3      (no stack)');
  });
});

describe('status --stacks', () => {
  const treeOf = async (folder) => {
    const { stdout } = await cli(['status', folder, '--stacks'], { reject: true });
    return stdout.slice(stdout.search(/^ranks +main threads/m)).split('\n');
  };

  test('puts like ranks together, wherever they poll, and folds idle helpers', async () => {
    const helper = [[['/lib/libgomp.so.1+0x110', ...asleep], blocked]];
    const proxy = (offset) => [[[`/lib/librccl.so.1+0x${offset}`, '/lib/libc.so.6+0x210'], 0]];
    const worker = [[['/app/pool.py:5 \x1b[2Jwork', ...asleep], blocked]];
    const stuck = [[[[main(38), '/app/data.py:21 load', ...asleep], blocked]], helper, helper, worker, worker];
    const folder = hungJob(6, (rank) => (rank % 4 === 1 ? [...stuck, proxy(`${rank}10`)] : undefined));
    expect(await treeOf(folder)).toEqual([
      'ranks  main threads',
      '0,2-4  main (train.py:40) > reduce (train.py:30) > MPI_Allreduce',
      '1,5    main (train.py:38) > load (data.py:21) > libc.so.6  [blocked for 60 s]',
      '',
      'ranks  other threads',
      '1,5    \\x1b[2Jwork (pool.py:5) > libc.so.6  [4 threads, blocked for 60 s]',
      '1,5    librccl.so.1',
      '',
      'Not shown: 4 idle helper threads of ranks 1,5.',
    ]);
  });

  test('does not show our own handler of the signal that ended the job', async () => {
    const inHandler = [main(38), '/lib/libm.so.6+0x110', '/lib/librocprof-hpc.so+0x110', ...asleep];
    const folder = hungJob(2, (rank) => (rank ? [[[inHandler, blocked | inCall]]] : undefined), sampled, 'SIGTERM');
    expect((await treeOf(folder)).at(-1)).toBe('1      main (train.py:38) > libm.so.6');
  });

  test('keeps to one screen, with the commonest stack and one of the absent, and --json has all', async () => {
    const deep = (rank) => [
      main(40),
      ...Array.from({ length: 30 }, (_, at) => `/app/a.py:${at === rank % 30 ? rank : 1} f${at}`),
    ];
    const folder = hungJob(90, (rank) => (rank >= 50 ? [[[deep(rank), blocked]]] : undefined));
    const lines = await treeOf(folder);
    expect(lines.length).toBeLessThanOrEqual(19);
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(120);
    expect(lines[1]).toMatch(/^0-89 +main \(train.py:40\)$/);
    expect(lines[2]).toMatch(/^0-49 +├ reduce \(train.py:30\) > MPI_Allreduce$/);
    const shown = lines.filter((line) => /^[5-8]\d .* > f29 \(a.py:\d+\) {2}\[blocked/.test(line)).length;
    const hidden = lines.map((line) => Number(/(\d+) other stacks?/.exec(line)?.[1] ?? 0)).reduce((a, b) => a + b);
    expect([shown > 0, shown + hidden]).toEqual([true, 40]);

    const { stack_tree } = JSON.parse((await cli(['status', folder, '--stacks', '--json'])).stdout);
    const leaves = (branch) => (branch.callees.length > 0 ? branch.callees.flatMap(leaves) : [branch]);
    expect(stack_tree.main_threads.flatMap(leaves)).toHaveLength(41);
  });
});
