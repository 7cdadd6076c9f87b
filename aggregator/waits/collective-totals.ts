// What collectives add up to, by communicator and operation, and the instances that are worth a closer look.

import { entry } from '../base/numbers.ts';
import type { Collective, CollectiveMember } from '../model/matches.ts';

export interface SizeClass {
  count: number;
  bytes: number;
  transferNs: number;
}

export interface Lateness {
  count: number;
  hostLateNs: number;
  gpuBusyNs: number;
}

export interface CollectiveTotal {
  communicator: number;
  operation: string;
  count: number;
  unmatched: number;
  unmatchedBytes: number;
  bytes: number;
  /** Instances whose times tell of waiting. */
  timed: number;
  waitNs: number;
  startSpreadNs: number;
  /** The instances with a transfer time, by the power of two that their size is up to. */
  sizes: Map<number, SizeClass>;
  /** By the rank that came last. */
  last: Map<number, Lateness>;
}

export interface Instance {
  communicator: number;
  operation: string;
  sequence: number;
  bytes: number;
  waitNs: number;
  transferNs: number | null;
  last: CollectiveMember & { callSeen: boolean };
  gpuWasLate: boolean;
  members: { rank: number; called_ns: number; start_ns: number; end_ns: number; wait_ns: number }[];
}

export interface CollectiveTotals {
  /** By communicator key and operation. */
  rows: Map<number, Map<string, CollectiveTotal>>;
  worst: Instance[];
  loose: Map<number, Collective[]>;
}

const mostWorst = 20;
const mostLoosePerCommunicator = 4;

export const emptyCollectiveTotals = (): CollectiveTotals => ({ rows: new Map(), worst: [], loose: new Map() });

export const emptySizeClass = (): SizeClass => ({ count: 0, bytes: 0, transferNs: 0 });
export const emptyLateness = (): Lateness => ({ count: 0, hostLateNs: 0, gpuBusyNs: 0 });

export function totalOf({ rows }: CollectiveTotals, communicator: number, operation: string): CollectiveTotal {
  const found = rows.get(communicator)?.get(operation);
  if (found) return found;
  const counts = { count: 0, unmatched: 0, unmatchedBytes: 0, bytes: 0, timed: 0, waitNs: 0, startSpreadNs: 0 };
  const total = { communicator, operation, ...counts, sizes: new Map(), last: new Map() };
  entry(rows, communicator, () => new Map()).set(operation, total);
  return total;
}

export function isAmongWorst({ worst }: CollectiveTotals, waitNs: number): boolean {
  return worst.length < mostWorst || waitNs > worst[mostWorst - 1].waitNs;
}

export function keepWorst({ worst }: CollectiveTotals, more: Instance[]): void {
  worst.push(...more);
  worst.sort((a, b) => b.waitNs - a.waitNs).splice(mostWorst);
}

/** Keeps it if it is among its communicator's first. */
export function keepLoose({ loose }: CollectiveTotals, key: number, sequence: number, make: () => Collective): void {
  const kept = entry(loose, key, () => []);
  if (kept.length === mostLoosePerCommunicator && sequence >= kept[kept.length - 1].sequence) return;
  kept.push(make());
  kept.sort((a, b) => a.sequence - b.sequence).splice(mostLoosePerCommunicator);
}

export function addCollectiveTotals(into: CollectiveTotals, more: CollectiveTotals): void {
  for (const added of [...more.rows.values()].flatMap((byOperation) => [...byOperation.values()])) {
    addCollectiveTotal(totalOf(into, added.communicator, added.operation), added);
  }
  keepWorst(into, more.worst);
  for (const one of [...more.loose.values()].flat()) keepLoose(into, one.communicator.key, one.sequence, () => one);
}

export function addCollectiveTotal(total: CollectiveTotal, added: CollectiveTotal): CollectiveTotal {
  addFields(total, added, ['count', 'unmatched', 'unmatchedBytes', 'bytes', 'timed', 'waitNs', 'startSpreadNs']);
  for (const [size, sizeClass] of added.sizes) {
    addFields(entry(total.sizes, size, emptySizeClass), sizeClass, ['count', 'bytes', 'transferNs']);
  }
  for (const [rank, lateness] of added.last) {
    addFields(entry(total.last, rank, emptyLateness), lateness, ['count', 'hostLateNs', 'gpuBusyNs']);
  }
  return total;
}

function addFields<Field extends string>(
  into: Record<Field, number>,
  more: Record<Field, number>,
  fields: Field[],
): void {
  for (const field of fields) into[field] += more[field];
}
