// Runs the passes in order, and adds up their tasks' results.
import { join } from 'node:path';
import { ClockEvidence, solveClocks } from '../align/index.ts';
import { median } from '../base/numbers.ts';
import { type Endpoints, partitionsOfShelf } from '../match/join.ts';
import type { FilePart, NodeClock } from '../model/job.ts';
import type { MergeOptions, TaskRunner } from '../model/merge.ts';
import { alignThinning, heldToSteps, type Thinning } from '../model/thinning.ts';
import type { Survey } from '../read/survey.ts';
import { discard, load, PartWriter, type StoredPart } from '../store/scratch.ts';
import { addSpill, emptySpill, type Spill } from '../store/spill.ts';
import { addCollectiveTotals, type CollectiveTotals, emptyCollectiveTotals } from '../waits/collective-totals.ts';
import { addMessageTotals, emptyMessageTotals, type MessageTotals } from '../waits/messages.ts';
import { matchStrays } from './match-strays.ts';
import { tracesPerSurvey } from './passes/survey-traces.ts';
import { type Plan, partitionsOfTask, scanTasks } from './plan.ts';
import { addLinks, type Links, noLinks } from './replay.ts';
import { addScanned, alignScanned, emptyScanned, endpointsOf, type Scanned } from './scanned.ts';
import { type Stepped, stepsAndRoles } from './stepped.ts';
import { type Streams, streamsIfRoom } from './stream-links.ts';
import { type Swept, sweep } from './sweep.ts';
import { type PassName, type RunPass, resultFile, storeInput, storePlan, unfinishedTasks } from './tasks.ts';

export interface PassResults extends Scanned, Stepped, Swept {
  plan: Plan;
  /** If not, only the last events were matched: enough for hangs and the ranks' states, but not for waiting. */
  matchedAll: boolean;
  endpoints: Endpoints;
  clocks: NodeClock[];
  messages: MessageTotals;
  collectives: CollectiveTotals;
  /** What the replay goes by. */
  links?: Links;
  streams?: Streams;
  /** On the aligned clock. */
  thinning?: Thinning;
}

const fewestSurveys = 8;

const phases: Record<PassName, string> = {
  survey: 'listing traces',
  scan: 'reading traces',
  clocks: 'aligning clocks',
  pairs: 'comparing nodes',
  waits: 'matching',
  history: 'cutting the waits into slices',
  settle: 'weighing waits',
  causes: 'finding root causes',
  path: 'following the critical path',
  streams: 'ordering kernels',
  measure: 'replaying',
  replay: 'replaying with changes',
};

export function passRunner(scratch: string, runner: TaskRunner, onProgress: MergeOptions['onProgress']): RunPass {
  return async (pass, count, input, fold, onTaskDone) => {
    if (count === 0) return;
    storeInput(scratch, pass, input);
    let done = 0;
    onProgress?.(phases[pass], done, count);
    await runner(scratch, pass, count, () => {
      onTaskDone?.();
      onProgress?.(phases[pass], ++done, count);
    });
    for (let task = 0; task < count; task++) {
      fold(load(scratch, resultFile(pass, task)), task);
      discard([join(scratch, resultFile(pass, task))]);
    }
  };
}

/** Undefined for so few traces that tasks would gain nothing. */
export async function runSurvey(
  traces: FilePart[],
  scratch: () => string,
  runner: TaskRunner,
  { onProgress }: MergeOptions,
): Promise<Survey[] | undefined> {
  const tasks = Math.ceil(traces.length / tracesPerSurvey);
  if (tasks < fewestSurveys) return undefined;
  const surveys: Survey[] = [];
  await passRunner(scratch(), runner, onProgress)('survey', tasks, traces, (survey) => surveys.push(survey));
  return surveys;
}

