// How the terminal, the page and the timeline all put things. It runs in the browser too.

import { formatCount, formatDuration, formatPercent } from '../base/units.ts';
import { baseName, describeSite, functionName, shortName } from '../model/names.ts';
import type { Summary } from '../model/summary.ts';

export const notMeasured = '–';

export function measuredDuration(ns: number | null): string {
  return ns === null ? notMeasured : formatDuration(ns);
}

export function formatBandwidth(gbps: number | null): string {
  if (gbps === null) return notMeasured;
  const [value, unit] = gbps < 0.001 ? [gbps * 1e6, 'kB/s'] : gbps < 1 ? [gbps * 1e3, 'MB/s'] : [gbps, 'GB/s'];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

/** Below this, a collective's time hardly grows with its size. */
const leastBandwidthBytes = 32_768;

/** The latency of small collectives, and the bus bandwidth of large ones. */
export function formatSpeed(meanBytes: number, latencyNs: number | null, gbps: number | null): string {
  if (meanBytes >= leastBandwidthBytes && gbps !== null) return formatBandwidth(gbps);
  return measuredDuration(latencyNs);
}

/** A counter's value, as in `5.77G`. */
export function formatValue(value: number): string {
  const power = Math.max(0, Math.min(5, Math.floor(Math.log10(Math.abs(value) / 0.9995) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))}${['', 'k', 'M', 'G', 'T', 'P'][power]}`;
}

type Site = Pick<Summary['sites'][number], 'address' | 'function' | 'file' | 'line'>;

/** `pair.cpp:212`, or the module and offset where there is no debug information. */
export function siteLine({ file, line, address }: Site): string {
  return describeSite(address, { function: null, file, line });
}

export function siteName(site: Site): string {
  return site.function ? `${shortName(site.function, 30)} ${siteLine(site)}` : siteLine(site);
}

export function sourceLine({ file, line }: Pick<Site, 'file' | 'line'>): string {
  return describeSite('', { function: null, file, line });
}

/** The line of one of the app's functions. A library's is of less use than who called it. */
export function functionPlace({ file, line, module, own, called_from }: Summary['functions'][number]): string {
  if (!own && called_from) return `from ${functionName(called_from)}`;
  return sourceLine({ file, line }) || baseName(module ?? '');
}

export function clockQuality({ error_ns, method }: Summary['nodes'][number]['clock']): string {
  if (method === 'reference') return method;
  return error_ns === null ? `not aligned (${method})` : `within ${formatDuration(error_ns)} (${method})`;
}

type Batch = NonNullable<Summary['batch']>;

export function describeBatch({ steps, elapsed_ns, between_ns }: Batch): string {
  const idle = `${formatDuration(between_ns)} of that (${formatPercent(between_ns / (elapsed_ns || 1))})`;
  const between = between_ns > 0 ? `, and for ${idle} none of them ran` : '';
  return `The ${formatCount(steps.length)} steps took ${formatDuration(elapsed_ns)}${between}. The longest follows; --run picks another.`;
}

export const stepVerdict = ({ verdict }: Batch['steps'][number]): string => verdict ?? 'Too short to be judged here';
