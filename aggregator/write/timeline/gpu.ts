// A process's kernels and memory operations: a track for each stream. Rows come in no order, and an RCCL call can reach
// the trace after its kernel, so they are held until the process has been read.
import { Api } from '../../../tables/records.ts';
import type { Batch } from '../../model/batch.ts';
import type { Arrows } from './arrows.ts';
import type { Labels } from './labels.ts';
import { Lanes } from './lanes.ts';
import { EventType, type PerfettoFile, TextKind } from './perfetto.ts';
import type { RankTracks, Span } from './tracks.ts';

const Field = { start: 0, end: 1, lanes: 2, name: 3, api: 4, correlation: 5, link: 6, bytes: 7 } as const;
const width = Object.keys(Field).length;

export class GpuWork {
  private rows = new Float64Array(0);
  private count = 0;
  private readonly lanes: Lanes[] = [];
  private readonly lanesByName = new Map<string, number>();

  constructor(
    private readonly file: PerfettoFile,
    private readonly labels: Labels,
    private readonly tracks: RankTracks,
    private readonly gpuName: (agent: number) => string,
    private readonly byQueue: boolean,
  ) {}

  collect({ kernel, memory }: Batch, span: Span): void {
    let [agent, stream, queue, lanes] = [Number.NaN, 0, 0, 0];
    for (let row = 0; row < kernel.length; row++) {
      if (!span.holds(kernel.start[row], kernel.end[row])) continue;
      if (kernel.agent[row] !== agent || kernel.stream[row] !== stream || kernel.queue[row] !== queue) {
        [agent, stream, queue] = [kernel.agent[row], kernel.stream[row], kernel.queue[row]];
        const onQueue = this.byQueue || (stream === 0 && queue !== 0);
        lanes = this.lanesNamed(`${this.gpuName(agent)} ${onQueue ? `queue ${queue}` : `stream ${stream}`}`);
      }
      this.hold(kernel, row, lanes, Api.kernel, 0);
    }
    for (let row = 0; row < memory.length; row++) {
      if (!span.holds(memory.start[row], memory.end[row])) continue;
      const name = memory.api[row] === Api.memoryCopy ? `copies, stream ${memory.stream[row]}` : 'memory';
      this.hold(memory, row, this.lanesNamed(name), memory.api[row], memory.bytes[row]);
    }
  }

  /**
   * `waits` holds the start and end of each of the rank's waits on a GPU, in order. Unless `allMatched`, a kernel without
   * one may have waited for a rank that has no trace, so it is not called transfer.
   */
  write(arrows: Arrows, waits: readonly number[], allMatched: boolean): void {
    const { file, rows, labels } = this;
    const order = Uint32Array.from({ length: this.count }, (_, row) => row * width);
    if (order.some((at) => at > 0 && rows[at] < rows[at - width])) order.sort((a, b) => rows[a] - rows[b]);
    let wait = 0;
    for (const at of order) {
      const [startNs, endNs] = [rows[at + Field.start], rows[at + Field.end]];
      const track = this.lanes[rows[at + Field.lanes]].trackFor(startNs, endNs);
      const isLinked = rows[at + Field.link] !== 0 && rows[at + Field.api] === Api.kernel;
      const linked = isLinked ? arrows.ofLink.get(rows[at + Field.link]) : undefined;
      file.open(endNs > startNs ? EventType.begin : EventType.instant, track, startNs, 1 + (linked?.length ?? 0) / 2);
      file.name(rows[at + Field.name], labels.categories[rows[at + Field.api]] ?? labels.categories[Api.kernel]);
      if (rows[at + Field.bytes] > 0) file.annotateNumber(labels.keys.bytes, rows[at + Field.bytes]);
      if (rows[at + Field.correlation]) {
        arrows.identifyLaunch(rows[at + Field.correlation]);
        file.flow(arrows.high, arrows.low, false);
      }
      for (let word = 0; linked && word < linked.length; word += 2) file.flow(linked[word], linked[word + 1], false);
      file.close();
      if (endNs === startNs) continue;
      while (wait < waits.length && waits[wait + 1] <= startNs) wait += 2;
      const waited = waits[wait] < endNs;
      if (linked && (waited || allMatched))
        this.writePhases(track, startNs, endNs, waited ? Math.min(waits[wait + 1], endNs) : 0);
      file.end(track, endNs);
    }
  }

  /** Under a collective's kernel: the part in which it waited for other ranks, and the part that moved data. */
  private writePhases(track: number, startNs: number, endNs: number, waitedUntilNs: number): void {
    const { file } = this;
    const category = file.intern(TextKind.category, 'phase');
    const splitNs = Math.max(startNs, Math.round(waitedUntilNs));
    if (splitNs > startNs) file.slice(track, file.intern(TextKind.name, 'waiting'), category, startNs, splitNs);
    if (endNs > splitNs) file.slice(track, file.intern(TextKind.name, 'transfer'), category, splitNs, endNs);
  }

  private hold(table: Batch['kernel' | 'memory'], row: number, lanes: number, api: number, bytes: number): void {
    const at = this.count++ * width;
    if (at === this.rows.length) {
      const grown = new Float64Array(Math.max(2 * at, 256 * width));
      grown.set(this.rows);
      this.rows = grown;
    }
    const { rows } = this;
    rows[at + Field.start] = Math.round(table.start[row]);
    rows[at + Field.end] = Math.max(rows[at + Field.start], Math.round(table.end[row]));
    rows[at + Field.lanes] = lanes;
    rows[at + Field.name] = this.labels.name(table.name[row]);
    rows[at + Field.api] = api;
    rows[at + Field.correlation] = table.correlation[row];
    rows[at + Field.link] = table.link[row];
    rows[at + Field.bytes] = bytes;
  }

  private lanesNamed(name: string): number {
    if (!this.lanesByName.has(name)) {
      this.lanesByName.set(name, this.lanes.push(new Lanes(() => this.tracks.add(name, 'gpu'), false)) - 1);
    }
    return this.lanesByName.get(name) as number;
  }
}
