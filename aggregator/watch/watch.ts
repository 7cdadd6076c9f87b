// All runs that write to some folders: which of them are under watch, and what is new at each look.
import { entry, smallest } from '../base/numbers.ts';
import { findFamilies } from '../read/families.ts';
import { isOfLaunch } from '../read/job.ts';
import { chooseRun, type FoundRun, findRuns } from '../read/runs.ts';
import { joinSurveys, type Surveyed } from '../read/survey.ts';
import { GrowingFolder } from './growing-folder.ts';
import { type Judge, type Rank, WatchedRun } from './run.ts';

export interface WatchOptions {
  /** Only the run of this name, or the runs of the job with this id. */
  run?: string;
  /** Only the runs of this launch: their ROCPROF_HPC_WRAPPED. */
  launch?: string;
  /** It was started by the job, so what lay there before is not the job's. And its time is taken from a rank's. */
  inJob?: boolean;
  /** A hang is judged again once it would have lasted this long. */
  mostHungNs?: number;
}

/** Of the traces. Each costs the file server a `stat` and an `open`. */
const visitsPerLook = { inJob: 200, outside: 1250 };
/** How far a file server's clock may lag behind ours. */
const clockSlackMs = 3600e3;
/** Listing takes at most this share of the time. */
const listingShare = { whileRanksAreMissing: 0.2, otherwise: 0.005 };

export class Watch {
  /** By name. A run stays until all its ranks have written their endings. */
  readonly runs = new Map<string, WatchedRun>();
  /** Undefined before the first. */
  latest: WatchedRun | undefined;
  private readonly folder: GrowingFolder;
  private readonly names = new Set<string>();
  private found: { run: FoundRun; ranks: Rank[]; traces: WatchedRun['traces'] }[] = [];
  private listed = { atMs: 0, tookMs: 0 };

  constructor(
    paths: () => string[],
    private readonly judge: Judge,
    private readonly options: WatchOptions,
  ) {
    this.folder = new GrowingFolder(paths, options.inJob ? Date.now() - clockSlackMs : 0);
  }

  get running(): WatchedRun[] {
    return [...this.runs.values()].filter(({ running }) => running.length > 0);
  }

  /** Some files are still to be read or found, so a job that looks ended may not be. */
  get isBehind(): boolean {
    return this.folder.needsListing || this.folder.files.some(({ stamp }) => !stamp);
  }

  /** Prints a line for each thing that has begun or ended. */
  async look(nowMs: number, print: (line: string) => void): Promise<void> {
    const { folder, options } = this;
    await folder.visitSome(options.inJob ? visitsPerLook.inJob : visitsPerLook.outside, nowMs);
    if (this.isListingDue(nowMs)) {
      const startMs = performance.now();
      folder.list();
      this.listed = { atMs: nowMs, tookMs: performance.now() - startMs };
      // Until a trace has been read, its rank would count as missing.
      await folder.visitAll(
        folder.files.filter(({ stamp }) => !stamp),
        nowMs,
      );
    }
    if (folder.hasChanged) this.sortIntoRuns();
    this.chooseRuns();
    for (const [name, run] of this.runs) {
      await run.look(nowMs, options.mostHungNs ?? Number.POSITIVE_INFINITY, (lines) => {
        for (const line of lines) print(this.names.size > 1 ? `(run ${name}) ${line}` : line);
      });
      this.latest = run;
      if (!run.isSettled || folder.needsListing) continue;
      for (const { file } of run.traces) folder.retire(file);
      this.runs.delete(name);
      folder.hasChanged = true;
    }
  }

  close(): void {
    this.folder.close();
  }

  private isListingDue(nowMs: number): boolean {
    const { running, listed } = this;
    const isWhole = running.length > 0 && running.every(({ ranks }) => ranks.length >= (ranks[0].info.size ?? 0));
    const share = isWhole ? listingShare.otherwise : listingShare.whileRanksAreMissing;
    return this.folder.needsListing || nowMs - listed.atMs >= listed.tookMs / share;
  }

  private sortIntoRuns(): void {
    const { launch } = this.options;
    const owners = new Map<Surveyed, WatchedRun['traces'][number]>();
    for (const file of this.folder.files) {
      for (const trace of file.traces.values()) if (trace.surveyed) owners.set(trace.surveyed, { trace, file });
    }
    const ownerOf = (surveyed: Surveyed) => owners.get(surveyed) as WatchedRun['traces'][number];
    const surveyed = joinSurveys([[...owners.keys()]], []).filter(
      (one) => launch === undefined || isOfLaunch(one, launch),
    );
    this.found = findRuns(findFamilies(surveyed)).map((run) => {
      const originOf = ({ info }: Surveyed): number => Number(info.origin.real_ns ?? 0);
      const startNs = smallest(run.families.map(({ main }) => originOf(main)));
      const ranks = run.families.map(({ main }): Rank => {
        const [{ trace, file }, shiftNs] = [ownerOf(main), originOf(main) - startNs];
        return { trace, file, info: main.info, shiftNs, lastNs: () => trace.lastNs + shiftNs };
      });
      return { run, ranks, traces: run.families.flatMap(({ main, others }) => [main, ...others].map(ownerOf)) };
    });
    this.folder.hasChanged = false;
  }

  /** An earlier run counts only once it is seen to go on, but for the newest, which the user most likely means. */
  private chooseRuns(): void {
    const { run: wanted, launch, inJob } = this.options;
    const found = this.found.filter(({ run }) => wanted === undefined || run.name === wanted || run.job === wanted);
    if (found.length === 0 && wanted !== undefined && this.names.size === 0 && this.found.length > 0)
      chooseRun(
        this.found.map(({ run }) => run),
        wanted,
      );
    const meant = !inJob && this.names.size === 0 && found.at(-1);
    const before = new Map(this.runs);
    this.runs.clear();
    for (const one of found) {
      const { run, ranks, traces } = one;
      const isNew = (): boolean => traces.some(({ trace, file }) => trace.hasGrown || !file.isOld);
      if (!before.has(run.name) && one !== meant && launch === undefined && !isNew()) continue;
      const watched = entry(before, run.name, () => new WatchedRun(this.folder, this.judge));
      this.runs.set(run.name, Object.assign(watched, { ranks, traces }));
      this.names.add(run.name);
    }
  }
}
