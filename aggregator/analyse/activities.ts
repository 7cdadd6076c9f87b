// One process's events summed by what they are: API, name and call site.
import { Api } from '../../tables/records.ts';

export class Activity {
  count = 0;
  totalNs = 0;
  minNs = Number.POSITIVE_INFINITY;
  maxNs = 0;
  /** Deviations count from the first duration, which keeps their squares small enough to be precise. */
  pivotNs = Number.NaN;
  squares = 0;
  bytes = 0;
  /** Its own work. Calls: the time since the call before. Ranges and kernels: their time outside communication. */
  workNs = 0;
  workItems = 0;
  /** Calls: the site of the call before the longest such stretch. */
  afterSite = '';
  longestWorkNs = 0;
  /** Its number in the task's catalogue, for MPI and RCCL calls. */
  place = 0;

  constructor(
    readonly api: number,
    readonly name: string,
    readonly site: string,
    readonly nameId: number,
  ) {}

  add(durationNs: number, bytes: number): void {
    if (this.count++ === 0) this.pivotNs = durationNs;
    this.totalNs += durationNs;
    this.squares += (durationNs - this.pivotNs) * (durationNs - this.pivotNs);
    if (durationNs < this.minNs) this.minNs = durationNs;
    if (durationNs > this.maxNs) this.maxNs = durationNs;
    this.bytes += bytes;
  }

  /** `deviations` is the sum of their squared distances from their own mean. */
  addMany(count: number, totalNs: number, minNs: number, maxNs: number, deviations: number, bytes: number): void {
    if (count <= 0) return;
    const meanNs = totalNs / count;
    if (this.count === 0) this.pivotNs = Math.round(meanNs);
    this.count += count;
    this.totalNs += totalNs;
    this.squares += deviations + count * (meanNs - this.pivotNs) ** 2;
    this.minNs = Math.min(this.minNs, minNs);
    this.maxNs = Math.max(this.maxNs, maxNs);
    this.bytes += bytes;
  }
}

export function deviationsOf({ count, totalNs, pivotNs, squares }: Activity): number {
  return count === 0 ? 0 : Math.max(0, squares - count * (totalNs / count - pivotNs) ** 2);
}

export const communicates = (api: number): boolean => api === Api.mpi || api === Api.rccl;
export const isRange = (api: number): boolean => api === Api.pushedRange || api === Api.startedRange;

/** Calls in which the host may sit until the GPU has caught up. */
export function blocksOnGpu({ api, name }: Pick<Activity, 'api' | 'name'>): boolean {
  return api === Api.hipRuntime && /Synchronize|Memcpy|Memset(?!.*Async)|Free(?!.*Async)/.test(name);
}

export const isCommunicationKernel = (name: string): boolean => /nccl|rccl|msccl/i.test(name);

export class Activities {
  readonly all: Activity[] = [];
  /** A site nearly always calls one function, so the last activity of each site (or siteless name) is at hand. */
  private readonly recent: (Activity | undefined)[] = [];
  private readonly byKey = new Map<string, Activity>();

  constructor(private readonly onNew: (activity: Activity) => void = () => {}) {}

  of(api: number, name: number, site: number, texts: readonly string[]): Activity {
    const slot = site === 0 ? 2 * name : 2 * site + 1;
    const recent = this.recent[slot];
    if (recent !== undefined && recent.nameId === name && recent.api === api) return recent;
    const key = `${api} ${name} ${site}`;
    let activity = this.byKey.get(key);
    if (!activity) {
      activity = new Activity(api, texts[name], texts[site], name);
      this.byKey.set(key, activity);
      this.all.push(activity);
      this.onNew(activity);
    }
    while (this.recent.length < slot) this.recent.push(undefined);
    this.recent[slot] = activity;
    return activity;
  }
}
