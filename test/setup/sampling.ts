// While a machine has no perf event, opening one waits for all its cores (`account_event` in Linux's events/core.c).
// That can take longer than a test's program lives, so one stays open while the tests run.
import { execa } from 'execa';
import { compile } from '../support/mpi.ts';

export async function setup() {
  const holder = execa(await compile(null, 'test/setup/sampling.c'), { reject: false });
  return async () => {
    holder.stdin.end();
    await holder;
  };
}
