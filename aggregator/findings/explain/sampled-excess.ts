// Where one rank's samples hold more time than its peers', and whether chance could have done that.
import { addTo, chanceOfExcess, largest, median, smallest, sum } from '../../base/numbers.ts';
import type { Frame } from '../../model/frames.ts';
import { SampleKind } from '../../profile/samples.ts';
import { type NamedStack, notSeen } from '../../summarise/named-stack.ts';

export interface Excess {
  key: string;
  ownNs: number;
  /** The peers' median. */
  usualNs: number;
  ns: number;
  isSure: boolean;
  /** The sum of the squares of the peers' differences from their mean. */
  squares: number;
}

export interface SlowFunction extends Excess {
  /** At the line with the greatest excess. */
  frame: Frame;
  /** Only the samples in it. */
  inside: Comparison;
}

type Samples = [NamedStack, number][];

const falseAlarms = 0.01;
const leastOdds = 2;
const mostWeighed = 8;
/** Poisson's scatter counts as so many peers'. */
const priorTrials = 3;

export class Comparison {
  /** The rank in question comes first. `allNs` is how long each was sampled. */
  private constructor(
    private readonly ranks: Samples[],
    private readonly allNs: number,
    private readonly periodNs: number,
    /** The functions that a peer runs at any time, where `ranks` have only a part of the run. */
    private readonly common: ReadonlySet<string>,
  ) {}

  /**
   * Of the main threads or of the others, between MPI_Init and MPI_Finalize and outside recorded calls. A peer that ran
   * unseen for `blindNs` longer than the rank may have been in any function, and is left out. If all did, only blocked
   * time compares.
   */
  static of(
    ranks: Map<NamedStack, number>[],
    periodNs: number,
    threads: 'main' | 'helpers',
    blindNs: number,
    common: ReadonlySet<string> = new Set(),
  ): Comparison {
    const wanted = threads === 'main' ? 0 : SampleKind.helper;
    const all = ranks.map((times) =>
      [...times].filter(([{ kind }]) => (kind & (SampleKind.helper | SampleKind.outside)) === wanted),
    );
    const unseenNs = all.map((samples) => sum(samples.map(([{ frames }, ns]) => (frames[0] === notSeen ? ns : 0))));
    const seen = all.filter((_, rank) => unseenNs[rank] <= unseenNs[0] + blindNs);
    const [compared, needed] = seen.length > 1 ? [seen, 0] : [all, SampleKind.blocked];
    const allNs = largest(compared.map((samples) => sum(samples.map(([, ns]) => ns))));
    return new Comparison(compared, allNs, periodNs, common).where(
      ({ kind, rest }) => (kind & (SampleKind.inCall | needed)) === needed && rest !== 'idles',
    );
  }

  where(holds: (stack: NamedStack) => boolean): Comparison {
    const ranks = this.ranks.map((samples) => samples.filter(([stack]) => holds(stack)));
    return new Comparison(ranks, this.allNs, this.periodNs, this.common);
  }

  /** Those of `leastNs` or more, greatest first. A sample counts once for each of its keys. */
  by(keysOf: (stack: NamedStack) => string[], leastNs: number): Excess[] {
    const [own, ...peers] = this.ranks.map((samples) => {
      const times = new Map<string, number>();
      for (const [stack, ns] of samples) for (const key of new Set(keysOf(stack))) addTo(times, key, ns);
      return times;
    });
    const tested = [...own].filter(([, ns]) => ns >= leastNs);
    const [trials, { periodNs }] = [this.allNs / this.periodNs, this];
    const excesses = tested.map(([key, ownNs]): Excess => {
      const others = peers.map((times) => times.get(key) ?? 0);
      const usualNs = median(others);
      const pooledNs = Math.max(sum(others), usualNs * peers.length);
      const chance = chanceOfExcess(ownNs / periodNs, trials, pooledNs / periodNs, trials * peers.length);
      const squares = sum(others.map((ns) => ns ** 2)) - sum(others) ** 2 / others.length;
      return { key, ownNs, usualNs, squares, ns: ownNs - usualNs, isSure: chance < falseAlarms / tested.length };
    });
    return excesses.filter(({ ns }) => ns >= leastNs).sort((a, b) => b.ns - a.ns);
  }

  /** The excess of the samples for which it holds, if that is `leastNs` or more. */
  excessOf(holds: (stack: NamedStack) => boolean, leastNs: number): Excess | undefined {
    return this.by((stack) => (holds(stack) ? [''] : []), leastNs)[0];
  }

