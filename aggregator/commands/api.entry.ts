// What `import … from 'rocprof-hpc'` gives. aggregator/commands/api-types.ts describes it.
import { domainOfApi as domains } from '../../tables/records.ts';
import type { Merge } from '../model/merge.ts';
import type { EventSelection, Library, RankEvents } from './api-types.ts';
import { withMerge } from './merge.ts';

export const withJob: Library['withJob'] = (paths, use, { run, onProgress } = {}) =>
  withMerge([paths].flat(), { run, onProgress }, async (merge) => {
    let isOpen = true;
    try {
      return await use({
        summary: merge.summary,
        *events(selection) {
          if (!isOpen) throw new Error("a job's events can be read only inside withJob");
          yield* eventsOf(merge, selection);
        },
      });
    } finally {
      isOpen = false;
    }
  });

export const readSummary: Library['readSummary'] = (paths, options) =>
  withJob(paths, ({ summary }) => summary, options);

export const domainOfApi: Library['domainOfApi'] = domains;

function* eventsOf(merge: Merge, { ranks, time }: EventSelection = {}): Generator<RankEvents> {
  const wanted = ranks && new Set(ranks);
  for (const process of merge.job.processes) {
    if (wanted && !wanted.has(process.rank)) continue;
    for (const batch of merge.events(process, time)) yield { ...batch, rank: process.rank, pid: process.info.pid };
  }
}
