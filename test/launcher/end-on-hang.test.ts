// What --end-on-hang has Slurm end. Scripts stand in for Slurm's commands.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { endHungStep } from '../../slurm/hung-job.ts';
import { scratchFolder } from '../support/traces.ts';
import { writeScript } from './support.ts';

afterEach(() => vi.unstubAllEnvs());

/** What `scancel` is given for a hung rank of job 7 that is in no step. */
async function cancelled(records, onlyJob) {
  const folder = scratchFolder();
  const shown = records.map((record) => `${record} JobState=RUNNING StartTime=100`).join('\n');
  writeFileSync(join(folder, 'cancelled'), '');
  writeScript(folder, 'scontrol', `echo '${shown}'`);
  writeScript(folder, 'scancel', `printf %s "$*" >>'${folder}/cancelled'`);
  vi.stubEnv('PATH', folder);
  await endHungStep([{ slurm: { SLURM_JOB_ID: '7' }, origin: { real_ns: String(200e9) } }], () => {}, onlyJob);
  return readFileSync(join(folder, 'cancelled'), 'utf8');
}

test.each([
  ['from outside a job, any job', ['JobId=7'], undefined, '7'],
  ['in a job, that job', ['JobId=7'], '7', '7'],
  ['in a job, no other that shares its folder', ['JobId=7'], '8', ''],
  ['in a heterogeneous job, any component', ['JobId=6 HetJobId=6', 'JobId=7 HetJobId=6'], '6', '7'],
  ["of an array, only the task that has the array's id", ['JobId=7 ArrayJobId=7 ArrayTaskId=3'], '7', '7_3'],
])('what is ended: %s', async (_, records, onlyJob, expected) => {
  expect(await cancelled(records, onlyJob)).toBe(expected);
});
