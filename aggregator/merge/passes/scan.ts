// The pass over ranks: totals, and the endpoints that the later passes match.
import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { entry } from '../../base/numbers.ts';
import { type CatalogueItems, TaskCatalogue } from '../../match/catalogue.ts';
import { EndpointCollector, type EndpointContext } from '../../match/endpoints.ts';
import type { Batch } from '../../model/batch.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { LooseEnds } from '../../model/matches.ts';
import { type RankFigures, type RankProfile, RankProfiler, tracesKernels } from '../../profile/profile.ts';
import { addRank, emptyTotals, type JobTotals } from '../../profile/totals.ts';
import { readEvents, readState } from '../../read/events.ts';
import { addon } from '../../store/addon.ts';
import { type Plan, ranksOfTask } from '../plan.ts';

export interface ScannedRank extends RankFigures {
  split: RankProfile['split'];
  /** Where its activities and gauges lie, for `loadProfile`. */
  profile: { path: string; offset: number; bytes: number };
}

export interface ScanResult {
  endpointsPath: string;
  catalogue: CatalogueItems;
  totals: JobTotals;
  ranks: ScannedRank[];
  /** By row of the heat map. */
  exposedNs: Map<number, Float64Array>;
  /** By process, from the task's first. */
  processes: { damage: TracedProcess['damage']; progress: LooseEnds['progress'][number] }[];
}

export function scan(plan: Plan, _: null, task: number, stem: string): ScanResult {
  const endpointsPath = `${stem}.endpoints`;
  const spill = new (addon().EndpointWriter)(endpointsPath, plan.partitions);
  const context = { spill, catalogue: new TaskCatalogue(), nodeOfRank: plan.nodeOfRank };
  const result: Omit<ScanResult, 'endpointsPath' | 'catalogue'> = {
    totals: emptyTotals(),
    ranks: [],
    exposedNs: new Map(),
    processes: [],
  };
  const path = `${stem}.profiles`;
  const profiles = openSync(path, 'w');
  let offset = 0;
  for (const processes of ranksOfTask(plan, task)) {
    const profiler = new RankProfiler(processes, plan.timeBins, plan.detailEndNs, (place) =>
      context.catalogue.place(place),
    );
    const orphanKernels = scanRank(plan, processes, profiler, context, result.processes);
    const profile = profiler.finish();
    const stored = serialize({ activities: profile.activities, gauges: profile.gauges });
    writeFileSync(profiles, stored);
    const { figures, split, exposedByBin } = profile;
    figures.unlinkedKernels += orphanKernels;
    result.ranks.push(Object.assign(figures, { split, profile: { path, offset, bytes: stored.length } }));
    offset += stored.length;
    addRank(result.totals, profile);
    const row = Math.floor(figures.rank / plan.ranksPerRow);
    const bins = entry(result.exposedNs, row, () => new Float64Array(exposedByBin.length));
    for (let bin = 0; bin < bins.length; bin++) bins[bin] += exposedByBin[bin];
  }
  closeSync(profiles);
  spill.close();
  return { ...result, endpointsPath, catalogue: context.catalogue.items() };
}

/** Returns how many kernels found no call. */
function scanRank(
  { settings }: Plan,
  processes: TracedProcess[],
  profiler: RankProfiler,
  context: EndpointContext,
  results: ScanResult['processes'],
): number {
  let orphans = 0;
  for (const process of processes) {
    const twins = processes.filter((other) => isTwin(other, process));
    const endpoints = new EndpointCollector(context, process, tracesKernels([process, ...twins]));
    const ownsKernels = !processes.some((other) => isTwin(process, other));
    const twinsKernels = twins.map((twin) => kernelFeed(readEvents(twin, { settings }), endpoints));
    const damage: TracedProcess['damage'] = [];
    const own = profiler.beginProcess(process);
    for (const batch of readEvents(process, {
      settings,
      need: { readOnly: true },
      onDamage: (found) => damage.push(...found),
    })) {
      endpoints.add(batch, own.add(batch));
      profiler.addReadings(batch, process);
      if (ownsKernels) endpoints.addKernels(batch.kernel);
      for (const feedUntil of twinsKernels) feedUntil(own.lastCallEndNs);
    }
    for (const feedUntil of twinsKernels) feedUntil(Number.POSITIVE_INFINITY);
    const state = readState(process);
    if (state) {
      own.addOpen(state);
      endpoints.addOpen(state);
    }
    const { communicators, orphanKernels } = endpoints.finish();
    const { lastCall, lastCallEndNs } = own;
    const last = lastCall ? { name: lastCall.name, site: lastCall.site, endNs: lastCallEndNs } : null;
    results.push({ damage, progress: { lastCall: last, communicators } });
    orphans += orphanKernels;
  }
  return orphans;
}

/** rocprofv3's trace of one of our processes holds the kernels of our RCCL calls. */
function isTwin({ info, main }: TracedProcess, ours: TracedProcess): boolean {
  return !main && info.mayBeTwin === true && !ours.info.mayBeTwin && info.pid === ours.info.pid;
}

/** Hands on another trace's kernels in step with the calls, so that neither piles up. */
function kernelFeed(batches: Iterator<Batch>, endpoints: EndpointCollector): (untilNs: number) => void {
  let reachedNs = Number.NEGATIVE_INFINITY;
  return (untilNs) => {
    while (reachedNs < untilNs) {
      const { done, value } = batches.next();
      if (!done) endpoints.addKernels(value.kernel);
      reachedNs = done ? Number.POSITIVE_INFINITY : (value.kernel.end.at(-1) ?? reachedNs);
    }
  };
}

export function loadProfile({ profile }: ScannedRank): Pick<RankProfile, 'activities' | 'gauges'> {
  const stored = Buffer.alloc(profile.bytes);
  const descriptor = openSync(profile.path, 'r');
  readSync(descriptor, stored, 0, profile.bytes, profile.offset);
  closeSync(descriptor);
  return deserialize(stored);
}
