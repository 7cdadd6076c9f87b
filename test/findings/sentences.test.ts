// The places and figures in a finding's text.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { formatDuration } from '../../aggregator/base/units.ts';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';

test('where the peers call from another line, only the excess is told', async () => {
  const { findings, verdict } = await summaryOf(
    simulate(4, function* (rank, mpi) {
      mpi.site = rank === 3 ? 'app+0x300' : 'app+0x100';
      for (let step = 0; step < 20; step++) {
        mpi.work((rank === 3 ? 120 : 100) * ms);
        yield mpi.collective();
      }
    }),
  );
  const { own_ns, median_ns } = findings[0].evidence;
  expect(own_ns / median_ns).toBeCloseTo(1.2, 2);
  expect(verdict).toContain('1.20 times the median in its own code before MPI_Allreduce at app+0x300');
});

test('"between" names the usual call before, and "above all" the call with the most waiting', async () => {
  const { verdict } = await summaryOf(
    simulate(4, function* (rank, mpi) {
      function* meetAt(site, operation) {
        mpi.site = site;
        yield mpi.collective(operation);
      }
      for (let step = 0; step < 40; step++) {
        mpi.work(rank === 1 ? ms / 8 : 0);
        yield* meetAt('app+0x100', 'barrier');
        if (step % 13 === 0) yield* meetAt('app+0x200', 'allgather');
        mpi.work((rank === 1 ? 20 : 10) * ms);
        mpi.site = 'app+0x300';
        mpi.send((rank + 1) % 4);
        yield* meetAt('app+0x400', 'allreduce');
        yield mpi.receive((rank + 3) % 4);
      }
    }),
  );
  expect(verdict).toContain('above all in MPI_Allreduce at app+0x400');
  expect(verdict).toContain('between app+0x100 and MPI_Send at app+0x300');
});

const queries = [...readFileSync(installed('docs/methods/verdict.md'), 'utf8').matchAll(/`(SELECT .*?)`/g)];

test("the queries of docs/methods/verdict.md give the sentences' figures", async () => {
  const job = simulate(4, function* (rank, mpi) {
    for (let step = 0; step < 60; step++) {
      mpi.kernel('force_lj', (rank === 2 && step >= 40 ? 25 : 10) * ms);
      mpi.work(5 * ms);
      yield mpi.collective();
    }
  });
  const all = `SELECT [${queries.slice(0, -1).map(([, sql]) => `(${sql})::DOUBLE`)}] AS figures`;
  const [{ figures }] = JSON.parse((await cli(['query', job, all, '--json'])).stdout);
  const [stepNs, ownNs, peersNs, kernelNs, causedNs, waiting] = JSON.parse(figures);
  const { verdict, findings, steps } = await summaryOf(job);
  expect(stepNs).toBe(steps.changes[0].after_ns);
  expect(verdict).toContain(`works ${formatDuration(ownNs)} against its peers' ${formatDuration(peersNs)}`);
  expect(findings[0].evidence).toMatchObject({ own_ns: kernelNs, caused_wait_ns: causedNs });
  expect((await cli(['report', job])).stdout).toContain(`${Math.round(100 * waiting)}% waiting`);
});

test("and the last one a function's excess", async () => {
  function* program(rank, mpi) {
    mpi.caller = ['/app/run.py:5 main'];
    for (let step = 0; step < 20; step++) {
      mpi.run(50 * ms, [...mpi.caller, '/app/run.py:9 solve']);
      mpi.run((rank === 2 ? 40 : 10) * ms, [...mpi.caller, '/app/run.py:20 remesh']);
      yield mpi.collective();
    }
  }
  const job = simulate(4, program, () => sampled);
  const [{ ns }] = JSON.parse((await cli(['query', job, `SELECT (${queries.at(-1)[1]}) AS ns`, '--json'])).stdout);
  expect(ns).toBe(600 * ms);
  expect((await summaryOf(job)).verdict).toContain('600 ms more than its peers in `remesh`');
});
