// One partition's endpoints as columns, those of one identity side by side (native/merge/join.h).
import { type EndpointColumns, endpointColumns } from '../../tables/endpoints.ts';
import { type Operation, operationNamed } from '../../tables/operations.ts';
import { corrects } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import { addon, clockOf, type Join as NativeJoin } from '../store/addon.ts';
import type { JobCatalogue } from './catalogue.ts';

export interface Endpoints {
  /** Each shelf holds equally many neighbouring partitions, in a file from each task of the scan. */
  shelves: string[][];
  partitions: number;
  catalogue: JobCatalogue;
}

export const partitionsOfShelf = ({ partitions, shelves }: Endpoints): number => Math.ceil(partitions / shelves.length);

const usualRows = 2048;
/** Its buffers and tables are large, so it passes from one task to the next. */
let idle: Join | undefined;
const firstGuess: NodeClock[] = [];

export class Join {
  readonly catalogue: JobCatalogue;
  /** By communicator: 1 or 0. */
  readonly isRccl: Uint8Array;
  /** By shape. */
  readonly operations: Operation[];
  sides: EndpointColumns;
  /** At a collective's first row: where its members end. */
  ends: Int32Array;
  private readonly native: NativeJoin;

  /** Without `clocks`, times are the first guess. */
  static open(endpoints: Endpoints, clocks = firstGuess): Join {
    const before = idle;
    idle = undefined;
    return before?.endpoints === endpoints && before.clocks === clocks ? before : new Join(endpoints, clocks, before);
  }

  private constructor(
    private readonly endpoints: Endpoints,
    private readonly clocks: NodeClock[],
    before: Join | undefined,
  ) {
    const { catalogue } = endpoints;
    this.catalogue = catalogue;
    this.isRccl = Uint8Array.from(catalogue.communicators, ({ library }) => Number(library === 'rccl'));
    this.operations = catalogue.shapes.map(({ operation }) => operationNamed(operation));
    this.sides = before?.sides ?? makeColumns(usualRows);
    this.ends = before?.ends ?? new Int32Array(usualRows);
    this.native = before?.native ?? new (addon().Join)();
    const keys = catalogue.communicators.some(({ folded }) => folded)
      ? catalogue.communicators.map(({ key, folded }) => (folded ? 0 : key))
      : [];
    const corrections = clocks.some(corrects) ? clocks.map(clockOf) : [];
    this.native.open(catalogue.renumbering, corrections, Float64Array.from(keys));
  }

  close(): void {
    idle = this;
  }

  /** With `acrossNodes`, what stays on one node may be left out. */
  load(partition: number, acrossNodes = false): void {
    const each = partitionsOfShelf(this.endpoints);
    const rows = this.native.load(this.endpoints.shelves[Math.floor(partition / each)], partition % each, acrossNodes);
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
