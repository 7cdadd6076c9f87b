// What the launcher prints has no secret, and the app still gets its own.
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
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
