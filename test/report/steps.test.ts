// Steps, roles and own work, as `query` gives them.
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { ms, summaryOf } from '../support/jobs.ts';
import { slowingJob } from './jobs.ts';

test("query's tables add up to the summary's steps and roles", async () => {
  const job = slowingJob();
  const { stdout } = await cli([
    'query',
    job,
    `SELECT (SELECT sum(steps) FROM steps) AS count,
      (SELECT min(start_ns) FROM steps) AS start_ns, (SELECT max(end_ns) FROM steps) AS end_ns,
      (SELECT min(step) FROM own_work WHERE rank = 2 AND work_ns = ${9 * ms}) AS slow_from,
      (SELECT sum(work_ns) FROM own_work WHERE rank = 2 AND step IS NOT NULL) AS summed,
      (SELECT steps_work_ns FROM ranks WHERE rank = 2) AS whole,
      (SELECT string_agg(ranks, ' ' ORDER BY ranks) FROM ranks AS r JOIN roles ON role = name WHERE rank IN (0, 4)) AS peers`,
    '--json',
  ]);
  const [row] = JSON.parse(stdout);
  const { steps, ranks } = await summaryOf(job);
  const { work_ns } = ranks[2].in_steps;
  const { count, start_ns, end_ns, changes } = steps;
  expect(row).toEqual({
    count,
    start_ns,
    end_ns,
    slow_from: changes[0].step,
    summed: work_ns,
    whole: work_ns,
    peers: '0-3 4',
  });
});
