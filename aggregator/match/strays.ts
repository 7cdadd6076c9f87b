// Strays are kernels of collectives that belong to no recorded call: an engine's own, and the graph replays of traces
// that do not link them. The scan notes them, merge/match-strays.ts finds their instances, and they then become endpoints.
import { type CollectiveKernel, collectiveKernel } from '../../tables/kernels.ts';
import { MessageFlag } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import { type Batch, type Columns, type TableName, tableLayouts } from '../model/batch.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { functionName } from '../model/names.ts';
import { inferredLink, type MatchedStrays, type Strays } from '../model/strays.ts';
import { EndpointCollector, type EndpointContext } from './endpoints.ts';

/** Of a job. Each process's first are matched, since all are held at once. */
const mostStrays = 1 << 23;
const rowsOfBatch = 1 << 14;

export class StrayCollector {
  private readonly kinds = new Map<string, Strays['kinds'][number] & { number: number }>();
  private readonly columns = { start: [], end: [], stream: [], agent: [], thread: [], kind: [] } as Record<
    keyof Strays['columns'],
    number[]
  >;
  private readonly most: number;
  private texts: readonly string[] = [];
  /** By text: its number among the kinds, or -1. */
  private kindOfText: number[] = [];

  constructor(
    private readonly settings: Settings,
    jobSize: number,
  ) {
    this.most = Math.ceil(mostStrays / jobSize);
  }

  add({ kernel, texts }: Batch): void {
    if (texts !== this.texts) [this.texts, this.kindOfText] = [texts, []];
    const { columns, kindOfText, most } = this;
    const { length, link, name, symbol } = kernel;
    for (let row = 0; row < length; row++) {
      if (link[row] !== 0) continue;
      const text = symbol[row] | 0 || name[row] | 0;
      kindOfText[text] ??= this.kindOf(texts[text], texts[name[row]]);
      if (kindOfText[text] < 0 || columns.kind.length >= most) continue;
      columns.kind.push(kindOfText[text]);
      for (const column of ['start', 'end', 'stream', 'agent', 'thread'] as const)
        columns[column].push(kernel[column][row]);
    }
  }

  /** Undefined if there are none. */
  finish(): Strays | undefined {
    if (this.columns.kind.length === 0) return undefined;
    const columns = Object.entries(this.columns).map(([name, values]) => [name, Float64Array.from(values)]);
    return { kinds: [...this.kinds.values()], columns: Object.fromEntries(columns) };
  }

  private kindOf(symbol: string, name: string): number {
    const known: CollectiveKernel | undefined = collectiveKernel(symbol, this.settings);
    return known ? entry(this.kinds, symbol, () => ({ ...known, symbol, name, number: this.kinds.size })).number : -1;
  }
}

/** Each gets an empty call at its start, as in an imported trace, named for the kernel. */
export function addMatchedStrays(context: EndpointContext, process: TracedProcess, matched: MatchedStrays): void {
  const { columns, texts } = matched;
  const endpoints = new EndpointCollector(context, process, true);
  const placeOfActivity = Float64Array.from(matched.kernelNames, (name) =>
    context.catalogue.place({ name: functionName(name), site: '' }),
  );
  for (let from = 0; from < columns.start.length; from += rowsOfBatch) {
    const part = (column: keyof typeof columns): Float64Array => columns[column].subarray(from, from + rowsOfBatch);
    const [start, stream] = [part('start'), part('stream')];
    const { length } = start;
    const link = start.map((_, row) => -inferredLink(from + row));
    const all = (value: number): Float64Array => new Float64Array(length).fill(value);
    const collective = {
      ...{
        call: start.map((_, row) => row),
        flags: all(MessageFlag.posted),
        root: all(-1),
        count: all(-1),
        link,
        stream,
      },
      ...{ communicator: part('communicator'), operation: part('operation'), sequence: part('sequence') },
    };
    const batch = {
      ...Object.fromEntries(tableLayouts.map(({ name }) => [name, tableOf(name, 0, {})])),
      texts,
      call: tableOf('call', length, { start, end: start, thread: part('thread') }),
      collective: tableOf('collective', length, collective),
    };
    endpoints.add(batch as unknown as Batch, { activityOfCall: Int32Array.from(part('kernelName')), placeOfActivity });
    endpoints.addKernels(tableOf('kernel', length, { start, end: part('end'), stream, link }));
  }
  endpoints.finish();
}

function tableOf<Name extends TableName>(name: Name, length: number, given: Partial<Columns<Name>>): Columns<Name> {
  const zeros = new Float64Array(length);
  const { columns } = tableLayouts.find((table) => table.name === name) as (typeof tableLayouts)[number];
  return { ...Object.fromEntries(columns.map((column) => [column.name, zeros])), ...given, length } as Columns<Name>;
}
