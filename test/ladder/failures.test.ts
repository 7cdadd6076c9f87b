import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execaSync } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { bytesIn } from '../../bench/bench.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { cli, rocprofHpc, run } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';

const cwd = scratchFolder();
beforeAll(() => generateJob(join(cwd, 'job'), { ranks: 4, steps: 300 }));

const canMount = !execaSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', cwd], { reject: false }).failed;
const isStack = /^\s+at |node:internal|terminate called/m;
const leftovers = /\.partial-|\.rocprof-hpc-merge-/;

describe.skipIf(!canMount)('on a full disk (needs mount namespaces)', () => {
  let reportBytes = 0;
  beforeAll(async () => {
    mkdirSync(join(cwd, 'full'));
    await cli(['report', 'job', '-d', 'whole'], { cwd, reject: true });
    reportBytes = bytesIn(join(cwd, 'whole'));
  });

  /** `full` holds so many bytes, and `$0` is rocprof-hpc. Gives the files that are left there. */
  async function expectOneLine(bytes, command, line) {
    const script = `mount -t tmpfs -o size=${bytes} none full; ${command} >/dev/null; status=$?; find full; exit $status`;
    const { exitCode, stdout, stderr } = await run(['unshare', '-rm', 'sh', '-c', script, rocprofHpc], { cwd });
    expect(stderr).not.toMatch(isStack);
    expect(stderr.split('\n').at(-1)).toMatch(line);
    expect(exitCode).toBe(1);
    expect(stdout).not.toMatch(leftovers);
    return stdout;
  }

  test.each(['csv', 'json', 'rocpd', 'parquet', 'otf2'])('-f %s says so, and the report stays', async (format) => {
    const left = await expectOneLine(
      reportBytes + 20e3,
      `$0 report job -d full -f ${format}`,
      /^rocprof-hpc: cannot write/,
    );
    expect(left).toContain('full/report.html');
  });

  test.each([
    ['$0 report job -d full', /cannot write to full/],
    ['$0 diff whole whole -d full', /cannot write to full/],
    ['$0 pack job -o full/job.tar', /cannot write full\/job.tar/],
    ['($0 report job --json >full/summary.json)', /cannot write to standard output \(ENOSPC\)/],
    ['($0 query job "FROM calls" --csv >full/calls.csv)', /cannot write to standard output/],
    ['($0 status job >/dev/full)', /cannot write to standard output/],
  ])('%s says so', (command, line) => expectOneLine(4096, command, line));

  test.each(['report job -d out -f parquet', 'query job "FROM calls, messages, waits LIMIT 1"'])(
    '%s says that scratch has no room for its tables',
    (command) => expectOneLine(900e3, `TMPDIR=$PWD/full $0 ${command}`, /cannot hold the job's tables.*set TMPDIR/),
  );
});

test('a fault of ours is one line too, even outside any promise, and its stack can be had', async () => {
  const fault = 'data:text/javascript,process.stdout.write = () => setImmediate(() => null.length)';
  const command = [process.execPath, '--import', fault, installed('dist/command.js'), '--help'];
  const { stderr, exitCode } = await run(command);
  expect(stderr).toMatch(/^rocprof-hpc: a fault in rocprof-hpc itself \(Cannot read properties of null.*$/);
  expect(exitCode).toBe(1);
  expect((await run(command, { env: { NODE_DEBUG: 'rocprof-hpc' } })).stderr).toMatch(isStack);
});

test.each([
  ['SIGINT', 'csv'],
  ['SIGTERM', 'otf2'],
  ['SIGHUP', 'parquet'],
  ['SIGKILL', 'rocpd'],
])('%s while -f %s is written leaves nothing behind', async (signal, format) => {
  const folder = scratchFolder();
  const report = cli(['report', 'job', '-d', folder, '-f', format], { cwd, env: { TMPDIR: folder } });
  // Stopped between two looks, it cannot finish before the signal comes.
  const isExporting = () =>
    existsSync(join(folder, 'report.html')) && readdirSync(folder).some((name) => name.startsWith('.partial-'));
  while (report.kill('SIGSTOP') && !isExporting()) {
    report.kill('SIGCONT');
    await setTimeout(5);
  }
  report.kill(signal);
  report.kill('SIGCONT');
  const ended = await report;
  expect(ended.signal).toBe(signal);
  expect(ended.stderr).not.toMatch(isStack);
  expect(readdirSync(folder).join()).not.toMatch(leftovers);
});
