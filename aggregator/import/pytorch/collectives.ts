// What a PyTorch file tells of each RCCL kernel. Newer files put the collective's arguments on the kernel, or on the
// `record_param_comms` operator around its launch. Older ones have only a label such as `nccl:all_reduce` there.
import { formatLimits } from '../../../tables/records.ts';
import { groupBy, partitionPoint } from '../../base/lists.ts';
import type { Capture } from '../capture.ts';
import { functionOf, isPointToPoint, operationIn, type RcclKernel } from '../collectives/model.ts';
import type { ProcessGroup } from './events.ts';

const argumentKeys = [
  'Collective name',
  'In msg nelems',
  'Out msg nelems',
  'dtype',
  'Group size',
  'Process Group Name',
  'Process Group Description',
  'Process Group Ranks',
  'Seq',
  'Rank',
  'Src Rank',
  'Dst Rank',
  'Concrete Inputs',
  'Input Dims',
  'Input type',
] as const;

export type CollectiveArguments = { [Key in (typeof argumentKeys)[number]]?: unknown };

interface HostEvent {
  name: string;
  start: number;
  end: number;
  thread: number;
  args: CollectiveArguments;
}

const operatorName = 'record_param_comms';

/** PyTorch's names for a type, as operators and as collectives spell it, then RCCL's name and the size. */
const datatypes: [RegExp, string, number][] = [
  [/^float$/i, 'ncclFloat32', 4],
  [/^double$/i, 'ncclFloat64', 8],
  [/bfloat16$/i, 'ncclBfloat16', 2],
  [/half$/i, 'ncclFloat16', 2],
  [/^long/i, 'ncclInt64', 8],
  [/^int$/i, 'ncclInt32', 4],
  [/^(signed )?char$/i, 'ncclInt8', 1],
  [/^(byte|bool|unsigned char)$|float8/i, 'ncclUint8', 1],
];

export class CollectiveEvidence {
  private readonly labels: HostEvent[] = [];
  private readonly operators: HostEvent[] = [];
  private readonly ownArguments = new Map<RcclKernel, CollectiveArguments>();
  private readonly groups = new Map<string, RcclKernel['group']>();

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
    const launches = capture.rcclLaunches();
    const [labelAround, operatorAround] = [enclosing(this.labels), enclosing(this.operators)];
    const firstKernels = new Map<object, RcclKernel>();
    for (const kernel of capture.rcclKernels.toSorted((a, b) => a.start - b.start)) {
      const launch = launches.get(kernel.correlation);
      const [label, operator] = [launch && labelAround(launch), launch && operatorAround(launch)];
      const args = { ...operator?.args, ...this.ownArguments.get(kernel) };
      kernel.group = this.groupOf(args, configured, capture.info.size);
      describe(kernel, args, label, kernel.group?.ranks?.length ?? capture.info.size ?? 1);
      // A graph's launch is no call of RCCL, however many of its kernels it runs.
      const host = label ?? operator ?? (launch && !launch.name.includes('Graph') ? launch : undefined);
      if (!host) continue;
      const first = firstKernels.get(host);
      if (first && first.group === kernel.group && first.serial?.number === kernel.serial?.number) {
        kernel.partOf = first;
        continue;
      }
      firstKernels.set(host, kernel);
      const { start, end, thread } = host;
      kernel.call = { start, end, thread, name: functionOf(kernel.operation), correlation: 0, kernel };
      capture.rcclCalls.push(kernel.call);
    }
  }

  private groupOf(args: CollectiveArguments, configured: ProcessGroup[], worldSize?: number): RcclKernel['group'] {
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

function describe(kernel: RcclKernel, args: CollectiveArguments, label: HostEvent | undefined, members: number): void {
  const operation = operationIn(`${args['Collective name'] ?? ''}`) ?? operationIn(label?.name ?? '');
  kernel.operation = operation ?? operationIn(kernel.name);
  const shape = firstOf(label?.args['Input Dims']);
  const labelled = Array.isArray(shape) ? wholeNumber(shape.reduce((product, side) => product * side, 1)) : undefined;
  const [sent, received] = [wholeNumber(args['In msg nelems']) ?? labelled, wholeNumber(args['Out msg nelems'])];
  const typeName = `${args.dtype ?? firstOf(label?.args['Input type'])}`;
  const [, datatype, elementBytes = 0] = datatypes.find(([spelling]) => spelling.test(typeName)) ?? [];
  kernel.datatype = datatype;
  if (sent !== undefined) {
    // RCCL's count is each member's share, and the size is that of the whole.
    const whole = Math.max(operation === 'allgather' || operation === 'gather' ? sent * members : sent, received ?? 0);
    kernel.bytes = whole * elementBytes;
    if (operation === 'reducescatter') kernel.count = Math.ceil(sent / members);
    else if (/^(all)?reduce$|^allgather$|^broadcast$|^send$|^recv$/.test(`${operation}`)) kernel.count = sent;
  }
  if (isPointToPoint(kernel)) {
    const peer = wholeNumber(args[operation === 'send' ? 'Dst Rank' : 'Src Rank']);
    const index = kernel.group?.ranks?.indexOf(peer ?? -1) ?? -1;
    if (index >= 0) kernel.partner = index;
    return;
  }
  if (/^(broadcast|reduce|gather|scatter)$/.test(`${operation}`)) kernel.partner = wholeNumber(args.Rank);
  // Before `Seq` had a key of its own, it was the operator's second input.
  const inputs = args['Concrete Inputs'];
  const number = wholeNumber(args.Seq ?? (Array.isArray(inputs) ? inputs[1] : undefined));
  if (number !== undefined) kernel.serial = { number, certain: args.Seq !== undefined };
}

function kept(args: CollectiveArguments): CollectiveArguments {
  return Object.fromEntries(argumentKeys.filter((key) => key in args).map((key) => [key, args[key]]));
}

function wholeNumber(value: unknown): number | undefined {
  return /^\d{1,15}$/.test(`${value}`) ? Number(value) : undefined;
}

function firstOf(list: unknown): unknown {
  return Array.isArray(list) ? list[0] : undefined;
}

/** Finds the event of its thread in which a launch began. */
function enclosing(events: HostEvent[]): (launch: { start: number; thread: number }) => HostEvent | undefined {
  const byThread = groupBy(
    events.toSorted((a, b) => a.start - b.start),
    ({ thread }) => thread,
  );
  return ({ start, thread }) => {
    const own = byThread.get(thread) ?? [];
    const event = own[partitionPoint(own, (event) => event.start <= start) - 1];
    return event && start <= event.end ? event : undefined;
  };
}
