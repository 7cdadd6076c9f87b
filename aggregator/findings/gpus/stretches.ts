// Stretches of time in order, each with a weight that is spread evenly over it.
import { partitionPoint } from '../../base/lists.ts';

/** The first so many tell enough of the rest. */
const mostStretches = 1 << 20;

export class Stretches {
  private readonly startsNs: number[] = [];
  private readonly endsNs: number[] = [];
  /** Of the stretches before each, and of all. */
  private readonly weights = [0];

  get length(): number {
    return this.startsNs.length;
  }

  get weight(): number {
    return this.weights[this.length];
  }

  /** One that begins within the last is joined to it. */
  add(startNs: number, endNs: number, weight: number): void {
    const { startsNs, endsNs, weights, length } = this;
    if (length > 0 && startNs < endsNs[length - 1]) {
      endsNs[length - 1] = Math.max(endNs, endsNs[length - 1]);
      weights[length] += weight;
    } else if (length < mostStretches && endNs > startNs) {
      startsNs.push(startNs);
      endsNs.push(endNs);
      weights.push(weights[length] + weight);
    }
  }

  weightIn(startNs: number, endNs: number): number {
    return this.weightBefore(endNs) - this.weightBefore(startNs);
  }

  private weightBefore(ns: number): number {
    const { startsNs, endsNs, weights } = this;
    const at = partitionPoint(endsNs, (endNs) => endNs <= ns);
    if (at === endsNs.length || ns <= startsNs[at]) return weights[at];
    return weights[at] + ((weights[at + 1] - weights[at]) * (ns - startsNs[at])) / (endsNs[at] - startsNs[at]);
  }
}
