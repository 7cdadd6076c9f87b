// The pass over ranks: totals, and the endpoints that the later passes match.
import { devNull } from 'node:os';
import { Api } from '../../../tables/records.ts';
import { entry, largest, sum } from '../../base/numbers.ts';
import { type CatalogueItems, TaskCatalogue } from '../../match/catalogue.ts';
import { EndpointCollector, type EndpointContext } from '../../match/endpoints.ts';
import { Epochs } from '../../match/epochs.ts';
import { ignoredStays, Stay, type Stays, StayWriter } from '../../match/stays.ts';
import { addMatchedStrays, StrayCollector } from '../../match/strays.ts';
import type { Batch } from '../../model/batch.ts';
import { addRankGauges, type GaugeBands } from '../../model/gauge-bands.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { GpuProgress, LooseEnds, Place } from '../../model/matches.ts';
import { functionName } from '../../model/names.ts';
import type { Strays } from '../../model/strays.ts';
import { endsBetweenGpuWindows, missesCalls, showsLastKernels } from '../../model/unseen.ts';
import { communicates } from '../../profile/activities.ts';
import { GpuFollower } from '../../profile/gpu-progress.ts';
import { withFunctions } from '../../profile/habits.ts';
import type { ProcessProfiler } from '../../profile/process-profile.ts';
import { type RankFigures, type RankProfile, RankProfiler, tracesKernels } from '../../profile/profile.ts';
import { addRank, emptyTotals, type JobTotals } from '../../profile/totals.ts';
import { type Reading, readEvents, readState } from '../../read/events.ts';
import { addon } from '../../store/addon.ts';
import { loadPart, PartWriter, type StoredPart } from '../../store/scratch.ts';
import { emptySpill, RecordWriter, type Spill } from '../../store/spill.ts';
import { ranksOfTask, type TaskPlan } from '../plan.ts';
import { SampleFile } from '../sample-file.ts';

export interface ScannedRank extends RankFigures {
  split: RankProfile['split'];
  /** Where its activities and gauges lie, if they are kept for `loadProfile`. */
  profile: StoredPart | undefined;
  samples: StoredPart | undefined;
}

export interface ScanResult {
  /** The files of its endpoints. */
  shelves: string[];
  stays: Spill;
  catalogue: CatalogueItems;
  totals: JobTotals;
  ranks: ScannedRank[];
  /** By row of the heat map. */
  exposedNs: Map<number, Float64Array>;
  gaugeBands: GaugeBands;
  /** By process, from the task's first. */
  processes: {
    damage: TracedProcess['damage'];
    progress: LooseEnds['progress'][number];
    /** How long it had been inside each MPI or RCCL call, and its first unended kernel, when last heard of. */
    openNs: number[];
    strays: StoredPart | undefined;
  }[];
}

export interface Scanning {
  /** Without any, the endpoints are dropped. */
  shelves?: string[];
  /** Without these, so are the stays and the stack samples. */
  staysPath?: string;
  samplesPath?: string;
  /** What is read of a process. The default is all. */
  partOf?: (process: TracedProcess) => Pick<Reading, 'wanted' | 'last'>;
  onProfile?: (profile: RankProfile, processes: TracedProcess[]) => ScannedRank['profile'];
  /** Keeps a process's. Without it they are not looked for. */
  onStrays?: (strays: Strays) => StoredPart;
}

type Profile = Pick<RankProfile, 'activities' | 'gauges'>;

/** A smaller rank's profile would take as much room as its trace, and is quickly made again. */
const leastRowsOfKeptProfile = 50_000;

export function scan(plan: TaskPlan, _: null, task: number, stem: string): ScanResult {
  const profiles = new PartWriter(`${stem}.profiles`);
  const strays = new PartWriter(`${stem}.strays`);
  const onProfile: Scanning['onProfile'] = ({ activities, gauges }, processes) => {
    if (sum(processes.map(({ rows }) => rows)) < leastRowsOfKeptProfile) return undefined;
    return profiles.add({ activities, gauges });
  };
  return scanRanks(plan, ranksOfTask(plan, task), {
    shelves: Array.from({ length: plan.shelves }, (_, shelf) => `${stem}-${shelf}.endpoints`),
    staysPath: `${stem}.stays`,
    samplesPath: `${stem}.samples`,
    onProfile,
    onStrays: (found) => strays.add(found),
  });
}

