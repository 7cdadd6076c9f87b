// How often one rank has made each call and run each kernel, over time. Totals give that as well as events do, so the
// pace is known from a thinned trace, a summary-only one and a staged job's snapshots too.
import { isOfClass } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { bucketAt } from '../base/lists.ts';
import { entry, median } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import type { Span } from '../model/work-table.ts';
import { communicates } from '../profile/activities.ts';
import { fewestSteps } from '../profile/step-unit.ts';
import { paceOf } from '../steps/pace.ts';

export interface Pace {
  stepNs: number;
  /** Its last change, if that lies among the moments that are kept. */
  change?: { atNs: number; beforeNs: number; lastedNs: number };
}

/** What the merge's own method finds in a stretch that has all its events. */
export type KnownSteps = Span & { count: number };

/** One call site, or one kernel. */
interface Place {
  /** In the frames that are finished. */
  settled: number;
  /** At each of these moments, it ended for the so-manieth time. */
  timesNs: number[];
  counts: number[];
}

const mostPlaces = 1024;
const mostMoments = 512;
const leastGapNs = 0.25e9;
/** Of a trace that is met late, only so much is counted. */
const reachNs = 600e9;
/** Moments fall anywhere in a step that passes its place several times, so a cell must hold many steps. */
const stepsInRoughCell = 20;
/** With fewer, some may be from before it. */
const fewestCellsAfterChange = 6;

export class Tally {
  /** When the latest call or kernel ended. */
  lastNs = Number.NEGATIVE_INFINITY;
  private readonly places = new Map<string, Place>();
  private marker: { place: Place; perStep: number } | undefined;

  wants(ageNs: number): boolean {
    return ageNs < reachNs;
  }

  add(batch: Batch): void {
    // Where there are totals, the rows beside them are only the latest.
    for (const [place, count] of this.count(batch, batch.total.length === 0)) place.settled += count;
  }

  /** The next such batch repeats its events. */
  addUnfinished(batch: Batch): void {
    this.count(batch, false);
  }

  /** From now on, steps are counted by the place that these passed least often, but each at least once. */
  markBy(steps: KnownSteps): void {
    const passes = [...this.places.values()].map((place) => ({ place, perStep: rateOf(place, steps) / steps.count }));
    const [rarest] = passes.filter(({ perStep }) => perStep > 0.9).sort((a, b) => a.perStep - b.perStep);
    if (rarest) this.marker = { place: rarest.place, perStep: Math.round(rarest.perStep) };
  }

  /** Whether the place that marks the steps has gone out of use, as when the job enters another phase. */
  get lacksMarker(): boolean {
    return !this.marker || !this.recurs(this.marker.place);
  }

  pace(): Pace | undefined {
    const marker = this.lacksMarker ? this.guessMarker() : this.marker;
    if (!marker) return undefined;
    const { timesNs, counts } = marker.place;
    const least = marker.perStep === 1 ? 1 : stepsInRoughCell * marker.perStep;
    const edges = [0];
    for (const at of counts.keys()) if (counts[at] - counts[edges[edges.length - 1]] >= least) edges.push(at);
    if (edges.length === 1) edges.push(counts.length - 1);
    const edgesNs = Float64Array.from(edges, (at) => timesNs[at]);
    const stepsBefore = Float64Array.from(edges, (at) => counts[at] / marker.perStep);
    const steps = { from: 0, to: edges.length - 1 };
    const [last, before] = paceOf({ rows: [], edgesNs, stepsBefore, steps, isPart: true }).reverse();
    const [atNs, endNs] = [edgesNs[last.from], edgesNs[last.to]];
    if (!before || last.to - last.from < fewestCellsAfterChange) return { stepNs: last.stepNs };
    return { stepNs: last.stepNs, change: { atNs, beforeNs: before.stepNs, lastedNs: endNs - atNs } };
  }

  /** With only totals to go by, it is the rarest place that keeps recurring, but for those as rare as output. */
  private guessMarker(): Tally['marker'] {
    const recurring = [...this.places.values()].filter((place) => this.recurs(place));
    const leastRate = median(recurring.map((place) => 1 / periodOf(place))) / 16;
    const [place] = recurring.filter((one) => 1 / periodOf(one) >= leastRate).sort((a, b) => periodOf(b) - periodOf(a));
    return place && { place, perStep: 1 };
  }

  private recurs(place: Place): boolean {
    const { timesNs, counts } = place;
    if (counts.length < 2 || counts[counts.length - 1] - counts[0] < fewestSteps) return false;
    return this.lastNs - timesNs[timesNs.length - 1] < 2e9 + 10 * periodOf(place);
  }

  private count({ call, kernel, total, texts }: Batch, isWhole: boolean): Map<Place, number> {
    const [counts, endsNs] = [new Map<Place, number>(), new Map<Place, number>()];
    const known = new Map<number, Place | undefined>();
    const add = (api: number, name: number, site: number, count: number, endNs: number): void => {
      const key = name * texts.length + site;
      if (!known.has(key)) known.set(key, this.placeOf(api, texts[name], texts[site]));
      const place = known.get(key);
      if (!place) return;
      counts.set(place, (counts.get(place) ?? 0) + count);
      endsNs.set(place, Math.max(endNs, endsNs.get(place) ?? endNs));
      if (isWhole) note(place, endNs, counts.get(place) as number);
    };
    for (let row = 0; row < call.length; row++) add(call.api[row], call.name[row], call.site[row], 1, call.end[row]);
    for (let row = 0; row < kernel.length; row++) add(Api.kernel, kernel.name[row], 0, 1, kernel.end[row]);
    for (let row = 0; row < total.length; row++)
      add(total.api[row], total.name[row], total.site[row], total.count[row], total.end[row]);
    for (const [place, endNs] of endsNs) {
      note(place, endNs, counts.get(place) as number);
      this.lastNs = Math.max(this.lastNs, endNs);
    }
    return counts;
  }

  private placeOf(api: number, name: string, site: string): Place | undefined {
    const key = `${name} ${site}`;
    if ((!communicates(api) && api !== Api.kernel) || isOfClass(name, 'poll')) return undefined;
    if (this.places.size >= mostPlaces) return this.places.get(key);
    return entry(this.places, key, () => ({ settled: 0, timesNs: [], counts: [] }));
  }
}

function note({ timesNs, counts, settled }: Place, ns: number, more: number): void {
  if (ns - timesNs[timesNs.length - 1] < leastGapNs || settled + more <= counts[counts.length - 1]) return;
  counts.push(settled + more);
  if (timesNs.push(ns) > mostMoments) for (const list of [timesNs, counts]) list.shift();
}

/** Over its last moments. */
function periodOf({ timesNs, counts }: Place): number {
  const [from, to] = [Math.max(0, counts.length - 16), counts.length - 1];
  return (timesNs[to] - timesNs[from]) / (counts[to] - counts[from]);
}

/** How often it was passed in the span, going by the moments within that. */
function rateOf({ timesNs, counts }: Place, { startNs, endNs }: Span): number {
  const [from, to] = [bucketAt(timesNs, startNs - 1) + 1, bucketAt(timesNs, endNs)];
  const coveredNs = timesNs[to] - timesNs[from];
  return coveredNs >= (endNs - startNs) / 2 ? ((counts[to] - counts[from]) * (endNs - startNs)) / coveredNs : 0;
}
