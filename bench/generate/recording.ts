// What the recorder would write of a simulated rank: on its node's own clock, with a stack sample every 10 ms.
import { join } from 'node:path';
import { entry } from '../../aggregator/base/numbers.ts';
import { type Row, TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { FrameKind, SampleFlag } from '../../tables/records.ts';
import { chance } from './chance.ts';
import type { Cluster } from './machine.ts';

export const samplePeriodNs = 10e6;
const [mostOffsetNs, mostDrift] = [2e6, 20e-6];

export class Recording {
  readonly writer: TraceWriter;
  private readonly thread: number;
  private readonly rate: number;
  private readonly nodes: Row<'stackNode'>[] = [];
  private readonly stacks = new Map<string, number>();
  private tickNs: number;

  constructor(
    folder: string,
    cluster: Cluster,
    rank: number,
    private readonly startNs: number,
  ) {
    const node = Math.floor(rank / cluster.ranksPerNode);
    this.thread = 1000 + rank;
    this.rate = 1 + mostDrift * (2 * chance(cluster.seed, node, -1) - 1);
    this.tickNs = startNs + samplePeriodNs * chance(cluster.seed, rank, -2);
    const bornNs = Math.round(startNs * this.rate);
    const offsetNs = Math.round(mostOffsetNs * chance(cluster.seed, node, -3));
    this.writer = new TraceWriter(join(folder, `rank-${rank}.rhpc.zst`), {
      ...{ source: 'rocprof-hpc', host: `node${node}`, pid: this.thread, rank, rank_source: 'mpi' },
      ...{ size: cluster.ranks, job: '1', run: '1.0', command: ['./app'], sampling: { period_ns: samplePeriodNs } },
      recordsKernels: cluster.hasGpus,
      origin: {
        boot_ns: `${(node + 1) * 3600e9 + bornNs}`,
        real_ns: `${17n * 10n ** 17n + BigInt(offsetNs + bornNs)}`,
      },
    });
  }

  span(startNs: number, endNs: number): { start: number; end: number; thread: number } {
    const start = Math.round((startNs - this.startNs) * this.rate);
    const end = Math.round((endNs - this.startNs) * this.rate);
    return { start, end, thread: this.thread };
  }

  /** The thread was in this function from the last such moment until now. Each tick counts for a whole period. */
  sample(untilNs: number, name: string, flags = 0, library?: string): void {
    if (this.tickNs >= untilNs) return;
    const duration = Math.ceil((untilNs - this.tickNs) / samplePeriodNs) * samplePeriodNs;
    const { start, thread } = this.span(Math.max(this.startNs, this.tickNs - samplePeriodNs), 0);
    const stack = this.stackOf(name, flags & SampleFlag.inCall ? '/lib/libmpi.so.40' : library);
    this.writer.add('stackSample', { start, end: start + duration, thread, duration, stack, flags });
    this.tickNs += duration;
  }

  close(): void {
    this.writer.flush();
    for (const node of this.nodes) this.writer.add('stackNode', node);
    this.writer.flush(FrameKind.stacks);
    this.writer.close();
  }

  /** The app's functions are Python's, which need no binary to have a name. */
  private stackOf(name: string, library?: string): number {
    const under = (parent: number, node: Row<'stackNode'>): number =>
      entry(this.stacks, `${parent} ${node.function}`, () =>
        this.nodes.push({ ...node, id: this.nodes.length + 1, parent }),
      );
    const line = (called: string) => ({ module: `/app/${called}.py`, entry: 1, address: 2, function: called });
    const own = under(under(under(0, line('main')), line('advance')), line(name));
    return library ? under(own, { module: library, entry: 0x200, address: 0x200, function: '' }) : own;
  }
}
