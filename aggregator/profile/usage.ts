// What a rank used of its node, by its gauges.
import { Gauge } from '../../tables/records.ts';
import { type Gauges, nicOf } from '../model/gauge-series.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import type { Span } from '../model/work-table.ts';

/** Since its start. Null where the trace lacks the gauge; tables/gauges.ts says what each is. */
export interface Usage {
  cpuNs: number | null;
  systemNs: number | null;
  runQueueNs: number | null;
  peakBytes: number | null;
  readBytes: number | null;
  writtenBytes: number | null;
  readCalls: number | null;
  writeCalls: number | null;
  readCallBytes: number | null;
  writeCallBytes: number | null;
  ioWaitNs: number | null;
  gpus: GpuUsage[];
  /** Only one rank of a node has them. */
  nics: NicUsage[];
}

export interface GpuUsage extends Span {
  agent: number;
  meanMhz: number | null;
  meanWatts: number | null;
  mostDegrees: number | null;
}

export interface NicUsage {
  name: string;
  kind: string;
  sentBytes: number | null;
  receivedBytes: number | null;
  errors: number | null;
  waitTicks: number | null;
}

export function usageOf(gauges: Gauges, info: ProcessInfo): Usage {
  const last = (gauge: number, agent = -1): number | null => gauges.of(gauge, agent)?.last ?? null;
  return {
    cpuNs: last(Gauge.cpuNs),
    systemNs: last(Gauge.systemNs),
    runQueueNs: last(Gauge.runQueueNs),
    peakBytes: (gauges.of(Gauge.peakResidentBytes) ?? gauges.of(Gauge.residentBytes))?.most ?? null,
    readBytes: last(Gauge.readBytes),
    writtenBytes: last(Gauge.writtenBytes),
    readCalls: last(Gauge.readCalls),
    writeCalls: last(Gauge.writeCalls),
    readCallBytes: last(Gauge.readCallBytes),
    writeCallBytes: last(Gauge.writeCallBytes),
    ioWaitNs: last(Gauge.ioWaitNs),
    gpus: gauges.gpuAgents.flatMap((agent) => gpuUsageOf(gauges, agent)),
    nics: gauges.nicAgents.map((agent) => ({
      ...nicOf(info, agent),
      sentBytes: last(Gauge.nicSentBytes, agent),
      receivedBytes: last(Gauge.nicReceivedBytes, agent),
      errors: last(Gauge.nicErrors, agent),
      waitTicks: last(Gauge.nicWaitTicks, agent),
    })),
  };
}

function gpuUsageOf(gauges: Gauges, agent: number): GpuUsage | [] {
  const [clock, power, heat] = [Gauge.gpuClockMhz, Gauge.gpuPowerMilliwatts, Gauge.gpuMillidegrees].map((gauge) =>
    gauges.of(gauge, agent),
  );
  const span = (power ?? clock ?? heat)?.span;
  if (!span) return [];
  return {
    ...{ agent, ...span },
    meanMhz: clock ? clock.sum / clock.count : null,
    meanWatts: power ? power.sum / power.count / 1000 : null,
    mostDegrees: heat ? heat.most / 1000 : null,
  };
}
