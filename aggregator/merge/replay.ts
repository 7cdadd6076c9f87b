// Runs a job again on paper: with all scenarios side by side, and unchanged beside them, which shows the method's error.
import { join } from 'node:path';
import { entry, largest, smallest, sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import type { Change, Replayed, Scenario } from '../model/scenario.ts';
import { Editor } from '../replay/edits.ts';
import { apart, type Exchanges, joinPlaces } from '../replay/exchanges.ts';
import { addFunctionTimes, type SampleSource } from '../replay/function-times.ts';
import { Grid } from '../replay/grid.ts';
import { withoutDoubtful } from '../replay/hidden-waits.ts';
import type { LinkCounts } from '../replay/links.ts';
import { mostNames } from '../replay/moments.ts';
import { networksOf } from '../replay/networks.ts';
import { Sharer } from '../replay/shares.ts';
import { ReplayState, type Rules } from '../replay/state.ts';
import { redealt } from '../replay/task-queue.ts';
import { type JobTransfers, transferRulesOf, transfersOf } from '../replay/transfers.ts';
import { gapsOf, WholeRun } from '../replay/whole-run.ts';
import { isOutOfRoom } from '../store/scratch.ts';
import { addSpill, emptySpill, type Spill } from '../store/spill.ts';
import { momentFile } from './moment-file.ts';
import type { Plan } from './plan.ts';
import type { PassResults } from './run-passes.ts';
import { cutSlices } from './slices.ts';
import { streamsOf } from './stream-links.ts';
import type { RunPass } from './tasks.ts';

export interface Links extends LinkCounts {
  moments: Spill;
  exchanges: Exchanges;
  /** Once the job has been replayed. */
  transfers?: JobTransfers;
}

export const noLinks = (places: number): Links => ({
  moments: emptySpill(),
  exchanges: apart(places),
  known: 0,
  unknown: 0,
});

export function addLinks(into: Links, { moments, exchanges, known, unknown }: Links): void {
  for (const [place, first] of exchanges.entries()) joinPlaces(into.exchanges, place, first);
  addSpill(into.moments, moments);
  into.known += known;
  into.unknown += unknown;
}

const mostError = 0.05;
const mostUnknownShare = 0.1;

export class JobReplay {
  /** Of the unchanged replay, once there has been one. */
  error: number | null | undefined;
  private readonly startsNs: Float64Array;
  private readonly startNs: number;
  private readonly elapsedNs: number;

  /** The traces of `cutRanks` stop short of the ranks' own end. */
  constructor(
    private readonly results: Pick<
      PassResults,
      'plan' | 'ranks' | 'clocks' | 'links' | 'streams' | 'work' | 'roles' | 'causes' | 'thinning'
    >,
    private readonly run: RunPass,
    private readonly source: SampleSource & { scratch(): string },
    private readonly cutRanks: ReadonlySet<number> = new Set(),
  ) {
    const { plan, ranks } = results;
    this.startNs = smallest(ranks.map(({ startNs }) => startNs));
    this.elapsedNs = largest(ranks.map(({ endNs }) => endNs)) - this.startNs;
    this.startsNs = new Float64Array(plan.job.size * plan.tracksPerRank);
    for (const { rank, workStartNs } of ranks) {
      this.startsNs.fill(Math.round(workStartNs), rank * plan.tracksPerRank, (rank + 1) * plan.tracksPerRank);
    }
  }

  async replay(scenarios: readonly Scenario[]): Promise<Replayed> {
    const { elapsedNs } = this;
    const found = await this.savingsOrDoubt(scenarios).catch((error) => {
      if (!isOutOfRoom(error)) throw error;
      return 'the scratch disk has no room for the replay';
    });
    this.error ??= null;
    const figures = typeof found === 'string' ? { doubt: found, savingsNs: scenarios.map(() => null) } : found;
    return { elapsedNs, error: this.error, ...figures };
  }

  private async savingsOrDoubt(asked: readonly Scenario[]): Promise<Pick<Replayed, 'doubt' | 'savingsNs'> | string> {
    const { plan, links, work, thinning } = this.results;
    const { elapsedNs } = this;
    if (!links) return 'only its last events were matched';
    if (!plan.job.processes[0].info.recordsDurations) return 'its calls have no times';
    const moments = await this.withStreams(links, asked);
    const whole = thinning && new WholeRun(this.results, thinning);
    if (sum(moments.counts) === 0 || elapsedNs <= 0) {
      const doubt = doubtOfLinks(links) ?? 'its traces have no single messages, collectives or kernels to go by';
      const savingsNs = asked.map((changes) => whole?.savingByWork(changes) ?? null);
      return savingsNs.every((ns) => ns === null)
        ? doubt
        : { doubt: savingsNs.includes(null) ? doubt : null, savingsNs };
    }

    const dealt = new Map<Change, Change>();
    const plain = (change: Change): Change =>
      change.kind === 'redeal' ? entry(dealt, change, () => redealt(change, work, this.source, thinning)) : change;
    const scenarios = asked.map((changes) => changes.map(plain));
    const grid = new Grid(plan.job.size, work, scenarios);
    const { groups, rules: transfers } = transferRulesOf(plan, links.exchanges.length, this.results);
    const readings = thinning?.parts.slice(1).map(({ startNs }) => plan.bucketEdgesNs.indexOf(startNs)) ?? [];
    const rulesFor = (some: readonly Scenario[], edits: Float64Array = new Float64Array(0)): Rules => ({
      ...{
        ...grid.rows,
        exchanges: links.exchanges,
        tracksPerRank: plan.tracksPerRank,
        edits,
        transfers,
        gapsNs: gapsOf(thinning),
        readings: some.length > 0 ? readings : [],
      },
      ...networksOf(some, plan.job.size, work),
    });
    const names = [...new Set(scenarios.flat().flatMap((change) => (change.kind === 'faster' ? change.name : [])))];
    const cells: Float64Array[] = [];
    if (grid.ranks().length > 0) await this.runThrough(await this.withFunctions(moments, names), rulesFor([]), cells);
    const edits = new Editor(grid, cells.splice(0), names, new Sharer(links.exchanges)).editsOf(
      whole ? scenarios.map((changes) => whole.inWindows(changes)) : scenarios,
    );
    const state = await this.runThrough(moments, rulesFor([...scenarios, []], edits), cells);
    links.transfers ??= transfersOf(cells, state, groups, transfers, plan.job.size, thinning?.windows);
    const shiftsNs = whole?.shiftsOver([...readings.map((bucket) => state.readings.get(bucket)), state.jobShiftsNs()]);
    const lengthNs = (scenario: number): number =>
      shiftsNs ? elapsedNs + shiftsNs[scenario] : this.endNs(state, scenario) - this.startNs;
    const unchangedNs = lengthNs(scenarios.length);
    this.error = unchangedNs / elapsedNs - 1;
    const coveredNs = state.reachedNs(0, this.startsNs.length) - this.startNs;
    const doubt = doubtOfLinks(links) ?? doubtOfError(unchangedNs - elapsedNs, coveredNs);
    const savingsNs = scenarios.map((changes, scenario) => {
      const savingNs = elapsedNs * (1 - lengthNs(scenario) / unchangedNs);
      return Math.round(whole ? whole.corrected(changes, savingNs) : savingNs);
    });
    const transferNs = (rank: number): number => state.transferNs(rank);
    return doubt ?? withoutDoubtful(this.results, scenarios, savingsNs, elapsedNs, transferNs);
  }

  /** Only a change to the GPUs' idle time needs the streams linked anew. */
  private async withStreams({ moments }: Links, scenarios: readonly Scenario[]): Promise<Spill> {
    const { results, run } = this;
    results.streams ??= await streamsOf(results, run);
    const feeds = scenarios.some((changes) => changes.some(({ kind }) => kind === 'feedGpus'));
    const streams = feeds ? await streamsOf(results, run, results.streams.use) : results.streams;
    const all = emptySpill();
    for (const part of [moments, streams.moments]) if (part.paths.length > 0) addSpill(all, part);
    return all;
  }

  private async withFunctions(moments: Spill, names: string[]): Promise<Spill> {
    if (names.length === 0) return moments;
    if (names.length > mostNames) throw new RangeError(`a replay takes at most ${mostNames} names`);
    const { plan } = this.results;
    const file = momentFile(plan, join(this.source.scratch(), 'functions'), 0);
    await addFunctionTimes(file.moments, this.source, names, plan.tracksPerRank);
    const all = file.close();
    addSpill(all, moments);
    return all;
  }

  /** Gives the state at the end. `cells` gets the work that is measured, or else the transfers. */
  private async runThrough(moments: Spill, rules: Rules, cells: Float64Array[]): Promise<ReplayState> {
    const { plan } = this.results;
    const { startsNs } = this;
    const slices = slicesOf(plan, moments);
    const state = new ReplayState(rules, startsNs);
    const runBuckets = (from: number, to: number): void => {
      cells.push(...state.run(moments, from, to));
    };
    if (slices.length === 1) runBuckets(0, moments.counts.length);
    else {
      await this.run(
        rules.networks.length === 0 ? 'measure' : 'replay',
        slices.length,
        { rules, moments, slices, startsNs },
        (guess, slice) => {
          const { firstBucket, buckets } = slices[slice];
          runBuckets(firstBucket, firstBucket + 1);
          if (state.jump(guess.early, guess.late)) cells.push(...guess.cells);
          else runBuckets(firstBucket + 1, firstBucket + buckets);
        },
      );
    }
    return state;
  }

  /**
   * What a rank does after its last moment takes as long as it did. One whose trace or detail stops early may have been
   * waiting for any other, so it moves as the job's last moments do.
   */
  private endNs(state: ReplayState, scenario: number): number {
    const { plan, ranks } = this.results;
    const shiftOf = (from: number, to: number): number =>
      state.reachedNs(from, to, scenario) - state.reachedNs(from, to);
    const jobShiftNs = shiftOf(0, this.startsNs.length);
    return largest(
      ranks.map(({ rank, endNs }) => {
        if (this.cutRanks.has(rank) || endNs > plan.detailEndNs) return endNs + jobShiftNs;
        return endNs + shiftOf(rank * plan.tracksPerRank, (rank + 1) * plan.tracksPerRank);
      }),
    );
  }
}

/** A slice's first bucket is replayed twice, so it has several. */
function slicesOf(plan: Plan, { counts }: Spill): ReturnType<typeof cutSlices> {
  const mostSlices = Math.min(plan.mostSlices, Math.max(1, Math.floor(counts.length / plan.leastReplayBuckets)));
  const slices = cutSlices({ ...plan, mostSlices, leastSliceWaits: 1 }, counts, new Float64Array(counts.length));
  return mostSlices === 1 ? slices.slice(0, 1) : slices;
}

function doubtOfLinks({ known, unknown }: LinkCounts): string | null {
  if (unknown <= mostUnknownShare * (known + unknown)) return null;
  return `the partners or the times of ${formatPercent(unknown / (known + unknown))} of its messages and collectives are unknown`;
}

/** A hang or a long end, which the replay only copies, must not make its error look small. */
function doubtOfError(offNs: number, coveredNs: number): string | null {
  if (Math.abs(offNs) <= mostError * coveredNs) return null;
  if (offNs < 0) return `${formatDuration(-offNs)} of it are waits for something that was not recorded`;
  return `replayed unchanged, it comes out ${formatDuration(offNs)} too long`;
}
