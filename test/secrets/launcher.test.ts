// What the launcher prints has no secret, and the app still gets its own.
import { expect, test } from 'vitest';
import { cli, run } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';

test.each([
  [['--echo', 'env', 'HF_TOKEN=hush', 'sh', '-c', 'app --key hush'], "env 'HF_TOKEN=***' sh -c 'app --key ***'"],
  [['HF_TOKEN=hush', 'true'], "'HF_TOKEN…' is neither a program"],
  [['./train --api-key hush'], "no program './train…'"],
  [['postgres://me:hush@host'], "no program 'postgres…'"],
  [['report', '.', '--password=hush'], "unknown option '--password=***'"],
  [['report', 'https://hush@host/traces'], 'https://***@host/traces'],
])('a message about %j has no secret', async (words, wanted) => {
  const { all } = await cli(words, { all: true, cwd: scratchFolder() });
  expect(all).toContain(wanted);
  expect(all).not.toContain('hush');
});

test('the log of a launch has no secret, and the app gets it', async () => {
  const env = { ROCPROF_LOG_LEVEL: 'env', ROCPROF_HPC_RANK_PATTERN: 'token=hush(.)' };
  const { stdout, stderr } = await cli(['-d', scratchFolder(), 'echo', '--token', 'hush'], { env });
  expect([stdout, stderr]).toEqual(['--token hush', expect.stringContaining("echo --token '***'")]);
  expect(stderr).not.toContain('hush');
});

test('a job script takes its secrets from variables, and gives the app the words that were typed', async () => {
  const env = { MY_URL: 'postgres://me:hush1@host/db?sig=hush2' };
  const app = ['./app', '', '--key', "hush'3", env.MY_URL, "--pw=hush'3", '', 'sh', '-c', 'x --token $T --key hush4 y'];
  const { stdout: script, stderr } = await cli(['template', 'mpi', '--', ...app], { env });
  expect(script + stderr).not.toContain('hush');
  expect(stderr).toMatch(/from JOB_SECRET_1, MY_URL, JOB_SECRET_2; .* export JOB_SECRET_1, JOB_SECRET_2$/);
  const printApp = ['bash', '-c', `${/^app=.*/m.exec(script)[0]}\nprintf '%s\\n' "\${app[@]}"`];
  const given = await run(printApp, { env: { ...env, JOB_SECRET_1: "hush'3", JOB_SECRET_2: 'hush4' } });
  expect(given.stdout.split('\n')).toEqual(app);
  expect(await run(printApp, { env })).toMatchObject({ stdout: '', stderr: expect.stringContaining('JOB_SECRET_1') });

  const refused = await cli(['template', 'mpi', '--sbatch=--export=ALL,HF_TOKEN=hush'], { all: true });
  expect(refused).toMatchObject({ exitCode: 2, all: expect.not.stringContaining('hush') });
});
