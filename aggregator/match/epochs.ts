// Follows one process's one-sided calls through their epochs: whom each needs, and whom it may release.
import { entry } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import { keyOf, parseCommunicator } from '../model/communicator.ts';
import type { CallPlaces } from '../store/addon.ts';
import type { TaskCatalogue } from './catalogue.ts';
import { type Access, leastStayNs, StayKind, type Stays } from './stays.ts';

interface Call {
  startNs: number;
  endNs: number;
  place: number;
}

interface Window {
  number: number;
  ranks: number[];
  own: number;
  /** By target. */
  locks: Map<number, { startNs: number; exclusive: boolean }>;
  /** Those accessed since the last call that completed all accesses. */
  targets: Set<number>;
  /** MPI_Win_lock_all or MPI_Win_start, which may block for targets that only later calls name. */
  opening: Call | undefined;
  isStarted: boolean;
  postedNs: number;
  completedNs: number;
}

const mostTargets = 64;
const mostWindows = 1024;

export class Epochs {
  /** By descriptor. */
  private readonly windows = new Map<string, Window | null>();

  constructor(
    private readonly stays: Stays,
    private readonly catalogue: TaskCatalogue,
  ) {}

  add({ access, call, texts, descriptors = texts }: Batch, { activityOfCall, placeOfActivity }: CallPlaces): void {
    if (this.windows.size > mostWindows) this.windows.clear();
    for (let row = 0; row < access.length; row++) {
      const json = descriptors[access.communicator[row]];
      const window = entry(this.windows, json, () => this.describe(json));
      if (!window) continue;
      const at = access.call[row];
      const made = { startNs: call.start[at], endNs: call.end[at], place: placeOfActivity[activityOfCall[at]] };
      const target = window.ranks[access.target[row]];
      if (target === undefined) this.onWhole(texts[call.name[at]], made, window);
      else this.onTarget(texts[call.name[at]], made, window, target, access.exclusive[row] === 1);
    }
  }

  private onTarget(name: string, call: Call, window: Window, target: number, exclusive: boolean): void {
    const { locks, targets, opening } = window;
    if (name === 'MPI_Win_lock') locks.set(target, { startNs: call.startNs, exclusive });
    if (!targets.has(target) && targets.size < mostTargets) {
      targets.add(target);
      if (opening) this.need(opening, window, target);
    }
    this.need(call, window, target);
    if (name !== 'MPI_Win_unlock') return;
    const heldFromNs = locks.get(target)?.startNs ?? call.startNs;
    if (call.endNs - heldFromNs >= leastStayNs) this.release(StayKind.unlocks, heldFromNs, call, window, target);
    locks.delete(target);
    targets.delete(target);
  }

  private onWhole(name: string, call: Call, window: Window): void {
    const { targets, own, opening } = window;
    if (name === 'MPI_Win_post') {
      this.release(StayKind.posts, window.postedNs, call, window, own);
      window.postedNs = call.startNs;
    } else if (name === 'MPI_Win_wait') {
      this.stays.add(StayKind.onOrigins, call.startNs, call.endNs, call.place, accessOf(window, own));
    } else if (name === 'MPI_Win_start' || name === 'MPI_Win_lock_all') {
      [window.opening, window.isStarted] = [call, name === 'MPI_Win_start'];
      targets.clear();
    } else if (/_all$|_complete$/.test(name)) {
      for (const target of targets) {
        this.need(call, window, target);
        if (window.isStarted) this.release(StayKind.completes, window.completedNs, call, window, target);
        else if (name === 'MPI_Win_unlock_all' && opening)
          this.release(StayKind.unlocks, opening.startNs, call, window, target);
      }
      targets.clear();
      if (window.isStarted) window.completedNs = call.startNs;
      [window.opening, window.isStarted] = [undefined, false];
    }
  }

  private need({ startNs, endNs, place }: Call, window: Window, target: number): void {
    if (endNs - startNs < leastStayNs || (target === window.own && !window.locks.has(target))) return;
    const kind = window.isStarted ? StayKind.onPost : StayKind.onTarget;
    this.stays.add(kind, startNs, endNs, place, accessOf(window, target));
  }

  /** A call that itself blocks may release others at either of its ends. */
  private release(kind: StayKind, fromNs: number, call: Call, window: Window, target: number): void {
    const { startNs, endNs, place } = call;
    this.stays.add(kind, fromNs, startNs, place, accessOf(window, target));
    if (endNs - startNs >= leastStayNs) this.stays.add(kind, fromNs, endNs + 1, place, accessOf(window, target));
  }

  private describe(json: string): Window | null {
    const { id, members, rank } = parseCommunicator(json);
    const ranks = id && members ? this.catalogue.ranksIn(members) : [];
    if (!id || rank >= ranks.length) return null;
    return {
      ...{ number: keyOf(id) % 2 ** 31, ranks, own: ranks[rank], locks: new Map(), targets: new Set() },
      ...{ opening: undefined, isStarted: false, postedNs: 0, completedNs: 0 },
    };
  }
}

const accessOf = ({ number, locks }: Window, target: number): Access => ({
  target,
  window: number,
  exclusive: locks.get(target)?.exclusive ?? false,
});
