// The merge's entry: from paths to a `Merge`, which lives as long as its scratch folder.
import { tmpdir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { diagnose } from '../findings/index.ts';
import { verdictOf } from '../findings/verdict.ts';
import { LocalRunner } from '../merge/local-runner.ts';
import { planMerge } from '../merge/plan.ts';
import { type PassResults, runPasses } from '../merge/run-passes.ts';
import { streamCollectives, streamCriticalPath, streamMessages, streamWaits } from '../merge/streams.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { Merge, MergeOptions } from '../model/merge.ts';
import { readAttachments } from '../read/attachments.ts';
import { readEvents, readState } from '../read/events.ts';
import { readJob } from '../read/job.ts';
import { siteLocator } from '../read/locate.ts';
import { makeScratch, noScratch } from '../store/scratch.ts';
import { heatMapOf } from '../summarise/heat-map.ts';
import { summarise } from '../summarise/summarise.ts';

export async function withMerge<Result>(
  paths: readonly string[],
  options: MergeOptions,
  use: (merge: Merge) => Result | Promise<Result>,
): Promise<Result> {
  const scratch = makeScratch(resolve(options.scratchParent ?? tmpdir()));
  try {
    const merged = await merge(paths, options, scratch.path).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOSPC' || error.code === 'EDQUOT' ? noScratch(dirname(scratch.path), error) : error;
    });
    return await use(merged);
  } finally {
    await scratch.remove();
  }
}

async function merge(paths: readonly string[], options: MergeOptions, scratch: string): Promise<Merge> {
  const job = await readJob(paths, scratch, options);
  const settings = { ...job.processes[0].info.configuration, ...options.settings };
  const attachments = await readAttachments(job.attachments, job.skipped);
  const local = new LocalRunner();
  const plan = planMerge(job, settings);
  const results = await runPasses(plan, scratch, options.runner ?? local.run, options).finally(() => local.close());

  const { clocks } = results;
  const sources: Pick<Merge, 'events' | 'locate'> = {
    events: (process, window) => {
      const wanted =
        window && ((firstNs: number, lastNs: number) => lastNs >= window.startNs && firstNs <= window.endNs);
      return readEvents(process, { settings, clock: clocks[process.node], wanted, ownNames: true });
    },
    locate: siteLocator(job.processes, attachments.sites),
  };
  const stored = attachments.slurm[job.run.job ?? ''] ?? null;
  const summary = await summarise(results, sources, (await options.askSlurm?.(job, stored)) ?? stored);
  const merged: Merge = {
    ...{ job, clocks, settings, scratch, summary, ...sources },
    heatMap: heatMapOf(results),
    matrix: results.messages.matrix,
    state: (process) => readState(process, clocks[process.node]),
    messages: () => streamMessages(results),
    collectives: () => streamCollectives(results),
    waits: () => streamWaits(results),
    criticalPath: () => streamCriticalPath(results),
    placeOf: (place) => results.endpoints.catalogue.places[place],
  };

  Object.assign(summary, await diagnose(merged, looseEndsOf(results), options.live ?? false, results));
  summary.verdict = verdictOf(results, summary);
  return merged;
}

function looseEndsOf({ collectives, messages, progress, endpoints }: PassResults): LooseEnds {
  const communicators = new Map(endpoints.catalogue.communicators.map((one) => [one.key, one]));
  return { collectives: [...collectives.loose.values()].flat(), messages: messages.loose, progress, communicators };
}
