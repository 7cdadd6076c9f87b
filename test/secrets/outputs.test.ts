// No secret reaches a file or the terminal, from a rank, from an older trace or from another tool's file.
import { existsSync, readdirSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { openDatabase } from '../../aggregator/import/rocprofv3/sqlite.ts';
import { folderWith, json, rocprofv3 } from '../import/files.ts';
import { writeScript } from '../launcher/support.ts';
import { cli, mustRun, rocprofHpc, run } from '../support/cli.ts';
import { ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

const secret = 'hushZq7wXk2mVb9LpT4sNc8RdY3';
const argumentsWith = (value) => [
  ...['--api-key', value, `--password=${value}`, `hf_${value}`, `postgres://${value}@host`, '--tokenizer', 'gpt2'],
];
const masked = argumentsWith('***');
const filesIn = (folder) => ['', ...readdirSync(folder, { recursive: true })].map((name) => join(folder, name));

/** Those that have the secret in their name or their bytes, or in what zstd makes of those. */
async function leaksIn(folder) {
  const leaks = [];
  for (const path of filesIn(folder).filter((file) => statSync(file).isFile())) {
    const unpacked = path.endsWith('.zst') ? (await run(['zstd', '-dc', path])).stdout : '';
    if (`${path}${readFileSync(path, 'latin1')}${unpacked}`.includes(secret)) leaks.push(path);
  }
  return leaks;
}

async function packed(path, ...options) {
  const folder = scratchFolder();
  const bundle = join(folder, 'job.tar');
  const { stderr } = await mustRun([rocprofHpc, 'pack', path, '-o', bundle, ...options]);
  const names = (await mustRun(['tar', '-xvf', bundle, '-C', folder])).stdout.split('\n');
  return { folder, bundle, stderr, names };
}

/** As a release that masked nothing stored it. */
function olderJob(info = {}) {
  function* program(_, calls) {
    calls.work(ms);
    yield calls.collective('barrier');
  }
  return simulate(2, program, () => ({
    job: '7',
    command: ['./app', ...argumentsWith(secret)],
    environment: { NCCL_STORE: `https://${secret}@host` },
    configuration: { ROCPROF_X: `https://host?sig=${secret}` },
    slurm: { SLURM_JOB_NAME: `app --token ${secret}` },
    ...info,
  }));
}

test('a rank writes no secret, not even where its path has the arguments', async () => {
  const [cwd, app] = [scratchFolder(), await compile(anyMpi, 'test/slurm/steps.c')];
  const env = { NCCL_STORE: `https://host/?sig=${secret}`, OMP_API_KEY: secret };
  const command = [rocprofHpc, '-d', '%arg3%', '-o', '%args%', app, '1', ...argumentsWith(secret)];
  expect(await mpirun(anyMpi, 1, command, { cwd, env })).toMatchObject({ exitCode: 0 });
  expect(tracesIn(cwd)).toEqual([expect.stringContaining('/xxx/1_--api-key_xxx_--password=xxx_hf_xxx_')]);
  expect(await leaksIn(cwd)).toEqual([]);
  const { job } = await summaryOf(cwd);
  expect(job.command).toEqual([app, '1', ...masked]);
  expect(job.environment).toMatchObject({ NCCL_STORE: 'https://host/?sig=***', OMP_API_KEY: '***' });
});

test("an older trace's secrets are in no report, export or comparison, and the trace stays as it was", async () => {
  const [traces, out] = [olderJob(), scratchFolder()];
  const slurm = { name: `--token=${secret}`, partition: null, node_list: null, time_limit: null, state: 'COMPLETED' };
  writeFileSync(join(traces, 'slurm-7.rhpc.json'), JSON.stringify({ slurm: { 7: slurm } }));
  const before = tracesIn(traces).map((path) => readFileSync(path));
  const formats = ['--output-format', 'csv', 'json', 'rocpd'];
  const report = await mustRun([rocprofHpc, 'report', traces, '-d', join(out, 'report'), ...formats], { all: true });
  const summary = JSON.parse(readFileSync(join(out, 'report/summary.json'), 'utf8'));
  expect(summary.job).toMatchObject({ command: ['./app', ...masked], slurm: { name: '--token=***' } });

  const kept = join(scratchFolder(), 'summary.json');
  const job = { command: ['./old', '--token', secret], environment: { UCX_X: `a://${secret}@b` }, slurm };
  writeFileSync(kept, JSON.stringify({ ...summary, job: { ...summary.job, ...job } }));
  const diff = await mustRun([rocprofHpc, 'diff', kept, traces, '-d', join(out, 'diff')], { all: true });
  expect(diff.all).toContain('./old --token ***');
  expect(report.all + diff.all).not.toContain(secret.slice(0, 6));
  expect(await leaksIn(out)).toEqual([]);
  expect(await leaksIn(traces)).toHaveLength(3);
  expect(tracesIn(traces).map((path) => readFileSync(path))).toEqual(before);
});

test("Slurm's name for the job is masked before it is stored", async () => {
  const [traces, bin] = [olderJob({ slurm: { SLURM_JOB_ID: '7' } }), scratchFolder()];
  writeScript(bin, 'scontrol', 'exit 1');
  writeScript(bin, 'sacct', `echo '7|c|1699999999|Unknown|p|n0|5:00|RUNNING|app --token ${secret}'`);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  await mustRun([rocprofHpc, 'report', traces, '--ask-slurm'], { env });
  expect(readFileSync(join(traces, 'slurm-7.rhpc.json'), 'utf8')).toContain('app --token ***');
  expect(await leaksIn(traces)).toEqual(tracesIn(traces));
});

test('a bundle of older traces has no secret and reports the same, damage included', async () => {
  const traces = olderJob({ configuration: { ROCPROF_OUTPUT_FILE_NAME: '%argv%' } });
  const [first, second] = tracesIn(traces);
  truncateSync(second, statSync(second).size - 5);
  renameSync(first, join(traces, `app_--api-key_${secret}.rhpc.zst`));
  const { folder, bundle } = await packed(traces);
  expect(await leaksIn(folder)).toEqual([]);
  expect(await leaksIn(traces)).toHaveLength(2);
  const [before, after] = [await summaryOf(traces), await summaryOf(bundle)];
  const essence = ({ ranks, calls, findings }) => [ranks, calls, findings.map(({ kind }) => kind)];
  expect(essence(after)).toEqual(essence(before));
  expect(after.ranks.map(({ complete }) => complete)).toEqual([true, false]);
});

test('what cannot be read is not bundled, since it cannot be masked', async () => {
  const traces = olderJob({ command: ['./app'], environment: {}, configuration: {}, slurm: {} });
  const [first, second] = tracesIn(traces);
  writeFileSync(first, secret, { flag: 'a' });
  const bytes = readFileSync(second);
  bytes.write(secret, bytes.length - secret.length);
  writeFileSync(second, bytes);
  expect(await leaksIn(traces)).toHaveLength(2);
  expect(await leaksIn((await packed(traces)).folder)).toEqual([]);
});

test("a bundle has other tools' events, and neither their secrets nor the files beside them", async () => {
  const process = (pid) => rocprofv3({ pid, kernels: [['k', 10, 20 + pid, 1]] }).files['results.json'];
  const withSecret = (pid) => process(pid).replace('"./app"', json(['./app', ...argumentsWith(secret)]).slice(1, -1));
  const folder = folderWith({
    'r1/x_results.json.gz': withSecret(500),
    'r0/x_results.json': withSecret(600),
    'r0/x_600_shader_engine_0_1.att': 'waves',
    'service-account.json': json({ private_key: secret }),
    'data.csv': `name,password\nme,${secret}\n`,
    'notes.db': secret,
    'other.att': secret,
  });
  const { folder: unpacked, bundle, stderr, names } = await packed(folder, '--rank-pattern', '/r%rank%/');
  expect(stderr).toMatch(/left out \S+service-account.json.*packed 2 traces/s);
  expect(names.sort()).toEqual([
    'job.rhpc.json',
    'r0/x_600_shader_engine_0_1.att',
    'r0/x_results.json.rank-0.rhpc.zst',
    'r1/x_results.json.gz.rank-1.rhpc.zst',
  ]);
  expect(await leaksIn(unpacked)).toEqual([]);
  const before = await summaryOf(folder, { settings: { ROCPROF_HPC_RANK_PATTERN: '/r%rank%/' } });
  expect(before.job.command).toEqual(['./app', ...masked]);
  expect(await summaryOf(bundle)).toEqual({ ...before, skipped_files: [] });
  expect(await cli(['pack', join(folder, 'data.csv'), '-o', join(folder, 'none.tar')])).toMatchObject({ exitCode: 1 });
  expect(existsSync(join(folder, 'none.tar'))).toBe(false);
});

test('a single CSV file makes a bundle that can be read', async () => {
  const folder = folderWith(rocprofv3({ kernels: [['k', 10, 20, 1]] }).named('4321', /kernel_trace/));
  const { bundle } = await packed(join(folder, '4321_kernel_trace.csv'));
  expect((await summaryOf(bundle)).calls).toMatchObject([{ name: 'k', count: 1 }]);
});

test('the environment and the command line in a rocpd file stay out of reports and bundles', async () => {
  const out = scratchFolder();
  await mustRun([rocprofHpc, 'report', olderJob(), '-d', out, '--output-format', 'rocpd']);
  const file = join(out, 'rocpd/rank-0_results.db');
  const database = await openDatabase(file, { readOnly: false });
  const { name } = database.get(
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_info_process%'",
  );
  const values = [`./app -H Authorization: Bearer ${secret}`, json({ ANYTHING: secret })];
  database.run(`UPDATE "${name}" SET command = ?, environment = ?`, values);
  database.close();
  expect((await summaryOf(file)).job.command.join(' ')).toBe('./app -H Authorization: Bearer ***');
  expect(await leaksIn((await packed(file)).folder)).toEqual([]);
});

test("a report tells only the program of another run, and none of that run's arguments", async () => {
  const [traces, out] = [olderJob({ command: ['./app'] }), scratchFolder()];
  const origin = { boot_ns: '1', real_ns: '1600000000000000000' };
  traceOf(traces, 0, 1, { run: 'earlier', origin, command: ['/merger/plans/solver', secret] }).close();
  const { all } = await mustRun([rocprofHpc, 'report', traces, '-d', out], { all: true });
  expect(all).toContain('--run earlier picks another (1 rank, 2020-09-13T12:26:40.000Z, solver)');
  expect(JSON.parse(readFileSync(join(out, 'summary.json'), 'utf8')).other_runs).toMatchObject([
    { command: ['solver'] },
  ]);
  expect(await leaksIn(out)).toEqual([]);
});

test('results have the modes that the umask gives, and what lies in a shared temporary folder is private', async () => {
  const [cwd, app] = [scratchFolder(), await compile(anyMpi, 'test/slurm/steps.c')];
  const script = `umask 027; "$0" -d a/b "$1" 1 && "$0" --stage-dir "$2" -d staged "$1" 1 && "$0" pack a -o job.tar &&
    "$0" report a --stats --output-format csv json rocpd parquet otf2 && "$0" diff a staged -d diff`;
  const stage = scratchFolder();
  await mustRun(['sh', '-c', script, rocprofHpc, app, stage], { cwd });
  const modeOf = (path) => statSync(path).mode & 0o777;
  const wanted = (path) => (statSync(path).isDirectory() ? 0o750 : 0o640);
  const files = filesIn(cwd).slice(1);
  expect(files.length).toBeGreaterThan(30);
  expect(files.filter((path) => modeOf(path) !== wanted(path))).toEqual([]);
  expect(modeOf(join(stage, `rocprof-hpc-${process.getuid()}`))).toBe(0o700);
  expect(await withMerge([join(cwd, 'a')], {}, ({ scratch }) => modeOf(scratch))).toBe(0o700);
});