export async function runPasses(
  plan: Plan,
  scratch: string,
  runner: TaskRunner,
  { onProgress, analyse, needsMatches = () => true }: MergeOptions,
): Promise<PassResults> {
  const run = passRunner(scratch, runner, onProgress);
  const { scanned, stays, endpoints } = await scanJob(plan, scratch, run, true);

  const clocks = await alignClocks(plan, run, endpoints);

  const messages = emptyMessageTotals(plan.job);
  const collectives = emptyCollectiveTotals();
  const found = emptySpill();
  const links = noLinks(endpoints.catalogue.places.length);
  const reachesNs = new Float64Array(plan.bucketEdgesNs.length - 1).fill(Number.POSITIVE_INFINITY);
  const clear = needsMatches(plan.settings) ? undefined : shelfClearer(plan, endpoints);
  await run(
    'waits',
    plan.waitTasks,
    {
      endpoints,
      stays,
      clocks,
      lastCallsNs: median(scanned.progress.flatMap(({ lastCall }) => lastCall?.endNs ?? [])),
    },
    (result) => {
      addSpill(found, result.spill);
      addLinks(links, result.links);
      for (let at = 0; at < reachesNs.length; at++) reachesNs[at] = Math.min(reachesNs[at], result.reachesNs[at]);
      addMessageTotals(messages, result.messages);
      addCollectiveTotals(collectives, result.collectives);
    },
    clear && (() => clear(unfinishedTasks(scratch, 'waits', plan.waitTasks))),
  );
  discard(stays.paths);
  clear?.([]);

  alignScanned(plan, scanned, clocks);
  const stepped = stepsAndRoles(plan, scanned.ranks, messages.pairs, analyse);
  const places = endpoints.catalogue.places.length;
  const thinning = plan.thinning && heldToSteps(alignThinning(plan.thinning, clocks), stepped.work);
  const swept = await sweep(plan, scratch, run, { found, reachesNs, ...scanned, clocks, places, ...stepped, thinning });
  const known = { plan, ...scanned, ...stepped, endpoints, clocks, messages, collectives, links, ...swept, thinning };
  return { ...known, matchedAll: true, streams: await streamsIfRoom(known, run) };
}

/** Kernels that are matched by their ends count otherwise in a rank's profile, so a job that has any is scanned twice. */
async function scanJob(
  plan: Plan,
  scratch: string,
  run: RunPass,
  isFirst: boolean,
): Promise<{ scanned: Scanned; stays: Spill; endpoints: Endpoints }> {
  storePlan(scratch, plan);
  const scanned = emptyScanned(plan);
  const written: Parameters<typeof endpointsOf>[1] = [];
  const stays = emptySpill();
  const strays: (StoredPart | undefined)[] = [];
  await run('scan', scanTasks(plan), null, (result) => {
    addScanned(scanned, result);
    addSpill(stays, result.stays);
    written.push({ shelves: result.shelves, catalogue: result.catalogue });
    for (const process of result.processes) strays.push(process.strays);
  });
  const endpoints = endpointsOf(plan, written);
  const paths = new Set(strays.flatMap((part) => part?.path ?? []));
  const parts = new PartWriter(join(scratch, 'matched.strays'));
  const hasMatched =
    isFirst && paths.size > 0 && matchStrays(plan.job, strays, endpoints.catalogue.communicators, parts);
  discard([...paths]);
  return hasMatched ? scanJob(plan, scratch, run, false) : { scanned, stays, endpoints };
}

/** Discards the shelves that none of the tasks `left` reads, so that endpoints make room for what is made of them. */
function shelfClearer(plan: Plan, endpoints: Endpoints): (left: number[]) => void {
  const kept = new Map(endpoints.shelves.entries());
  return (left) => {
    const partitions = left.flatMap((task) => [...partitionsOfTask(plan, task, plan.waitTasks)]);
    const needed = new Set(partitions.map((partition) => Math.floor(partition / partitionsOfShelf(endpoints))));
    for (const [shelf, paths] of kept) if (!needed.has(shelf) && kept.delete(shelf)) discard(paths);
  };
}

async function alignClocks(
  { job, clockTasks, pairTasks }: Plan,
  run: RunPass,
  endpoints: Endpoints,
): Promise<NodeClock[]> {
  const evidence = new ClockEvidence(job);
  if (job.nodes.length > 1) {
    const found: StoredPart[][] = [];
    await run('clocks', clockTasks, endpoints, (shares) => found.push(shares));
    await run('pairs', pairTasks, found, (joined) => evidence.absorb(joined));
    discard(found.map(([{ path }]) => path));
  }
  return solveClocks(job, evidence);
}
