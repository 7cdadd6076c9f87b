// The best guess inside the bounds. Their middle is right when both nodes are sometimes the last to arrive. When one is
// always last, the middle is off by half its lateness, but synchronising collectives still end almost together. Both
// guesses are weighed by their variances, so that each rules where it is good.
import { selectNth } from '../base/numbers.ts';
import type { OffsetBounds } from './bounds.ts';
import type { NodePair } from './evidence.ts';
import { indexAfter, type Series } from './series.ts';

/** Ends differ by about a network latency for good reasons, however many are averaged. */
const endBiasNs = 10e3;
const usualDrift = 50e-6;
const pointsInReach = 16;
const deviationsPerMedianDeviation = 1.4826;

/** By knot, then by node. `pairs` are sorted, so a pair's lower node is settled before it is built on. */
export function estimateOffsets(bounds: OffsetBounds, pairs: readonly NodePair[], stepNs: number): Float64Array[] {
  const meeting = pairs.filter(({ ends }) => ends.length > 0);
  return bounds.least.map((least, knot) => {
    const most = bounds.most[knot];
    const offsets = least.map((low, node) => low + bounds.balance[knot][node] * (most[node] - low));
    const variances = least.map((low, node) => (most[node] - low) ** 2 / 12);
    for (const { low, high, ends } of meeting) {
      const { laterNs, variance } = endsAt(ends, knot * stepNs + offsets[low]);
      const weight = variances[high] / (variances[high] + variances[low] + variance);
      const offset = offsets[high] + weight * (offsets[low] + laterNs - offsets[high]);
      offsets[high] = Math.max(least[high], Math.min(most[high], offset));
      variances[high] *= 1 - weight;
    }
    return offsets;
  });
}

/** A line through the nearest points, by medians, since a descheduled rank ends far later than the rest. */
function endsAt(ends: Series, ns: number): { laterNs: number; variance: number } {
  const count = Math.min(ends.length / 2, 2 * pointsInReach);
  const first = Math.max(0, Math.min(indexAfter(ends, ns) - 2 * pointsInReach, ends.length - 2 * count));
  const timeOf = (point: number): number => ends[first + 2 * point] - ns;
  const laterOf = (point: number): number => ends[first + 2 * point + 1];
  const half = Math.ceil(count / 2);
  const slope = median(count - half, (i) => (laterOf(i + half) - laterOf(i)) / (timeOf(i + half) - timeOf(i)));
  const level = median(count, (i) => laterOf(i) - slope * timeOf(i));
  const scatter = median(count, (i) => Math.abs(laterOf(i) - slope * timeOf(i) - level));
  const noise = count < 5 ? endBiasNs ** 2 : (2 * (deviationsPerMedianDeviation * scatter) ** 2) / count;

  const middle = median(count, timeOf);
  const slopeVariance = (12 * noise + 1) / Math.max(1, timeOf(count - 1) - timeOf(0)) ** 2;
  const trust = usualDrift ** 2 / (usualDrift ** 2 + slopeVariance);
  const laterNs = level + (1 - trust) * slope * middle;
  return { laterNs, variance: endBiasNs ** 2 + noise + trust * slopeVariance * middle ** 2 };
}

const values = new Float64Array(2 * pointsInReach);

function median(count: number, valueAt: (index: number) => number): number {
  if (count === 0) return 0;
  for (let index = 0; index < count; index++) values[index] = valueAt(index);
  const higher = values[selectNth(values, count, count >> 1)];
  return count % 2 === 1 ? higher : (higher + values[selectNth(values, count >> 1, (count >> 1) - 1)]) / 2;
}
