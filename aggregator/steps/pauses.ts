// A trace says how long its recording was paused, but not when. The pause looks like work, and is taken out of that.
import { median, sum } from '../base/numbers.ts';
import { type Cells, sumOver } from '../model/work-table.ts';

/** By cell. A pause lies outside the steps if it fits there, and else first in steps with far more work than the others. */
export function placePause(workNs: Float64Array, steps: Cells | null, pausedNs: number): Float64Array {
  const isStep = (cell: number): boolean => steps !== null && cell >= steps.from && cell < steps.to;
  const usualNs = steps ? median(workNs.subarray(steps.from, steps.to)) : 0;
  const roomsNs = workNs.map((ns, cell) => (!isStep(cell) ? ns : ns > 2 * usualNs ? ns - usualNs : 0));
  const insideNs = steps ? sumOver(roomsNs, steps) : 0;
  const outsideNs = sum(roomsNs) - insideNs;
  const inStepsNs = pausedNs <= outsideNs ? 0 : Math.min(pausedNs, insideNs);
  const [inside, outside] = [inStepsNs / insideNs || 0, Math.min(1, (pausedNs - inStepsNs) / outsideNs) || 0];
  return roomsNs.map((ns, cell) => Math.round(ns * (isStep(cell) ? inside : outside)));
}

/** The same where stretches tell roughly when it was: `untilNs` goes by edge. */
export function placeToldPause(workNs: Float64Array, untilNs: Float64Array): Float64Array {
  const toldNs = workNs.map((_, cell) => untilNs[cell + 1] - untilNs[cell]);
  const usualNs = median(workNs);
  const roomsNs = workNs.map((ns, cell) => (toldNs[cell] >= 1 && ns > 2 * usualNs ? ns - usualNs : 0));
  const [allNs, roomNs] = [sum(toldNs), sum(roomsNs)];
  const [inRooms, asTold] = [Math.min(1, allNs / roomNs) || 0, Math.max(0, 1 - roomNs / allNs) || 0];
  return workNs.map((ns, cell) => Math.round(Math.min(ns, inRooms * roomsNs[cell] + asTold * toldNs[cell])));
}
