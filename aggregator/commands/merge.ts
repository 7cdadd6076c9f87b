// The merge's entry: from paths to a `Merge`, which lives as long as its scratch folder.
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { diagnose } from '../findings/index.ts';
import { leastUsualNs } from '../findings/kinds/hang.ts';
import { verdictOf } from '../findings/verdict.ts';
import { type LastEventsOptions, mergeLastEvents } from '../merge/last-events.ts';
import { LocalRunner } from '../merge/local-runner.ts';
import { planMerge } from '../merge/plan.ts';
import { type PassResults, runPasses, runSurvey } from '../merge/run-passes.ts';
import { streamCollectives, streamCriticalPath, streamMessages, streamWaits } from '../merge/streams.ts';
import type { FilePart, Job } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { Merge, MergeOptions, Settings } from '../model/merge.ts';
import { readAttachments } from '../read/attachments.ts';
import { readEvents, readState } from '../read/events.ts';
import { readJob } from '../read/job.ts';
import { siteLocator } from '../read/locate.ts';
import { JobSymbols } from '../read/symbols/job-symbols.ts';
import { isOutOfRoom, noScratch, Scratch } from '../store/scratch.ts';
import { withTrace } from '../store/trace-file.ts';
import { functionsByRank } from '../summarise/functions.ts';
import { heatMapOf } from '../summarise/heat-map.ts';
import { JobSamples } from '../summarise/job-samples.ts';
import type { StackSource } from '../summarise/stack-tree.ts';
import { summarise } from '../summarise/summarise.ts';

export function withMerge<Result>(
  paths: readonly string[],
  options: MergeOptions,
  use: (merge: Merge) => Result | Promise<Result>,
): Promise<Result> {
  return withScratch(options, async (scratch) => use(await merge(paths, options, scratch)));
}

/** Where each rank is and what it waits for, from the traces' last events. The summary holds no more than that. */
export function readStates(
  paths: readonly string[],
  options: MergeOptions & Pick<LastEventsOptions, 'firstRows'>,
): Promise<StackSource & Pick<Merge, 'summary'>> {
  return withScratch(options, async (scratch) => {
    const job = await readJob(paths, () => scratch.path(), options).catch((error) => scratch.refuse(error));
    const results = mergeLastEvents(job, settingsOf(job, options), { ...options, leastCountedNs: leastUsualNs });
    return conclude(results, scratch, options);
  });
}

async function withScratch<Result>(options: MergeOptions, use: (scratch: Scratch) => Promise<Result>): Promise<Result> {
  const scratch = new Scratch(resolve(options.scratchParent ?? tmpdir()));
  try {
    return await use(scratch);
  } finally {
    await scratch.remove();
  }
}

const settingsOf = (job: Job, { settings }: MergeOptions): Settings => ({
  ...job.processes[0].info.configuration,
  ...settings,
});

async function merge(paths: readonly string[], options: MergeOptions, scratch: Scratch): Promise<Merge> {
  const local = new LocalRunner();
  const runner = options.runner ?? local.run;
  const folder = (): string => scratch.path();
  // The survey needs no scratch disk but to be shared out.
  const survey = (traces: FilePart[]) =>
    runSurvey(traces, folder, runner, options).catch((error) =>
      isOutOfRoom(error) ? undefined : scratch.refuse(error),
    );
  let job: Job | undefined;
  let results: PassResults;
  try {
    job = await readJob(paths, folder, options, survey);
    results = await runPasses(planMerge(job, settingsOf(job, options)), folder(), runner, options);
  } catch (error) {
    if (!job || !options.mayLackWaits || !isOutOfRoom(error)) return scratch.refuse(error);
    return withoutWaits(job, scratch, options, noScratch(scratch.parent, error));
  } finally {
    await local.close();
  }
  return conclude(results, scratch, options);
}

async function withoutWaits(job: Job, scratch: Scratch, options: MergeOptions, refusal: Error): Promise<Merge> {
  scratch.discardFiles();
  const merge = await conclude(
    mergeLastEvents(job, settingsOf(job, options), { ...options, leastCountedNs: () => 0 }),
    scratch,
    options,
  );
  const { summary } = merge;
  summary.collectives = [];
  summary.worst_collectives = [];
  summary.notes.unshift(
    `This report lacks messages, collectives, waiting, its causes, the critical path and functions: ${refusal.message}.`,
  );
  const refuse = (): never => {
    throw refusal;
  };
  return Object.assign(merge, { messages: refuse, collectives: refuse });
}

async function conclude(passed: PassResults, scratch: Scratch, options: MergeOptions): Promise<Merge> {
  const { job, settings } = passed.plan;
  for (const [process, damage] of passed.damage.entries()) job.processes[process].damage.push(...damage);
  const attachments = await readAttachments(job.attachments, job.skipped);
  const { clocks } = passed;
  const symbols = new JobSymbols(job.processes, attachments.symbols, settings);
  const results = { ...passed, samples: await JobSamples.of(passed, symbols) };
  const sources: Pick<Merge, 'events' | 'stacks' | 'symbols' | 'locate'> = {
    events: (process, window) => {
      const wanted =
        window && ((firstNs: number, lastNs: number) => lastNs >= window.startNs && firstNs <= window.endNs);
      return readEvents(process, { settings, clock: clocks[process.node], wanted, ownNames: true });
    },
    stacks: ({ trace }, only) => withTrace(trace, (file) => (only ? file.someStacks(only) : file.stacks())),
    symbols,
    locate: siteLocator(symbols),
  };
  const stored = attachments.slurm[job.run.job ?? ''] ?? null;
  const summary = await summarise(results, sources, (await options.askSlurm?.(job, stored)) ?? stored);
  const merged: Merge = {
    ...{ job, clocks, settings, summary, ...sources },
    get scratch() {
      return scratch.path();
    },
    heatMap: heatMapOf(results),
    matrix: results.messages.matrix,
    state: (process) => readState(process, clocks[process.node]),
    functions: () => functionsByRank(results),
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
