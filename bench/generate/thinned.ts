// Writes a job's whole traces again as thinned ones. It stands in for the recorder, so that any made-up job can be judged
// both ways.

import { appendFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { entry, hashOf } from '../../aggregator/base/numbers.ts';
import { type Batch, type TableName, tableLayouts } from '../../aggregator/model/batch.ts';
import type { ProcessInfo } from '../../aggregator/model/process-info.ts';
import { communicates } from '../../aggregator/profile/activities.ts';
import { envelopeBytes } from '../../aggregator/store/addon.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { type Row, TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { isCommunicationKernel } from '../../tables/kernels.ts';
import { Api, FrameKind } from '../../tables/records.ts';

export interface Thinned {
  /** Full detail lasts so long. With 0 there are no windows either, as under `--summary-only`. */
  startNs: number;
  /** A window opens so often. Odd ranks have twice as many, and longer ones. */
  everyNs: number;
  windowNs: number;
  /** The nodes' wall clocks are up to so far off. */
  skewNs?: number;
  /** The calls are all kept, and the GPU is traced only in the windows. */
  onlyGpu?: boolean;
}

type Values = Record<string, number>;
const stretchesInGap = 8;

export function thinJob(from: string, to: string, how: Thinned): string {
  const names = readdirSync(from).filter((name) => name.endsWith('.rhpc.zst'));
  const parts = names.map((name) => ({ path: join(from, name), offset: 0, bytes: statSync(join(from, name)).size }));
  const infos = parts.map((part) => withTrace(part, (file) => file.info() as ProcessInfo));
  const realOf = ({ origin }: ProcessInfo): bigint => BigInt(origin.real_ns as string);
  const [firstNs] = infos.map(realOf).sort((a, b) => Number(a - b));
  for (const [at, { ending, ...info }] of infos.entries()) {
    const offNs = Math.round((((hashOf(info.host) >>> 8) % 101) / 100) * (how.skewNs ?? 0));
    const origin = { ...info.origin, real_ns: `${realOf(info) + BigInt(offNs)}` };
    const path = join(to, names[at]);
    withTrace(parts[at], (file) => {
      const rows = rowsOf(file.events());
      const writer = new TraceWriter(path, { ...info, origin });
      writeThinned(writer, rows, how, Number(realOf(info) - firstNs) + offNs, info.rank % 2 === 1);
      writer.close(ending?.how ?? null);
      const bytes = readFileSync(parts[at].path);
      for (const frame of file.frames.filter(({ kind }) => kind === FrameKind.stacks)) {
        appendFileSync(path, bytes.subarray(frame.offset - envelopeBytes, frame.offset + frame.bytes));
      }
    });
  }
  return to;
}

interface Event {
  table: TableName;
  row: Values;
  endNs: number;
  /** A call's messages and collectives. */
  parts: Omit<Event, 'parts'>[];
}

function rowsOf(batches: Iterable<Batch>): Event[] {
  const events: Event[] = [];
  for (const batch of batches) {
    const first = events.length;
    for (const { name: table, columns } of tableLayouts) {
      const values = batch[table] as unknown as Record<string, Float64Array>;
      for (let at = 0; at < batch[table].length; at++) {
        const textsOf = (name: string) => (name === 'communicator' && batch.descriptors) || batch.texts;
        const row = Object.fromEntries(
          columns.map(({ name, type }) => [name, type === 'text' ? textsOf(name)[values[name][at]] : values[name][at]]),
        ) as Values;
        const event = { table, row, endNs: row.end ?? row.time, parts: [] };
        ('call' in row ? events[first + row.call].parts : events).push(event);
      }
    }
  }
  return events.sort((a, b) => a.endNs - b.endNs);
}

/** The wall clock shows `aheadNs` more than the trace's. */
function writeThinned(writer: TraceWriter, events: Event[], how: Thinned, aheadNs: number, isOdd: boolean): void {
  const [everyNs, windowNs] = [how.everyNs / (isOdd ? 2 : 1), how.windowNs * (isOdd ? 1.2 : 1)].map(Math.round);
  const [startNs, lastNs] = [Math.round(how.startNs * (isOdd ? 1.2 : 1)), events[events.length - 1].endNs];
  const lineAfter = (ns: number, apartNs: number): number =>
    (Math.floor((ns + aheadNs) / apartNs) + 1) * apartNs - aheadNs;
  const windows: [number, number][] = [];
  for (let ns = lineAfter(startNs, everyNs); startNs > 0 && ns < lastNs; ns += everyNs) {
    windows.push([ns, Math.min(lastNs, ns + Math.min(windowNs, everyNs - 1))]);
  }
  const hasDetail = (ns: number): boolean => ns <= startNs || windows.some(([from, to]) => ns > from && ns <= to);
  if (how.onlyGpu) writer.setInfo({ gpu_windows: [[0, startNs], ...windows] });
  else writer.setInfo({ summed: { reason: startNs > 0 ? 'size cap' : 'summary only', from_ns: startNs }, windows });

  const apartNs = Math.round(how.everyNs / stretchesInGap);
  const stretches: Record<keyof Row<'stretch'>, number>[] = [];
  for (let start = 0; start <= lastNs; start = stretches[stretches.length - 1].end) {
    const sums = { paused: 0, inCalls: 0, betweenPolls: 0, inGpuCalls: 0, calls: 0, operations: 0, kernels: 0 };
    stretches.push({ start, end: lineAfter(start, apartNs), ...sums, gpuCompute: 0, gpuCommunication: 0 });
  }
  const stretchAt = (ns: number): number => Math.max(0, Math.floor((ns - stretches[0].end) / apartNs) + 1);
  const spread = ({ start, end }: Values, column: keyof Row<'stretch'>, ns: number): void => {
    for (const stretch of stretches.slice(stretchAt(start), stretchAt(end) + 1)) {
      stretch[column] +=
        Math.round((ns * (Math.min(end, stretch.end) - Math.max(start, stretch.start))) / (end - start)) || 0;
    }
  };

  const sums = new Map<string, [TableName, Values]>();
  const closeSums = (): void => {
    for (const [table, row] of sums.values()) writer.add(table, row);
    sums.clear();
    writer.flush();
  };
  let lineNs = lineAfter(0, everyNs);
  for (const event of events) {
    const { table, row, endNs, parts } = event;
    const isKept = table === 'sample' || hasDetail(endNs) || (how.onlyGpu && table !== 'kernel' && table !== 'memory');
    if (!isKept && how.onlyGpu) continue;
    if (endNs > lineNs) closeSums();
    lineNs = lineAfter(endNs - 1, everyNs);
    const [stretch, ns] = [stretches[stretchAt(endNs)], row.end - row.start - (row.idle ?? 0)];
    if (table === 'call' && communicates(row.api)) {
      spread(row, 'inCalls', ns);
      spread(row, 'betweenPolls', row.idle);
      stretch.calls += Number(row.repeats === 0);
      stretch.operations += parts.length;
    } else if (table === 'kernel') {
      stretch[row.link !== 0 || isCommunicationKernel(`${row.name}`, {}) ? 'gpuCommunication' : 'gpuCompute'] += ns;
      stretch.kernels++;
    }
    if (!isKept) addToSums(sums, event, ns);
    else {
      const call = writer.add(table, row);
      for (const part of parts) writer.add(part.table, { ...part.row, call });
    }
  }
  closeSums();
  for (const stretch of stretches) writer.add('stretch', { ...stretch, end: Math.min(stretch.end, lastNs) });
}

function addToSums(sums: Map<string, [TableName, Values]>, { table, row }: Event, ns: number): void {
  const { start, end, name, site, thread, stack, offset, flags, repeats = 0, bytes = 0 } = row;
  const isSample = table === 'stackSample';
  const key = isSample ? { thread, stack, offset, flags } : { api: row.api ?? Api.kernel, name, site };
  const [, sum] = entry(sums, JSON.stringify(key), (): [TableName, Values] => [
    isSample ? 'stackSample' : 'total',
    { ...key, start, duration: 0, count: 0, squares: 0, bytes: 0, shortest: ns, longest: 0 } as unknown as Values,
  ]);
  Object.assign(sum, { end, shortest: Math.min(sum.shortest, ns), longest: Math.max(sum.longest, ns) });
  sum.duration += isSample ? row.duration : ns;
  sum.count += 1 + repeats;
  sum.squares += ns ** 2 / (1 + repeats);
  sum.bytes += bytes;
}