export function scanRanks(plan: TaskPlan, ranks: Iterable<TracedProcess[]>, scanning: Scanning): ScanResult {
  const { shelves = [devNull], staysPath, samplesPath, onProfile } = scanning;
  const sampleFile = samplesPath ? new SampleFile(samplesPath) : undefined;
  const spill = new (addon().EndpointWriter)(shelves, plan.partitions);
  const staySpill = staysPath ? new RecordWriter(staysPath, plan.partitions, Stay.fields) : undefined;
  const context = { spill, catalogue: new TaskCatalogue(), nodeOfRank: plan.nodeOfRank };
  const result: Omit<ScanResult, 'shelves' | 'stays' | 'catalogue'> = {
    totals: emptyTotals(),
    ranks: [],
    exposedNs: new Map(),
    gaugeBands: new Map(),
    processes: [],
  };
  for (const processes of ranks) {
    const placeOf = (place: Place): number => context.catalogue.place(place);
    const stays = staySpill ? new StayWriter(staySpill, plan.partitions, processes[0].rank) : ignoredStays;
    const profiler = new RankProfiler(processes, plan, placeOf, stays, sampleFile !== undefined);
    const orphanKernels = scanRank(plan, processes, profiler, { ...context, stays }, scanning, result.processes);
    const profile = profiler.finish();
    const { figures, split, exposedByBin } = profile;
    figures.unlinkedKernels += orphanKernels;
    const computing = new Map<string, number>();
    const samples = sampleFile?.add(profiler.samples, computing);
    figures.habits = withFunctions(figures.habits, computing, processes[0].info.sampling?.period_ns ?? 1);
    result.ranks.push(Object.assign(figures, { split, samples, profile: onProfile?.(profile, processes) }));
    addRank(result.totals, profile);
    addRankGauges(result.gaugeBands, figures.rank, profiler.gauges, plan.job.endNs);
    const row = Math.floor(figures.rank / plan.ranksPerRow);
    const bins = entry(result.exposedNs, row, () => new Float64Array(exposedByBin.length));
    for (let bin = 0; bin < bins.length; bin++) bins[bin] += exposedByBin[bin];
  }
  spill.close();
  sampleFile?.close();
  return { ...result, shelves, stays: staySpill?.close() ?? emptySpill(), catalogue: context.catalogue.items() };
}

