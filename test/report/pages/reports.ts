// The pages that the browsers open. Each is made when first asked for, and serves both engines.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installed } from '../../../aggregator/base/installation.ts';
import { withMerge } from '../../../aggregator/commands/merge.ts';
import { reportPage } from '../../../aggregator/write/html/report-page.ts';
import { ms, simulate } from '../../support/jobs.ts';
import { scratchFolder } from '../../support/traces.ts';
import { gpuJob, longName, reportOf, ringJob, sampledJob, sleepingJob, slowingJob } from '../jobs.ts';

export function once(make) {
  let made = null;
  return () => {
    made ??= make();
    return made;
  };
}

/** Gives `{ file, folder, summary }`, with the summary as its file has it. */
export const reported = (traces) =>
  once(async () => {
    const { folder } = await reportOf(traces());
    const summary = JSON.parse(readFileSync(join(folder, 'summary.json'), 'utf8'));
    return { file: join(folder, 'report.html'), folder, summary };
  });

/** The same for a job whose summary is then changed. */
export const changed = (traces, change) =>
  once(() =>
    withMerge([traces()], {}, async (merge) => {
      const [file, summary] = [join(scratchFolder(), 'report.html'), { ...merge.summary, ...change(merge.summary) }];
      writeFileSync(file, await reportPage({ ...merge, summary }));
      return { file, summary };
    }),
  );

const many = (length, make) => Array.from({ length }, (_, index) => make(index));

export const ring = reported(ringJob);
export const gpu = reported(gpuJob);
export const slowing = reported(slowingJob);
export const sleeping = reported(sleepingJob);
export const hung = reported(() => installed('test/rccl/fixtures/stall-4'));

/** Rank 1 is slow in every step, and rank 3 stalls once, for far longer. */
export const twoFaults = reported(() =>
  simulate(6, function* (rank, calls) {
    for (let step = 0; step < 40; step++) {
      calls.work((rank === 1 ? 20 : 10) * ms + (rank === 3 && step === 30 ? 600 * ms : 0));
      yield calls.collective();
    }
  }),
);

export const sampled = changed(sampledJob, () => ({
  findings: [{ kind: 'straggler', ranks: [1], cost_ns: 1, text: 'Slow in `solve`.', functions: ['solve'] }],
}));

/** 75,000 ranks, of which 7777 is the slow one, with their hardware and 30,000 long names. */
export const large = changed(gpuJob, (summary) => {
  const agents = summary.nodes[0].agents.map((agent) => ({ ...agent, caches: many(600, (size) => ({ size })) }));
  const even = many(37_500, (index) => 2 * index);
  const kernel = summary.calls.find(({ name }) => name === longName);
  const named = (index) => `${longName.replace('int>(', `Tile${index}, int>(`)}`;
  return {
    job: { ...summary.job, size: 75_000 },
    ranks: many(75_000, (rank) => ({ ...summary.ranks[rank === 7777 ? 1 : 0], rank, host: `n${rank >> 3}` })),
    nodes: many(9375, (node) => ({ ...summary.nodes[0], host: `n${node}`, agents })),
    calls: many(30_000, (index) => {
      const spread = { ...kernel.spread, max_ns: (1 + (index % 9)) * ms, mean_ns: (index % 9 ? index % 9 : 0.5) * ms };
      return { ...kernel, name: named(index), spread: { ...spread, min_ns: 0, max_rank: index === 50 ? 60_000 : 0 } };
    }),
    collectives: many(12, (index) => ({
      ...summary.collectives[0],
      communicator: index === 11 ? 'even' : 'few',
      ranks: index === 11 ? even : [1, 3],
    })),
    findings: summary.findings.map((finding) => ({ ...finding, ranks: finding.ranks.map(() => 7777) })),
  };
});