  /** The one with the greatest excess among the frames that `pick` takes from the stacks. */
  frameBy(pick: (stack: NamedStack) => Frame | undefined, keyOf: (frame: Frame) => string, leastNs: number) {
    const frames = new Map<string, Frame>();
    const [greatest] = this.by((stack) => {
      const frame = pick(stack);
      if (frame) frames.set(keyOf(frame), frame);
      return frame ? [keyOf(frame)] : [];
    }, leastNs);
    return greatest && frames.get(greatest.key);
  }

  /**
   * The function that holds most of the excess and least of the peers' time, and of several such the deepest. So a
   * helper that all ranks use gives way to the caller that only this rank reaches.
   */
  slowFunction(candidatesOf: (stack: NamedStack) => Frame[], leastNs: number): SlowFunction | undefined {
    const sure = this.by((stack) => candidatesOf(stack).map(({ id }) => id), leastNs).filter(({ isSure }) => isSure);
    if (sure.length === 0) return undefined;
    const weighty = sure.filter(({ ns }) => ns >= 0.6 * sure[0].ns);
    const leastUsualNs = smallest(weighty.map(({ usualNs }) => usualNs));
    const specific = weighty.filter(({ usualNs }) => usualNs <= 1.25 * leastUsualNs + this.periodNs / 2);
    const whole = specific.filter(({ ns }) => ns >= 0.8 * specific[0].ns);
    const isCommon = ({ key }: Excess): number => Number(this.common.has(key));
    const [found] = whole.sort((a, b) => isCommon(a) - isCommon(b) || this.depthOf(b.key) - this.depthOf(a.key));
    return this.placed(found);
  }

  /**
   * Where samples are too few to prove an excess, but the calls' times give its size: the innermost function that holds
   * all of it far more likely than any other does, and than that it is spread over all.
   */
  likeliestFunction(innermostOf: (stack: NamedStack) => Frame | undefined, excessNs: number): SlowFunction | undefined {
    const all = this.by((stack) => [innermostOf(stack)?.id ?? ''], Number.NEGATIVE_INFINITY);
    const [peers, allUsualNs] = [this.ranks.length - 1, sum(all.map(({ usualNs }) => usualNs))];
    // Counts are Poisson's at worst. Samples come evenly, so long calls scatter less, and the peers show by how much.
    const common = all.filter(({ usualNs }) => usualNs >= this.periodNs);
    const squares = sum(common.map(({ squares, usualNs }) => squares / usualNs / this.periodNs));
    const dispersion = Math.min(1, (squares + priorTrials) / (common.length * (peers - 1) + priorTrials));
    // Half a sample stands for the peers' in a function in which none fell.
    const likelihoodOf = (shareOf: (one: Excess) => number): number =>
      sum(
        all.map((one) => {
          const expected = (Math.max(one.usualNs, this.periodNs / 2 / peers) + shareOf(one) * excessNs) / this.periodNs;
          return ((one.ownNs / this.periodNs) * Math.log(expected) - expected) / (1 + 1 / peers) / dispersion;
        }),
      );
    // If it is spread over all, a function that has most of their time still has most of it.
    const main = all.find(({ usualNs }) => usualNs >= (2 / 3) * allUsualNs && usualNs > 0);
    const [best, ...others] = [
      { found: main, likelihood: likelihoodOf(({ usualNs }) => usualNs / allUsualNs || 1 / all.length) },
      ...all
        .slice(0, mostWeighed)
        .map((found) => ({ found, likelihood: likelihoodOf((one) => Number(one === found)) })),
    ].sort((a, b) => b.likelihood - a.likelihood);
    const { found } = best;
    const rival = others.find((one) => one.found !== found)?.likelihood ?? Number.NEGATIVE_INFINITY;
    const holdsIt = found?.key && found.ns >= Math.max(excessNs / 3, 2.5 * this.periodNs);
    return holdsIt && best.likelihood - rival >= Math.log(leastOdds) ? this.placed(found) : undefined;
  }

  private placed(found: Excess): SlowFunction {
    const frameIn = ({ frames }: NamedStack): Frame | undefined => frames.findLast(({ id }) => id === found.key);
    const inside = this.where((stack) => frameIn(stack) !== undefined);
    const frame = inside.frameBy(frameIn, ({ file, line }) => `${file}:${line}`, Number.NEGATIVE_INFINITY) as Frame;
    return { ...found, frame, inside };
  }

  /** Its mean depth in the rank's own samples. */
  private depthOf(id: string): number {
    let [weighted, allNs] = [0, 0];
    for (const [{ frames }, ns] of this.ranks[0]) {
      const depth = frames.findIndex((frame) => frame.id === id);
      if (depth >= 0) [weighted, allNs] = [weighted + depth * ns, allNs + ns];
    }
    return weighted / allNs;
  }
}
