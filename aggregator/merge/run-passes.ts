// Runs the passes in order, and adds up their tasks' results.
import { rm } from 'node:fs/promises';
import { ClockEvidence, solveClocks } from '../align/index.ts';
import { addTo } from '../base/numbers.ts';
import type { PathActivities } from '../causes/path-activities.ts';
import type { RootCauses } from '../causes/root-causes.ts';
import { type CatalogueItems, joinCatalogues } from '../match/catalogue.ts';
import type { Endpoints } from '../match/join.ts';
import { alignTime } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { MergeOptions, TaskRunner } from '../model/merge.ts';
import { addTotals, emptyTotals, type JobTotals } from '../profile/totals.ts';
import { load, store } from '../store/scratch.ts';
import { addSpill, type Blocks, emptySpill, type Spill } from '../store/spill.ts';
import { addCollectiveTotals, type CollectiveTotals, emptyCollectiveTotals } from '../waits/collective-totals.ts';
import { addMessageTotals, emptyMessageTotals, type MessageTotals } from '../waits/messages.ts';
import type { ScannedRank } from './passes/scan.ts';
import type { SweepResult } from './passes/sweep.ts';
import { type Plan, ranksOfTask, scanTasks } from './plan.ts';
import { inputFile, type PassName, type passes, resultFile, storePlan } from './tasks.ts';

export interface PassResults {
  plan: Plan;
  ranks: ScannedRank[];
  totals: JobTotals;
  /** Rows of ranks by bins of time. */
  exposedNs: Float64Array;
  progress: LooseEnds['progress'];
  endpoints: Endpoints;
  clocks: NodeClock[];
  messages: MessageTotals;
  collectives: CollectiveTotals;
  causes: RootCauses;
  waits: Blocks;
  path: Spill;
  pathActivities: PathActivities;
}

const stages: Record<PassName, string> = {
  scan: 'reading traces',
  clocks: 'aligning clocks',
  waits: 'matching',
  sweep: 'finding root causes',
  path: 'following the critical path',
};

type RunPass = <Name extends PassName>(
  pass: Name,
  count: number,
  input: Parameters<(typeof passes)[Name]>[1],
  fold: (result: Awaited<ReturnType<(typeof passes)[Name]>>) => void,
) => Promise<void>;

export async function runPasses(
  plan: Plan,
  scratch: string,
  runner: TaskRunner,
  onProgress: MergeOptions['onProgress'],
): Promise<PassResults> {
  storePlan(scratch, plan);
  const run: RunPass = async (pass, count, input, fold) => {
    store(scratch, inputFile(pass), input);
    let done = 0;
    onProgress?.(stages[pass], done, count);
    await runner(scratch, pass, count, () => onProgress?.(stages[pass], ++done, count));
    for (let task = 0; task < count; task++) fold(load(scratch, resultFile(pass, task)));
  };

  const scanned = await scanRanks(plan, run);
  const { endpoints, ranks } = scanned;

  const clocks = await alignClocks(plan, run, endpoints);

  const messages = emptyMessageTotals(plan.job);
  const collectives = emptyCollectiveTotals();
  const unsettled = emptySpill();
  await run('waits', plan.waitTasks, { endpoints, clocks }, (result) => {
    addSpill(unsettled, result.spill);
    addMessageTotals(messages, result.messages);
    addCollectiveTotals(collectives, result.collectives);
  });

  alignScanned(plan, ranks, scanned.progress, clocks);
  const swept = await sweepWaits(plan, run, scanned, unsettled);
  await Promise.all(unsettled.paths.map((path) => rm(path)));

  const pathActivities: PathActivities = new Map();
  await run('path', scanTasks(plan) * plan.pathSlices, { path: swept.path, clocks }, (found) => {
    for (const [key, ns] of found) addTo(pathActivities, key, ns);
  });
  return { plan, ...scanned, clocks, messages, collectives, ...swept, pathActivities };
}

type Scanned = Pick<PassResults, 'ranks' | 'totals' | 'exposedNs' | 'progress' | 'endpoints'>;

async function scanRanks(plan: Plan, run: RunPass): Promise<Scanned> {
  const { job, timeBins, ranksPerRow } = plan;
  const exposedNs = new Float64Array(Math.ceil(job.size / ranksPerRow) * timeBins.bins);
  const scanned: Omit<Scanned, 'endpoints'> = { ranks: [], totals: emptyTotals(), exposedNs, progress: [] };
  const spill = emptySpill();
  const catalogues: CatalogueItems[] = [];
  await run('scan', scanTasks(plan), null, (result) => {
    addSpill(spill, result.spill);
    catalogues.push(result.catalogue);
    for (const rank of result.ranks) scanned.ranks.push(rank);
    addTotals(scanned.totals, result.totals);
    for (const [row, bins] of result.exposedNs)
      for (const [bin, ns] of bins.entries()) exposedNs[row * timeBins.bins + bin] += ns;
    for (const { damage, progress } of result.processes) {
      job.processes[scanned.progress.length].damage.push(...new Set(damage));
      scanned.progress.push(progress);
    }
  });
  const endpoints = { spill, catalogue: joinCatalogues(job, catalogues) };
  return { ...scanned, endpoints };
}

async function alignClocks({ job, clockTasks }: Plan, run: RunPass, endpoints: Endpoints): Promise<NodeClock[]> {
  const evidence = new ClockEvidence(job);
  if (job.nodes.length > 1) await run('clocks', clockTasks, endpoints, (found) => evidence.absorb(found));
  return solveClocks(job, evidence);
}

/** The scan ran before the clocks were known. */
function alignScanned({ job }: Plan, ranks: ScannedRank[], progress: LooseEnds['progress'], clocks: NodeClock[]): void {
  const mains = job.processes.filter(({ main }) => main);
  for (const [index, rank] of ranks.entries()) {
    const clock = clocks[mains[index].node];
    // Shifted as a whole, so that its durations stay those of its own clock.
    const shiftNs = alignTime(clock, rank.endNs) - rank.endNs;
    for (const field of ['startNs', 'endNs', 'workStartNs', 'workEndNs'] as const) rank[field] += shiftNs;
    if (rank.summedFromNs !== null) rank.summedFromNs += shiftNs;
  }
  for (const { index, node } of job.processes) {
    const { lastCall } = progress[index];
    if (lastCall) lastCall.endNs = alignTime(clocks[node], lastCall.endNs);
  }
}

async function sweepWaits(plan: Plan, run: RunPass, { ranks, endpoints }: Scanned, waits: Spill): Promise<SweepResult> {
  const startNs = new Float64Array(plan.job.size).fill(Number.NaN);
  const taskOfRank = new Int32Array(plan.job.size);
  for (const rank of ranks) startNs[rank.rank] = rank.startNs;
  for (let task = 0; task < scanTasks(plan); task++) {
    for (const [{ rank }] of ranksOfTask(plan, task)) taskOfRank[rank] = task;
  }
  const last = ranks.reduce((a, b) => (b.endNs > a.endNs ? b : a));
  const input = {
    waits,
    places: endpoints.catalogue.places.length,
    startNs,
    taskOfRank,
    lastRank: last.rank,
    endNs: last.endNs,
  };
  let swept!: SweepResult;
  await run('sweep', 1, input, (result) => {
    swept = result;
  });
  return swept;
}
