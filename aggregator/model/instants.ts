// When a rank's GPU computed, at evenly spaced instants that all ranks have in common. Kernels of processes that share
// a GPU are suspended in turn, so their times overlap and do not add up.
import { largest, sum } from '../base/numbers.ts';

/** Instant `n` is at `n * strideNs`, and bit 0 stands for instant `first`. */
export interface Instants {
  strideNs: number;
  first: number;
  bits: Uint8Array;
}

const mostInstants = 2048;
/** A prime, so that no loop keeps time with it. */
const leastStrideNs = 10_007;
const fewestToTell = 20;

export const noInstants = (): Instants => ({
  strideNs: leastStrideNs,
  first: Number.NaN,
  bits: new Uint8Array(mostInstants / 8),
});

/** Stretches must come in the order of their starts. */
export function markInstants(instants: Instants, startNs: number, endNs: number): void {
  if (!(endNs > startNs)) return;
  if (Number.isNaN(instants.first)) instants.first = Math.ceil(startNs / instants.strideNs);
  while (endNs > (instants.first + mostInstants) * instants.strideNs) {
    const kept = markedAt(instants, 2 * instants.strideNs);
    instants.strideNs *= 2;
    instants.first = Math.ceil(instants.first / 2);
    instants.bits.fill(0);
    for (const number of kept) mark(instants, number);
  }
  const { strideNs } = instants;
  for (let number = Math.ceil(startNs / strideNs); number * strideNs < endNs; number++) mark(instants, number);
}

/** The time in which any of them computes, as a share of the sum of their times. */
export function unionShareOf(all: Instants[]): number {
  if (all.length < 2) return 1;
  const strideNs = largest(all.map((one) => one.strideNs));
  const marked = all.map((one) => markedAt(one, strideNs));
  const count = sum(marked.map(({ length }) => length));
  return count < fewestToTell ? 1 : new Set(marked.flat()).size / count;
}

function mark({ first, bits }: Instants, number: number): void {
  bits[(number - first) >> 3] |= 1 << ((number - first) & 7);
}

/** Their numbers at a stride that is a multiple of their own. */
function markedAt({ strideNs, first, bits }: Instants, widerNs: number): number[] {
  const numbers = [];
  for (let at = 0; at < mostInstants; at++) {
    const number = (first + at) / (widerNs / strideNs);
    if ((bits[at >> 3] >> (at & 7)) & 1 && Number.isInteger(number)) numbers.push(number);
  }
  return numbers;
}
