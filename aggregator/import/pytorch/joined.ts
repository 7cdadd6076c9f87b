// Tells the processes apart in a list of events that was made by joining several files.
import { addTo, largest } from '../../base/numbers.ts';
import { ForeignFile } from '../capture.ts';
import { type Event, isOnGpu, isOnHost } from './event.ts';

/** The rank of each event, for a second reading. `isNamed` is false if the ranks are only the order of the processes. */
export interface Split {
  rankOf(event: Event): number | undefined;
  isNamed: boolean;
}

/** Tools that join files put the rank in each event's arguments, or in the name that they give to its process. */
function rankIn({ args, pid }: Event): number | undefined {
  if (Number.isInteger(args?.rank)) return args?.rank;
  const digits = typeof pid === 'string' ? /rank\W?_?(\d+)/i.exec(pid)?.[1] : undefined;
  return digits === undefined ? undefined : Number(digits);
}

/** A process with fewer launches, against the busiest, is a child of one and no rank. */
const leastShare = 0.1;

/** Looks at the events during the first reading. */
export class Owners {
  private readonly ranks = new Map<number | undefined, number>();
  private readonly rankOfPid = new Map<Event['pid'], number>();
  /** Launches and gloo's calls, by host process in order of appearance. */
  private readonly launches = new Map<Event['pid'], number>();
  private latest: Event['pid'];
  private isInterleaved = false;

  see(event: Event): void {
    const { pid, cat: category } = event;
    if (event.ph === 'M' && event.name === 'process_name') {
      const rank = rankIn({ ...event, pid: `${event.args?.name}` });
      if (rank !== undefined) this.rankOfPid.set(pid, rank);
    }
    if (event.ph !== 'X' || !(isOnHost(event) || isOnGpu(event))) return;
    const rank = rankIn(event);
    addTo(this.ranks, rank, 1);
    if (rank !== undefined) this.rankOfPid.set(pid, rank);
    if (category !== 'cuda_runtime' && !`${event.name}`.startsWith('gloo:')) return;
    this.isInterleaved ||= pid !== this.latest && this.launches.has(pid);
    addTo(this.launches, pid, 1);
    this.latest = pid;
  }

  /** Undefined if all events are of one process. */
  split(): Split | undefined {
    const { ranks, rankOfPid, launches } = this;
    const fewest = leastShare * largest(launches.values());
    const workers = new Set([...launches].flatMap(([pid, count]) => (count >= fewest ? [pid] : [])));
    const unranked = ranks.get(undefined) ?? 0;
    const isRanked =
      [...ranks].filter(([rank, count]) => rank !== undefined && count >= unranked / ranks.size).length > 1;
    const areLabelled =
      workers.size > 1 && new Set([...workers].map((pid) => rankOfPid.get(pid) ?? -1)).size === workers.size;
    if (!isRanked && workers.size < 2) return undefined;
    const isNamed = isRanked || (areLabelled && [...workers].every((pid) => rankOfPid.has(pid)));
    const byPid = isNamed ? rankOfPid : new Map([...workers].map((pid, index) => [pid, index]));
    let latest: number | undefined;
    const rankOf = (event: Event): number | undefined => {
      const own = (isRanked ? rankIn(event) : undefined) ?? byPid.get(event.pid);
      if (!isOnGpu(event)) latest = own ?? latest;
      else if (own === undefined && this.isInterleaved) throw mixedUp();
      return own ?? latest;
    };
    return { rankOf, isNamed };
  }
}

const mixedUp = (): ForeignFile =>
  new ForeignFile(
    'it joins several processes, and does not tell whose each kernel is. Give the files that it was made from',
  );
