// The merge's entry: from paths to a `Merge`, which lives as long as its scratch folder.
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { formatDuration } from '../base/units.ts';
import { diagnose } from '../findings/index.ts';
import { isStillWritten } from '../findings/stopped/freshness.ts';
import { leastUsualNs } from '../findings/stopped/usual-times.ts';
import { verdictOf } from '../findings/verdict.ts';
import { peerGroupsOf } from '../findings/work/peer-groups.ts';
import { type LastEventsOptions, mergeLastEvents } from '../merge/last-events.ts';
import { LocalRunner } from '../merge/local-runner.ts';
import { planMerge } from '../merge/plan.ts';
import { JobReplay } from '../merge/replay.ts';
import { type PassResults, passRunner, runPasses, runSurvey } from '../merge/run-passes.ts';
import { streamCollectives, streamCriticalPath, streamMessages, streamWaits } from '../merge/streams.ts';
import type { FilePart, Job } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { Merge, MergeOptions } from '../model/merge.ts';
import { readEvents, readState } from '../read/events.ts';
import { readJob } from '../read/job.ts';
import { type NamedJob, nameJob } from '../read/named-job.ts';
import { isOutOfRoom, noScratch, Scratch } from '../store/scratch.ts';
import { withTrace } from '../store/trace-file.ts';
import { divideTime } from '../summarise/division.ts';
import { withHostLosses } from '../summarise/efficiency.ts';
import { functionsByRank, stackTimesOf } from '../summarise/functions.ts';
import { heatMapOf } from '../summarise/heat-map.ts';
import { JobSamples } from '../summarise/job-samples.ts';
import { addLosses } from '../summarise/losses.ts';
import { noteOnLostBinaries } from '../summarise/notes.ts';
import type { StackSource } from '../summarise/stack-tree.ts';
import { summarise } from '../summarise/summarise.ts';
import { dropTimes } from '../summarise/untimed.ts';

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
): Promise<StackSource & Pick<Merge, 'summary' | 'settings'>> {
  return withScratch(options, async (scratch) => {
    const job = await readJob(paths, () => scratch.path(), options).catch((error) => scratch.refuse(error));
    const named = await nameJob(job, options);
    const results = mergeLastEvents(named.job, named.settings, { ...options, leastCountedNs: leastUsualNs });
    return conclude(named, results, scratch, options);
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

async function merge(paths: readonly string[], options: MergeOptions, scratch: Scratch): Promise<Merge> {
  const local = new LocalRunner();
  const runner = options.runner ?? local.run;
  const folder = (): string => scratch.path();
  // The survey needs no scratch disk but to be shared out.
  const survey = (traces: FilePart[]) =>
    runSurvey(traces, folder, runner, options).catch((error) =>
      isOutOfRoom(error) ? undefined : scratch.refuse(error),
    );
  let named: NamedJob | undefined;
  let results: PassResults;
  try {
    named = await nameJob(await readJob(paths, folder, options, survey), options);
    checkPart(named.job, options.analyse);
    results = await runPasses(planMerge(named.job, named.settings), folder(), runner, options);
  } catch (error) {
    if (!named || !options.mayLackWaits || !isOutOfRoom(error)) return scratch.refuse(error);
    return withoutWaits(named, scratch, options, noScratch(scratch.parent, error));
  } finally {
    await local.close();
  }
  return conclude(named, results, scratch, options);
}

function checkPart({ endNs }: Job, part: MergeOptions['analyse']): void {
  if (!part || part.startNs < Math.min(part.endNs, endNs)) return;
  throw new UsageError(
    `--analyse selects nothing: give a start before its end, within the job's ${formatDuration(endNs)}`,
  );
}

async function withoutWaits(named: NamedJob, scratch: Scratch, options: MergeOptions, refusal: Error): Promise<Merge> {
  scratch.discardFiles();
  for (const process of named.job.processes) process.matchedStrays = undefined;
  const merge = await conclude(
    named,
    mergeLastEvents(named.job, named.settings, { ...options, leastCountedNs: () => 0 }),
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

async function conclude(named: NamedJob, passed: PassResults, scratch: Scratch, options: MergeOptions): Promise<Merge> {
  const { job, settings, attachments, symbols, sites } = named;
  for (const [process, damage] of passed.damage.entries()) job.processes[process].damage.push(...damage);
  const { clocks } = passed;
  const results = { ...passed, samples: await JobSamples.of(passed, symbols) };
  const sources: Pick<Merge, 'events' | 'stacks' | 'symbols' | 'locate'> = {
    events: (process, window) => {
      const wanted =
        window && ((firstNs: number, lastNs: number) => lastNs >= window.startNs && firstNs <= window.endNs);
      return readEvents(process, { settings, clock: clocks[process.node], wanted, ownNames: true });
    },
    stacks: ({ trace }, only) => withTrace(trace, (file) => (only ? file.someStacks(only) : file.stacks())),
    symbols,
    locate: sites.locate,
  };
  const stored = attachments.slurm[job.run.job ?? ''] ?? null;
  const summary = await summarise(results, sources, sites, (await options.askSlurm?.(job, stored)) ?? stored);
  const local = new LocalRunner();
  const replay = new JobReplay(
    passed,
    (...task) => passRunner(scratch.path(), options.runner ?? local.run, options.onProgress)(...task),
    { job, ...sources, scratch: () => scratch.path() },
    new Set(summary.ranks.flatMap(({ rank, complete }) => (complete ? [] : rank))),
  );
  summary.notes.push(...noteOnLostBinaries(symbols.lostBinaries()));
  const merged: Merge = {
    ...{ job, clocks, settings, summary, ...sources },
    get scratch() {
      return scratch.path();
    },
    batch: named.batch,
    sites: [...new Set([...summary.sites.map(({ address }) => address), ...sites.all])],
    get heatMap() {
      return heatMapOf(results, summary);
    },
    work: results.work,
    matrix: results.messages.matrix,
    gaugeBands: results.gaugeBands,
    state: (process) => readState(process, clocks[process.node]),
    functions: () => functionsByRank(results),
    stackTimes: (rank) => stackTimesOf(results, rank),
    messages: () => streamMessages(results),
    collectives: () => streamCollectives(results),
    waits: (only) => streamWaits(results, only),
    criticalPath: () => streamCriticalPath(results),
    async replay(scenarios) {
      const replayed = await replay.replay(scenarios).finally(() => local.close());
      summary.replay_error = replayed.error;
      return replayed;
    },
    queues: () => peerGroupsOf(results).flatMap(({ role, tasks }) => (tasks ? role : [])),
    placeOf: (place) => results.endpoints.catalogue.places[place],
  };

  const isRunning = options.live === undefined && (await isStillWritten(job.processes));
  if (isRunning) summary.notes.unshift('The job is still running, and this is what it has recorded so far.');
  Object.assign(summary, await diagnose(merged, looseEndsOf(results), options.live ?? isRunning, results));
  if (replay.error === undefined) await merged.replay([]);
  addLosses(results, summary.ranks);
  if (job.processes[0].info.recordsDurations) {
    summary.time = divideTime(summary);
    summary.efficiency = withHostLosses(summary);
  } else dropTimes(summary, job);
  Object.assign(summary, verdictOf(results, summary));
  return merged;
}

function looseEndsOf({ collectives, messages, progress, endpoints }: PassResults): LooseEnds {
  const communicators = new Map(endpoints.catalogue.communicators.map((one) => [one.key, one]));
  return { collectives: [...collectives.loose.values()].flat(), messages: messages.loose, progress, communicators };
}
