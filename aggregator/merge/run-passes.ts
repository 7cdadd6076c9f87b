// Runs the passes in order, and adds up their tasks' results.
import { join } from 'node:path';
import { ClockEvidence, solveClocks } from '../align/index.ts';
import { type CatalogueItems, joinCatalogues } from '../match/catalogue.ts';
import type { Endpoints } from '../match/join.ts';
import { alignTime } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { MergeOptions, TaskRunner } from '../model/merge.ts';
import { addTotals, emptyTotals, type JobTotals } from '../profile/totals.ts';
import { discard, load, store } from '../store/scratch.ts';
import { addSpill, emptySpill } from '../store/spill.ts';
import { addCollectiveTotals, type CollectiveTotals, emptyCollectiveTotals } from '../waits/collective-totals.ts';
import { addMessageTotals, emptyMessageTotals, type MessageTotals } from '../waits/messages.ts';
import type { ScannedRank } from './passes/scan.ts';
import { type Plan, scanTasks } from './plan.ts';
import { type Swept, sweep } from './sweep.ts';
import { inputFile, type PassName, type RunPass, resultFile, storePlan } from './tasks.ts';

export interface PassResults extends Swept {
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
}

const stages: Record<PassName, string> = {
  scan: 'reading traces',
  clocks: 'aligning clocks',
  waits: 'matching',
  history: 'cutting the waits into slices',
  settle: 'weighing waits',
  causes: 'finding root causes',
  path: 'following the critical path',
};

export async function runPasses(
  plan: Plan,
  scratch: string,
  runner: TaskRunner,
  { onProgress, needsMatches = () => true }: MergeOptions,
): Promise<PassResults> {
  storePlan(scratch, plan);
  const run: RunPass = async (pass, count, input, fold) => {
    if (count === 0) return;
    store(scratch, inputFile(pass), input);
    let done = 0;
    onProgress?.(stages[pass], done, count);
    await runner(scratch, pass, count, () => onProgress?.(stages[pass], ++done, count));
    for (let task = 0; task < count; task++) {
      fold(load(scratch, resultFile(pass, task)), task);
      discard([join(scratch, resultFile(pass, task))]);
    }
  };

  const scanned = await scanRanks(plan, run);
  const { endpoints, ranks } = scanned;

  const clocks = await alignClocks(plan, run, endpoints);

  const messages = emptyMessageTotals(plan.job);
  const collectives = emptyCollectiveTotals();
  const found = emptySpill();
  const reachesNs = new Float64Array(plan.bucketEdgesNs.length - 1).fill(Number.POSITIVE_INFINITY);
  await run('waits', plan.waitTasks, { endpoints, clocks }, (result) => {
    addSpill(found, result.spill);
    for (let at = 0; at < reachesNs.length; at++) reachesNs[at] = Math.min(reachesNs[at], result.reachesNs[at]);
    addMessageTotals(messages, result.messages);
    addCollectiveTotals(collectives, result.collectives);
  });
  if (!needsMatches(plan.settings)) discard(endpoints.paths);

  alignScanned(plan, ranks, scanned.progress, clocks);
  const places = endpoints.catalogue.places.length;
  const swept = await sweep(plan, scratch, run, { found, reachesNs, ranks, clocks, places });
  return { plan, ...scanned, clocks, messages, collectives, ...swept };
}

type Scanned = Pick<PassResults, 'ranks' | 'totals' | 'exposedNs' | 'progress' | 'endpoints'>;

async function scanRanks(plan: Plan, run: RunPass): Promise<Scanned> {
  const { job, timeBins, ranksPerRow } = plan;
  const exposedNs = new Float64Array(Math.ceil(job.size / ranksPerRow) * timeBins.bins);
  const scanned: Omit<Scanned, 'endpoints'> = { ranks: [], totals: emptyTotals(), exposedNs, progress: [] };
  const paths: string[] = [];
  const catalogues: CatalogueItems[] = [];
  await run('scan', scanTasks(plan), null, (result) => {
    paths.push(result.endpointsPath);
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
  const endpoints = { paths, partitions: plan.partitions, catalogue: joinCatalogues(job, catalogues) };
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
