// One partition's endpoints as columns, those of one identity side by side (native/merge/join.h).
import { type EndpointColumns, endpointColumns, lanes } from '../../tables/endpoints.ts';
import { type Operation, operationNamed } from '../../tables/operations.ts';
import { sum } from '../base/numbers.ts';
import { corrects } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import { addon, clockOf, type Join as NativeJoin } from '../store/addon.ts';
import type { Spill } from '../store/spill.ts';
import type { JobCatalogue } from './catalogue.ts';

export interface Endpoints {
  spill: Spill;
  catalogue: JobCatalogue;
}

/** Few enough to stay in the processor's cache. */
const usualRows = 1500;
/** Its buffers are large, so it passes from one task to the next. */
let idle: NativeJoin | undefined;

export class Join {
  readonly catalogue: JobCatalogue;
  /** By communicator: 1 or 0. */
  readonly isRccl: Uint8Array;
  /** By shape. */
  readonly operations: Operation[];
  sides = makeColumns(usualRows);
  /** At a collective's first row: where its members end. */
  ends = new Int32Array(usualRows);
  private readonly native: NativeJoin;
  private readonly spill: Spill;

  /** Without `clocks`, times are the first guess. */
  constructor({ spill, catalogue }: Endpoints, clocks: NodeClock[] = []) {
    this.spill = spill;
    this.catalogue = catalogue;
    this.isRccl = Uint8Array.from(catalogue.communicators, ({ library }) => Number(library === 'rccl'));
    this.operations = catalogue.shapes.map(({ operation }) => operationNamed(operation));
    this.native = idle ?? new (addon().Join)();
    idle = undefined;
    this.native.open(spill.paths, catalogue.renumbering, clocks.some(corrects) ? clocks.map(clockOf) : []);
  }

  get partitions(): number {
    return this.spill.bytes.length / lanes;
  }

  close(): void {
    idle = this.native;
  }

  /** With `acrossNodes`, what stays on one node is left out. */
  load(partition: number, acrossNodes = false): void {
    const bytes = sum(this.spill.bytes.subarray(partition * lanes, partition * lanes + (acrossNodes ? 1 : lanes)));
    const rows = this.native.load(partition, bytes, acrossNodes);
    if (rows > this.ends.length) [this.sides, this.ends] = [makeColumns(rows), new Int32Array(rows)];
  }

  /** Fills `sides` again and again, and gives how many rows each time. A message is its send and then its receive. */
  *messages(): Generator<number> {
    const next = (): number => this.native.nextMessages(this.sides, this.ends.length);
    for (let rows = next(); rows > 0; rows = next()) yield rows;
  }

  /** The same for collectives, each as those that took part, in member order. */
  *collectives(): Generator<number> {
    const next = (): number => this.native.nextCollectives(this.sides, this.ends.length, this.ends);
    for (let rows = next(); rows > 0; rows = next()) yield rows;
  }
}

export function makeColumns(rows: number): EndpointColumns {
  const columns = Object.entries(endpointColumns).map(([name, Column]) => [name, new Column(rows)]);
  return Object.fromEntries(columns);
}