/** Returns how many kernels found no call. */
function scanRank(
  { settings, job }: TaskPlan,
  processes: TracedProcess[],
  profiler: RankProfiler,
  context: EndpointContext & { stays: Stays },
  { partOf, onStrays }: Scanning,
  results: ScanResult['processes'],
): number {
  let orphans = 0;
  const { info } = processes[0];
  // Imported kernels have been matched as far as they can be, and nobody is blamed where RCCL's calls are unseen.
  const seeksStrays = onStrays && info.coversWholeRun && !missesCalls(info, 'rccl');
  for (const process of processes) {
    const twins = processes.filter((other) => isTwin(other, process));
    const endpoints = new EndpointCollector(context, process, tracesKernels([process, ...twins]));
    const follower = new GpuFollower();
    const addKernels = (batch: Batch): void => {
      endpoints.addKernels(batch.kernel);
      follower.add(batch);
    };
    const ownsKernels = !processes.some((other) => isTwin(process, other));
    const twinsKernels = twins.map((twin) => kernelFeed(readEvents(twin, { settings }), addKernels));
    const strays = seeksStrays && process.info.recordsKernels ? new StrayCollector(settings, job.size) : undefined;
    const damage: TracedProcess['damage'] = [];
    const own = profiler.beginProcess(process);
    const epochs = new Epochs(context.stays, context.catalogue);
    for (const batch of readEvents(process, {
      settings,
      ...partOf?.(process),
      need: { readOnly: true },
      onDamage: (found) => damage.push(...found),
    })) {
      const places = own.add(batch);
      endpoints.add(batch, places);
      if (process.main) epochs.add(batch, places);
      profiler.addReadings(batch, process);
      if (ownsKernels) addKernels(batch);
      strays?.add(batch);
      for (const feedUntil of twinsKernels) feedUntil(own.lastCallEndNs);
    }
    for (const feedUntil of twinsKernels) feedUntil(Number.POSITIVE_INFINITY);
    const state = readState(process);
    const openNs: number[] = [];
    if (state) {
      own.addOpen(state);
      endpoints.addOpen(state);
      const { length, api, start } = state.call;
      const mayHang = (api: number): boolean =>
        communicates(api) || (api === Api.hipRuntime && endsBetweenGpuWindows(process));
      for (let row = 0; row < length; row++) if (mayHang(api[row])) openNs.push(process.endNs - start[row]);
    }
    const { communicators, orphanKernels, unended } = endpoints.finish();
    if (process.matchedStrays) addMatchedStrays(context, process, loadPart(process.matchedStrays));
    const gpu = follower.finish(state, process.endNs, settings);
    if (gpu && showsLastKernels(process)) {
      // The host's own wait in MPI or RCCL has been counted.
      const untilNs = process.endNs - largest([0, ...openNs]);
      addStandstill(own, gpu, unended, process.endNs, untilNs, context.catalogue);
      if (gpu.kernel) openNs.push(gpu.kernel.forNs);
    }
    const { lastCall, lastCallEndNs } = own;
    const last = lastCall ? { name: lastCall.name, site: lastCall.site, endNs: lastCallEndNs } : null;
    const found = strays?.finish();
    results.push({
      damage,
      progress: { lastCall: last, communicators, gpu },
      openNs,
      strays: found && onStrays?.(found),
    });
    orphans += orphanKernels;
  }
  return orphans;
}

/** The time since the last kernel ended, if the GPU had more to do. It counts as waiting up to `untilNs`. */
function addStandstill(
  own: ProcessProfiler,
  { kernel, stillNs, sinceReplayNs }: GpuProgress,
  unended: { place: number; calledNs: number } | undefined,
  endNs: number,
  untilNs: number,
  catalogue: TaskCatalogue,
): void {
  if (kernel?.role === 'computes') own.addOpenKernel(endNs - kernel.forNs, endNs);
  else if (kernel?.role === 'hasNoCall') {
    own.addOpenKernel(endNs - kernel.forNs, untilNs, catalogue.place({ name: functionName(kernel.name), site: '' }));
  } else if (unended && (kernel || unended.calledNs > endNs - sinceReplayNs)) {
    own.addOpenKernel(Math.max(unended.calledNs, endNs - stillNs), untilNs, unended.place);
  }
}

/** rocprofv3's trace of one of our processes holds the kernels of our RCCL calls. */
function isTwin({ info, main }: TracedProcess, ours: TracedProcess): boolean {
  return !main && info.mayBeTwin === true && !ours.info.mayBeTwin && info.pid === ours.info.pid;
}

/** Hands on another trace's kernels in step with the calls, so that neither piles up. */
function kernelFeed(batches: Iterator<Batch>, add: (batch: Batch) => void): (untilNs: number) => void {
  let reachedNs = Number.NEGATIVE_INFINITY;
  return (untilNs) => {
    while (reachedNs < untilNs) {
      const { done, value } = batches.next();
      if (!done) add(value);
      reachedNs = done ? Number.POSITIVE_INFINITY : (value.kernel.end.at(-1) ?? reachedNs);
    }
  };
}

export function loadProfile(plan: TaskPlan, { rank, profile }: ScannedRank): Profile {
  if (!profile) {
    let made!: Profile;
    const processes = [...ranksOfTask(plan, plan.taskOfRank[rank])].filter(([main]) => main.rank === rank);
    const onProfile = (found: RankProfile): undefined => {
      made = found;
    };
    scanRanks(plan, processes, { onProfile });
    return made;
  }
  return loadPart(profile);
}
