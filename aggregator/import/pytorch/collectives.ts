// What a PyTorch file tells of each RCCL kernel. Newer files put the collective's arguments on the kernel, or on the
// `record_param_comms` operator around its launch. Older ones have only a label such as `nccl:all_reduce` there. A
// batch is launched after its operators, under the label `nccl:coalesced`.
import { Api, formatLimits } from '../../../tables/records.ts';
import { groupBy, partitionPoint } from '../../base/lists.ts';
import { sum } from '../../base/numbers.ts';
import { unrecordedCall } from '../../model/batch.ts';
import type { Capture } from '../capture.ts';
import { functionOf, type Group, operationIn, type RcclKernel, type Transfer } from '../collectives/model.ts';
import { type CollectiveArguments, kept, sizeIn, wholeNumber } from './arguments.ts';
import type { ProcessGroup } from './events.ts';

interface HostEvent {
  name: string;
  start: number;
  end: number;
  thread: number;
  args: CollectiveArguments;
}

const operatorName = 'record_param_comms';

const batchLabel = 'nccl:coalesced';

export class CollectiveEvidence {
  private readonly labels: HostEvent[] = [];
  private readonly operators: HostEvent[] = [];
  private readonly ownArguments = new Map<RcclKernel, CollectiveArguments>();
  private readonly groups = new Map<string, Group>();

  addHostEvent(name: string, start: number, end: number, thread: number, args: CollectiveArguments): void {
    const isOperator = name === operatorName && args['Collective name'] && args['Collective name'] !== 'wait';
    if (isOperator) this.operators.push({ name, start, end, thread, args: kept(args) });
    else if (name.startsWith('nccl:')) this.labels.push({ name, start, end, thread, args: kept(args) });
  }

  addKernel(kernel: RcclKernel, args: CollectiveArguments): void {
    this.ownArguments.set(kernel, kept(args));
  }

  /** Fills in the capture's RCCL kernels, and gives each the call that launched it. */
  describeKernels(capture: Capture, configured: ProcessGroup[]): void {
    const { size } = capture.info;
    const launches = capture.rcclLaunches();
    const [labels, operators] = [this.labels, this.operators].map(
      (events) => new HostEvents(events.filter((event) => capture.holds(event))),
    );
    const startOf = ({ correlation, start }: RcclKernel): number => launches.get(correlation)?.start ?? start;
    const firstKernels = new Map<object, RcclKernel>();
    const lastLaunches = new Map<number, number>();
    for (const kernel of capture.rcclKernels.toSorted((a, b) => startOf(a) - startOf(b) || a.start - b.start)) {
      const launch = launches.get(kernel.correlation);
      // A graph's launch is no call of RCCL, however many of its kernels it runs.
      const direct = launch?.name.includes('Graph') ? undefined : launch;
      const [label, operator] = [direct && labels.around(direct), direct && operators.around(direct)];
      const args = { ...operator?.args, ...this.ownArguments.get(kernel) };
      const groupOf = (some: CollectiveArguments) => this.groupOf(some, configured, size);
      let parts = [partOf(args, label, groupOf(args), size)];
      if (direct && !parts[0].operation && (label || !kernel.library)) {
        const sinceNs = Math.max(lastLaunches.get(direct.thread) ?? -Infinity, labels.lastBatchBefore(label ?? direct));
        const [before, labelled] = [operators, labels].map((events) => events.between(sinceNs, direct));
        const batch = before.map((one) => partOf(one.args, labels.around(one, one.end), groupOf(one.args), size));
        const told = batch.length > 0 ? batch : labelled.map((one) => partOf({}, one, undefined, size));
        if (told.some(({ operation }) => operation)) parts = told.filter(({ operation }) => operation);
      }
      if (direct) lastLaunches.set(direct.thread, direct.start);
      // Another library's kernel under a label of PyTorch's stands in for RCCL's.
      if (label || operator) kernel.library = undefined;
      describe(kernel, parts);
      const host = label ?? operator ?? direct;
      if (!host) continue;
      const first = firstKernels.get(host);
      const isSame = first?.group === kernel.group && first?.serial?.number === kernel.serial?.number;
      if (first && (isSame || !parts[0].operation)) {
        kernel.partOf = first;
        continue;
      }
      firstKernels.set(host, kernel);
      const { start, end, thread } = host;
      const name = kernel.library ? unrecordedCall : functionOf(kernel.operation);
      kernel.call = { start, end, thread, name, correlation: 0, kernel };
      capture.rcclCalls.push(kernel.call);
      capture.rows.add('rangeStart', { ...kernel.call, api: Api.rccl }, start);
    }
    for (const { pg_name: name, pg_desc: description } of configured.filter((group) => Array.isArray(group?.ranks))) {
      this.groupOf({ 'Process Group Name': name, 'Process Group Description': description }, configured, -1);
    }
    capture.groups.push(...this.groups.values());
  }

