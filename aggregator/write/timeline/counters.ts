// A process's gauges as counter tracks. A gauge that stays at 0 gets none.
import { gaugeTable } from '../../../tables/gauges.ts';
import { entry } from '../../base/numbers.ts';
import type { Batch } from '../../model/batch.ts';
import { nicOf } from '../../model/gauge-series.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import type { PerfettoFile } from './perfetto.ts';
import type { RankTracks, Span } from './tracks.ts';

/** A rate over less is mostly the error of the readings. */
const leastIntervalNs = 50e6;

const newCounter = () => ({ track: 0, shown: 0, lastNs: Number.NaN, lastValue: 0 });

export class Counters {
  private readonly counters = new Map<string, ReturnType<typeof newCounter>>();
  private span: Span | undefined;

  constructor(
    private readonly file: PerfettoFile,
    private readonly tracks: RankTracks,
    private readonly info: ProcessInfo,
    private readonly gpuName: (id: number) => string,
  ) {}

  write({ sample }: Batch, span: Span): void {
    if (span !== this.span) for (const counter of this.counters.values()) counter.lastNs = Number.NaN;
    this.span = span;
    for (let row = 0; row < sample.length; row++) {
      const { track, isTotal } = gaugeTable[sample.gauge[row]] ?? {};
      if (!track) continue;
      const [ns, agent, value] = [sample.time[row], sample.agent[row], sample.value[row]];
      const counter = entry(this.counters, `${sample.gauge[row]} ${agent}`, newCounter);
      if (isTotal && ns - counter.lastNs < leastIntervalNs) continue;
      // A rate holds from the reading before.
      const fromNs = isTotal ? counter.lastNs : ns;
      const shown = track.factor * (isTotal ? (1e9 * (value - counter.lastValue)) / (ns - fromNs) : value);
      [counter.lastNs, counter.lastValue] = [ns, value];
      if (Number.isNaN(shown) || shown === counter.shown || !span.holds(fromNs, ns)) continue;
      counter.track ||= this.tracks.add(this.deviceOf(agent) + track.name, 'counter');
      counter.shown = shown;
      this.file.count(counter.track, Math.max(fromNs, span.window.startNs), shown);
    }
  }

  private deviceOf(agent: number): string {
    return agent === -1 ? '' : `${agent >= 0 ? this.gpuName(agent) : nicOf(this.info, agent).name} `;
  }
}
