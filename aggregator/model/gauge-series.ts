// One gauge's readings over time.
import { firstNicAgent } from '../../tables/records.ts';
import { bucketAt } from '../base/lists.ts';
import { entry } from '../base/numbers.ts';
import type { Batch } from './batch.ts';
import type { ProcessInfo } from './process-info.ts';
import type { Span } from './work-table.ts';

export class GaugeSeries {
  /** The first and the last reading, and evenly spaced ones between them. */
  readonly timesNs: number[] = [];
  readonly values: number[] = [];
  /** These three are of all readings. */
  count = 0;
  sum = 0;
  most = Number.NEGATIVE_INFINITY;
  private stride = 1;

  constructor(private readonly mostKept: number) {}

  add(ns: number, value: number): void {
    const { timesNs, values } = this;
    const onStride = Math.ceil(this.count++ / this.stride);
    timesNs[onStride] = ns;
    values[onStride] = value;
    this.sum += value;
    this.most = Math.max(this.most, value);
    if (onStride < this.mostKept || (this.count - 1) % (2 * this.stride) !== 0) return;
    for (const list of [timesNs, values]) {
      for (let at = 1; 2 * at <= onStride; at++) list[at] = list[2 * at];
      list.length = onStride / 2 + 1;
    }
    this.stride *= 2;
  }

  get last(): number {
    return this.values[this.values.length - 1];
  }

  get span(): Span {
    return { startNs: this.timesNs[0], endNs: this.timesNs[this.timesNs.length - 1] };
  }

  /** On the straight line between two readings. Before the first and after the last it stands still. */
  at(ns: number): number {
    const { timesNs, values } = this;
    const before = bucketAt(timesNs, ns);
    if (before < 0 || before === values.length - 1) return values[Math.max(0, before)];
    const part = (ns - timesNs[before]) / (timesNs[before + 1] - timesNs[before]);
    return values[before] + part * (values[before + 1] - values[before]);
  }

  grownOver({ startNs, endNs }: Span): number {
    return this.at(endNs) - this.at(startNs);
  }
}

const noSeries = (): GaugeSeries[] => [];

/** All of a process's, in bounded memory. */
export class Gauges {
  /** By `agent`, and then by `Gauge`. */
  readonly byAgent = new Map<number, (GaugeSeries | undefined)[]>();

  constructor(private readonly mostKept: number) {}

  add({ length, time, gauge, agent, value }: Batch['sample']): void {
    for (let row = 0; row < length; row++) {
      const ofAgent = entry(this.byAgent, agent[row], noSeries);
      ofAgent[gauge[row]] ??= new GaugeSeries(this.mostKept);
      ofAgent[gauge[row]]?.add(time[row], value[row]);
    }
  }

  /** The default is the process's own. */
  of(gauge: number, agent = -1): GaugeSeries | undefined {
    return this.byAgent.get(agent)?.[gauge];
  }

  get gpuAgents(): number[] {
    return [...this.byAgent.keys()].filter((agent) => agent >= 0);
  }

  get nicAgents(): number[] {
    return [...this.byAgent.keys()].filter((agent) => agent <= firstNicAgent);
  }
}

export const nicOf = ({ networks }: ProcessInfo, agent: number): { name: string; kind: string } =>
  networks?.[firstNicAgent - agent] ?? { name: `NIC ${firstNicAgent - agent}`, kind: 'unknown' };