  private groupOf(args: CollectiveArguments, configured: ProcessGroup[], worldSize?: number): Group | undefined {
    if (args['Process Group Name'] === undefined) return undefined;
    const name = String(args['Process Group Name']);
    const key = `${name} ${args['Process Group Ranks']}`;
    if (!this.groups.has(key)) {
      const size = wholeNumber(args['Group size']);
      // Long lists are cut short with dots, and the default group's may be empty.
      const lists = [
        /^[[\]\d,\s]+$/.test(`${args['Process Group Ranks']}`) ? `${args['Process Group Ranks']}`.match(/\d+/g) : null,
        configured.find((group) => String(group?.pg_name) === name)?.ranks,
        size === worldSize ? Array.from({ length: size ?? 0 }, (_, rank) => rank) : null,
      ];
      const ranks = lists.find((list) => Array.isArray(list) && list.length === (size ?? list.length))?.map(Number);
      const description = args['Process Group Description'];
      const title = `process group ${name}${description && description !== 'undefined' ? ` (${description})` : ''}`;
      this.groups.set(key, {
        name,
        title,
        ranks: ranks?.every((rank) => rank < formatLimits.ranks) ? ranks : undefined,
      });
    }
    return this.groups.get(key);
  }
}

/** What one operation's arguments and label tell. */
type Part = Pick<
  RcclKernel,
  'operation' | 'group' | 'count' | 'datatype' | 'bytes' | 'partner' | 'serial' | 'transfers'
>;

function partOf(args: CollectiveArguments, label: HostEvent | undefined, group: Group | undefined, size = 1): Part {
  const operation = operationIn(`${args['Collective name'] ?? ''}`) ?? operationIn(label?.name ?? '');
  const part: Part = { operation, group, ...sizeIn(args, label?.args, operation, group?.ranks?.length ?? size) };
  if (operation === 'send' || operation === 'recv') {
    const receives = operation === 'recv';
    const [, own, other] = /(\d+) ?(?:->|<-) ?(\d+)/.exec(label?.name ?? '')?.map(Number) ?? [];
    // `Rank`, like the label, counts within the group.
    const index = other ?? wholeNumber(args.Rank) ?? -1;
    const peer = wholeNumber(args[receives ? 'Src Rank' : 'Dst Rank']) ?? group?.ranks?.[index];
    const between: Transfer['between'] = own === undefined ? undefined : receives ? [other, own] : [own, other];
    return { ...part, transfers: [{ receives, peer, between, count: part.count, bytes: part.bytes }] };
  }
  if (/^(broadcast|reduce|gather|scatter)$/.test(`${operation}`)) part.partner = wholeNumber(args.Rank);
  // Before `Seq` had a key of its own, it was the operator's second input.
  const inputs = args['Concrete Inputs'];
  const number = wholeNumber(args.Seq ?? (Array.isArray(inputs) ? inputs[1] : undefined));
  if (number !== undefined) part.serial = { number, certain: args.Seq !== undefined };
  return part;
}

function describe(kernel: RcclKernel, parts: Part[]): void {
  const [first] = parts;
  const byName = kernel.operation ?? operationIn(kernel.name);
  if (parts.length === 1) Object.assign(kernel, first);
  else {
    const isAlike = parts.every(({ operation }) => operation === first.operation);
    kernel.operation = isAlike ? first.operation : first.transfers ? 'sendrecv' : 'unknown';
    kernel.group = first.group;
    kernel.bytes = sum(parts.map(({ bytes }) => bytes ?? 0));
    if (first.transfers) kernel.transfers = parts.flatMap(({ transfers }) => transfers ?? []);
  }
  kernel.operation ??= byName;
  const hasPeers = kernel.transfers?.some(({ peer, between }) => peer !== undefined || between);
  // With no peer named, only its end can show who took part, and that need not be the whole group.
  if (kernel.transfers ? !hasPeers : kernel.operation === 'sendrecv') {
    Object.assign(kernel, { operation: 'sendrecv', transfers: undefined, group: undefined, serial: undefined });
  }
}

type Moment = Pick<HostEvent, 'start' | 'thread'>;

/** Events of one kind, which do not nest. */
class HostEvents {
  private readonly byThread: Map<number, HostEvent[]>;
  private readonly batches: Map<number, HostEvent[]>;

  constructor(events: HostEvent[]) {
    events.sort((a, b) => a.start - b.start);
    this.byThread = groupBy(events, ({ thread }) => thread);
    this.batches = groupBy(
      events.filter(({ name }) => name === batchLabel),
      ({ thread }) => thread,
    );
  }

  /** The last one of that thread that began by `untilNs` and had not ended at that moment. */
  around({ start, thread }: Moment, untilNs = start): HostEvent | undefined {
    const own = this.byThread.get(thread) ?? [];
    const event = own[partitionPoint(own, (event) => event.start <= untilNs) - 1];
    return event && start <= event.end ? event : undefined;
  }

  /** Those of that thread that lie wholly between the two times. */
  between(sinceNs: number, { start, thread }: Moment): HostEvent[] {
    const own = this.byThread.get(thread) ?? [];
    const [from, to] = [sinceNs, start].map((ns) => partitionPoint(own, (event) => event.start <= ns));
    return own.slice(from, to).filter(({ end }) => end <= start);
  }

  /** A batch whose kernel is not in the file must not pass its operators on to the next. */
  lastBatchBefore({ start, thread }: Moment): number {
    const own = this.batches.get(thread) ?? [];
    return own[partitionPoint(own, ({ end }) => end < start) - 1]?.start ?? Number.NEGATIVE_INFINITY;
  }
}
