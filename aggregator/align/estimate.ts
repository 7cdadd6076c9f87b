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
  const lines: (Line | undefined)[] = meeting.map(() => undefined);
  return bounds.least.map((least, knot) => {
    const most = bounds.most[knot];
    const offsets = least.map((low, node) => low + bounds.balance[knot][node] * (most[node] - low));
    const variances = least.map((low, node) => (most[node] - low) ** 2 / 12);
    for (let pair = 0; pair < meeting.length; pair++) {
      const { low, high, ends } = meeting[pair];
      const ns = knot * stepNs + offsets[low];
      const line = lineNear(ends, ns, lines[pair]);
      lines[pair] = line;
      const laterNs = line.middleLaterNs + line.slope * (ns - line.middleNs);
      const variance = line.variance + line.slopeVariance * (ns - line.middleNs) ** 2;
      const weight = variances[high] / (variances[high] + variances[low] + variance);
      const offset = offsets[high] + weight * (offsets[low] + laterNs - offsets[high]);
      offsets[high] = Math.max(least[high], Math.min(most[high], offset));
      variances[high] *= 1 - weight;
    }
    return offsets;
  });
}

/** How much later collectives ended, around the middle of some points. */
interface Line {
  /** Where those start in their series. */
  first: number;
  middleNs: number;
  middleLaterNs: number;
  slope: number;
  variance: number;
  slopeVariance: number;
}

const values = new Float64Array(2 * pointsInReach);

/** A line through the nearest points, by medians, since a descheduled rank ends far later than the rest. */
function lineNear(ends: Series, ns: number, last: Line | undefined): Line {
  const count = Math.min(ends.length / 2, 2 * pointsInReach);
  const first = Math.max(0, Math.min(indexAfter(ends, ns) - 2 * pointsInReach, ends.length - 2 * count));
  if (last?.first === first) return last;
  const middleNs = (ends[first + 2 * ((count - 1) >> 1)] + ends[first + 2 * (count >> 1)]) / 2;
  const half = Math.ceil(count / 2);
  for (let i = 0, at = first; i < count - half; i++, at += 2) {
    values[i] = (ends[at + 2 * half + 1] - ends[at + 1]) / (ends[at + 2 * half] - ends[at]);
  }
  const slope = medianOfValues(count - half);
  for (let i = 0, at = first; i < count; i++, at += 2) values[i] = ends[at + 1] - slope * (ends[at] - middleNs);
  const middleLaterNs = medianOfValues(count);
  for (let i = 0; i < count; i++) values[i] = Math.abs(values[i] - middleLaterNs);
  const scatter = medianOfValues(count);
  const noise = count < 5 ? endBiasNs ** 2 : (2 * (deviationsPerMedianDeviation * scatter) ** 2) / count;

  const slopeVariance = (12 * noise + 1) / Math.max(1, ends[first + 2 * (count - 1)] - ends[first]) ** 2;
  const trust = usualDrift ** 2 / (usualDrift ** 2 + slopeVariance);
  const variance = endBiasNs ** 2 + noise;
  return { first, middleNs, middleLaterNs, slope: trust * slope, variance, slopeVariance: trust * slopeVariance };
}

function medianOfValues(count: number): number {
  if (count === 0) return 0;
  const higher = values[selectNth(values, count, count >> 1)];
  if (count % 2 === 1) return higher;
  let lower = values[0];
  for (let at = 1; at < count >> 1; at++) lower = Math.max(lower, values[at]);
  return (higher + lower) / 2;
}
