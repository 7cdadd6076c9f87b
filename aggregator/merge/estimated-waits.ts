// A thinned job's waiting over its whole run. A rank's time in communication is exact, and the windows tell how much of
// it transfers take, which varies far less than waiting does. The rest is waiting.
import { sum } from '../base/numbers.ts';
import type { SweepShape, WaitTotals } from '../causes/root-causes.ts';
import { sampledParts, type Thinning } from '../model/thinning.ts';
import type { Span } from '../model/work-table.ts';
import type { RankFigures } from '../profile/profile.ts';
import { sampledOver, seriesAt } from '../profile/time-curve.ts';
import { WaitKind } from '../waits/wait-record.ts';

/** `totals` come as the windows give them, each for its part. `exposedNs` goes by cell of the heat map. */
export function estimateWaits(
  totals: WaitTotals,
  { ranks, thinning, exposedNs }: { ranks: RankFigures[]; thinning: Thinning; exposedNs: Float64Array },
  { judgedNs, timeBins, ranksPerRow }: SweepShape & { judgedNs: Float64Array },
): void {
  const sampledWaitNs = sum(totals.waitNs);
  const transfersNs = new Float64Array(exposedNs.length / timeBins.bins);
  for (const { rank, curve, workStartNs, workEndNs } of ranks) {
    const communicationNs = (spans: Span[]): number => {
      const [until] = seriesAt(
        curve,
        spans.flatMap(({ startNs, endNs }) => [startNs, endNs]),
      );
      return until.reduce((all, ns, at) => all + (at % 2 === 1 ? ns : -ns), 0);
    };
    /** Returns the time in transfers. */
    const estimate = (span: Span, waits: Float64Array, unseen: Float64Array): number => {
      const parts = sampledParts(thinning, span);
      const [exactNs, sampledNs] = [communicationNs(parts), sampledOver(curve, parts).communicationNs];
      const transferNs = Math.max(0, sampledNs - waits[rank] - unseen[rank]);
      const restNs = Math.max(0, waits[rank] + unseen[rank] + exactNs - sampledNs);
      const unseenNs = (restNs * unseen[rank]) / (waits[rank] + unseen[rank]) || 0;
      waits[rank] = restNs - unseenNs;
      unseen[rank] = unseenNs + communicationNs([span]) - exactNs;
      return transferNs;
    };
    const transferNs = estimate({ startNs: workStartNs, endNs: workEndNs }, totals.waitNs, totals.unseenNs);
    transfersNs[Math.floor(rank / ranksPerRow)] += transferNs;
    const judged = { startNs: judgedNs[2 * rank], endNs: judgedNs[2 * rank + 1] };
    estimate(judged, totals.judgedWaitNs, totals.judgedUnseenNs);
  }

  const factor = sampledWaitNs > 0 ? sum(totals.waitNs) / sampledWaitNs : 0;
  for (const sums of [totals.causedNs, totals.byPlaceNs, totals.byKindNs.subarray(0, WaitKind.unseen)]) {
    for (let at = 0; at < sums.length; at++) sums[at] = Math.round(sums[at] * factor);
  }
  totals.unblamedNs = sampledWaitNs > 0 ? totals.unblamedNs * factor : sum(totals.waitNs);

  const { bins, binNs } = timeBins;
  const [first] = thinning.windows;
  for (let bin = first?.startNs <= 0 ? Math.floor(first.endNs / binNs) : 0; bin < bins; bin++) {
    const isSampled = sampledParts(thinning, { startNs: bin * binNs, endNs: (bin + 1) * binNs }).length > 0;
    for (const [row, ns] of isSampled ? transfersNs.entries() : []) {
      totals.heatNs[row * bins + bin] = Math.max(0, exposedNs[row * bins + bin] - ns / bins);
    }
  }
}
