// What a rank does throughout its run, from which its role is told.
import { type Traffic, trafficOf } from '../../tables/traffic.ts';
import { addTo, sum, top } from '../base/numbers.ts';
import type { Span } from '../model/work-table.ts';
import type { Activity } from './activity-sums.ts';
import type { Presence } from './step-log.ts';

/** Texts, so that the many ranks that are alike are compared once. Each is a list joined by NULs. */
export interface Habits {
  /** The calls, by name. */
  collectives: string;
  /** With those that it makes only a few times, or in a shorter part of the run. */
  someCollectives: string;
  /** The sites of its sends and receives. */
  messageSites: string;
  /** Of `Traffic`, which ways its messages go. */
  ways: string;
  /** The fewest that hold half of its time in kernels. */
  mainKernels: string;
  /** Those with a five-hundredth of it or more. */
  kernels: string;
  /** The same of the functions in which it was sampled while it computed. Empty if the samples are few. */
  mainFunctions: string;
  functions: string;
}

export const itemsOf = (list: string): string[] => (list ? list.split('\0') : []);

const listOf = (items: Iterable<string>): string => [...new Set(items)].sort().join('\0');

const fewestSamples = 20;
const collectives: Traffic[] = ['collective', 'reduction'];
const messages: Traffic[] = ['send', 'receive', 'exchange'];

/** `presence` goes by the calls' numbers. `computing` has the kernels of all the rank's processes. */
export function habitsOf(
  activities: Activity[],
  presence: (Presence | undefined)[],
  computing: Activity[],
  { startNs, endNs }: Span,
): Habits {
  const having = (kinds: Traffic[], share = 0.3, fewest = 3): Activity[] =>
    activities.filter(({ name }, number) => {
      const { count = 0, firstNs = 0, lastNs = 0 } = presence[number] ?? {};
      const lastsNs = Math.min(lastNs, endNs) - Math.max(firstNs, startNs);
      return count >= fewest && lastsNs >= share * (endNs - startNs) && kinds.includes(trafficOf(name));
    });
  const times = new Map<string, number>();
  for (const { name, workNs } of computing) addTo(times, name, workNs);
  const [mainKernels, kernels] = mainAndAll(times);
  return {
    collectives: listOf(having(collectives, 0.3, 8).map(({ name }) => name)),
    someCollectives: listOf(having(collectives, 0.1).map(({ name }) => name)),
    messageSites: listOf(having(messages).flatMap(({ site }) => site || [])),
    ways: listOf(having(messages).map(({ name }) => trafficOf(name))),
    ...{ mainKernels, kernels, mainFunctions: '', functions: '' },
  };
}

/** `times` goes by function. */
export function withFunctions(habits: Habits, times: Map<string, number>, periodNs: number): Habits {
  if (sum(times.values()) < fewestSamples * periodNs) return habits;
  const [mainFunctions, functions] = mainAndAll(times);
  return { ...habits, mainFunctions, functions };
}

function mainAndAll(times: Map<string, number>): [string, string] {
  const allNs = sum(times.values());
  const all = top(times, times.size).filter(([, ns]) => ns >= 0.002 * allNs);
  let beforeNs = 0;
  const main = all.filter(([, ns]) => {
    beforeNs += ns;
    return beforeNs - ns < allNs / 2;
  });
  return [listOf(main.map(([name]) => name)), listOf(all.map(([name]) => name))];
}
