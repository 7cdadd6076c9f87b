// Writes one dump as a trace of ours: what had finished as calls, and the rest as calls in progress.
import { createHash } from 'node:crypto';
import { Api, FrameKind, MessageFlag } from '../../../tables/records.ts';
import { addTo, entry } from '../../base/numbers.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import { type Row, TraceWriter } from '../../store/trace-writer.ts';
import { functionOf } from '../collectives/model.ts';
import { sizeIn } from '../pytorch/arguments.ts';
import { channelOf, type Launch, type Transfer } from './history.ts';
import type { Outline } from './outline.ts';
import type { Standstill } from './standstill.ts';

const mostFrames = 64;
/** As many calls in progress as one frame of a trace is sure to hold. */
const mostOpen = 2000;

type RunInfo = Pick<ProcessInfo, 'run' | 'size' | 'notices'>;

/** `firstNs` is that of the whole run, for a dump without entries. */
export function writeTrace(
  path: string,
  outline: Outline,
  launches: Launch[],
  standstill: Standstill,
  run: RunInfo,
  firstNs: number,
): void {
  const { rank, seats } = outline;
  const open = new Set(outline.unfinished.map(({ id }) => id));
  const head = standstill.headOf(outline);
  const awaited = new Set(head && standstill.awaitedTransfers(outline));
  const groupOf = ({ group }: Launch) => standstill.groupOf(outline, group);
  const isDoneElsewhere = (launch: Launch): boolean =>
    !!launch.operation && launch.sequence <= groupOf(launch).doneByHalf;
  const finished = launches.filter((launch) => !open.has(launch.id) || (!head && isDoneElsewhere(launch)));
  // A dump of unfinished launches lacks what this rank has finished and another has not.
  for (const [name, { first }] of seats) {
    const { unfinished, doneTo } = standstill.groupOf(outline, name);
    for (const [sequence, launch] of unfinished)
      if (sequence < first && sequence <= (doneTo.get(rank) as number)) finished.push({ ...launch, id: -1 });
  }
  finished.sort((a, b) => a.createdNs - b.createdNs);

  const originNs = Math.min(finished[0]?.createdNs ?? Number.POSITIVE_INFINITY, launches[0]?.createdNs ?? firstNs);
  const origin = String(BigInt(Math.floor(originNs)));
  const writer = new TraceWriter(path, {
    ...{ ...run, source: 'flight-recorder', host: `host-of-rank-${rank}`, pid: 0, rank, rank_source: 'path' },
    ...{ origin: { boot_ns: origin, real_ns: origin }, recordsDurations: false, recordsKernels: false },
  });
  const sites = new Sites();
  const descriptors = new Map<string, string>();
  const counts = new Map<string, number>();
  const write = (launch: Launch, startNs: number, endNs: number): void => {
    const { group: name, operation, sequence, size, transfers } = launch;
    const group = groupOf(launch);
    const isMember = group.indexOf(rank) >= 0;
    const shape = operation && shapeOf(operation, size, group.members.length);
    const [start, end] = [startNs - originNs, Math.max(startNs, endNs) - originNs].map((ns) =>
      Math.max(0, Math.round(ns)),
    );
    const bytes = shape ? shape.bytes : transfers.reduce((all, one) => all + bytesOf(one), 0);
    const call = writer.add('call', { start, end, api: Api.rccl, name: nameOf(launch), site: sites.of(launch), bytes });
    const common = {
      call,
      communicator: entry(descriptors, name, () => group.descriptorOf(rank)),
      flags: MessageFlag.posted,
    };
    const isInAllDumps = sequence >= group.commonFrom || group.unfinished.has(sequence);
    if (shape && isMember && isInAllDumps && !group.isMisnumbered)
      writer.add('collective', Object.assign(shape, common, { sequence }));
    for (const [at, transfer] of isMember ? transfers.entries() : []) {
      const channel = `${channelOf(transfer)} ${name}`;
      addTo(counts, channel, 1);
      const sequence = (counts.get(channel) as number) + standstill.shiftOf(outline, name, transfer);
      if (sequence < 1 || (launch.id === head?.id && !awaited.has(at))) continue;
      const flags = common.flags | (transfer.receives ? MessageFlag.receive : 0);
      writer.add('message', { ...common, flags, peer: transfer.peer, sequence, bytes: bytesOf(transfer) });
    }
  };

  for (const launch of finished) write(launch, launch.createdNs, launch.createdNs);
  const endNs = Math.max(0, Math.round(standstill.endNs - originNs));
  if (launches.length === 0) writer.add('call', { api: Api.mark, name: 'first entry of any dump' });
  writer.add('call', { start: endNs, end: endNs, api: Api.mark, name: 'dump' });
  writer.flush();
  if (head) {
    // The oldest call in progress is taken for the one that holds the rank up.
    const startOf = ({ id, createdNs }: Launch): number =>
      id === head.id ? createdNs : Math.max(createdNs, head.createdNs + 1e3);
    for (const launch of launches.filter(({ id }) => open.has(id)).slice(0, mostOpen))
      write(launch, startOf(launch), standstill.endNs);
    writer.flush(FrameKind.state);
  }
  sites.write(writer);
  writer.close(null);
}

function nameOf({ title, operation, transfers }: Launch): string {
  if (!title.startsWith('nccl:') || operation === 'barrier' || operation === 'unknown') return title;
  return functionOf(operation ?? (transfers.length > 1 ? 'sendrecv' : transfers[0].receives ? 'recv' : 'send'));
}

/** Only the operations in which all members pass the same input have a size. */
function shapeOf(operation: string, size: Launch['size'], members: number): Row<'collective'> {
  const isAlike = size && /^(allreduce|reduce|broadcast|allgather|reducescatter|alltoallv)$/.test(operation);
  const { count = -1, datatype, bytes = 0 } = isAlike ? measure(size, operation, members) : {};
  return { operation, root: -1, count, datatype, bytes };
}

const measure = ({ elements, type }: Pick<Transfer, 'elements' | 'type'>, operation: string, members: number) =>
  sizeIn({ 'In msg nelems': elements, dtype: type }, undefined, operation, members);

const bytesOf = (transfer: Transfer): number => measure(transfer, 'send', 1).bytes ?? 0;

/** The Python frames of the launches, as call paths. */
class Sites {
  private readonly nodes = new Map<string, Row<'stackNode'> & { id: number }>();
  private readonly sites = new Map<number, string>();
  /** By a hash of its lines, since a program repeats few paths. */
  private readonly recent = new Map<number, { frames: Launch['frames']; site: string }>();

  of({ frames }: Launch): string {
    const lines = frames.reduce((hash, { line }) => (Math.imul(hash, 31) + line) | 0, 0);
    const known = this.recent.get(lines);
    const isSame = (one: Launch['frames'][number], at: number): boolean =>
      one.line === frames[at].line && one.name === frames[at].name && one.filename === frames[at].filename;
    if (known?.frames.length === frames.length && known.frames.every(isSame)) return known.site;
    const site = this.add(frames);
    this.recent.set(lines, { frames, site });
    return site;
  }

  private add(frames: Launch['frames']): string {
    const path = frames
      .filter(({ name, filename, line }) => name && line > 0 && filename !== '??')
      .slice(0, mostFrames);
    let stack = 0;
    for (const { name, filename, line } of path.toReversed()) {
      const node = { id: this.nodes.size + 1, parent: stack, module: filename, function: name, address: line };
      stack = entry(this.nodes, `${stack} ${line} ${name}\0${filename}`, () => node).id;
    }
    // Like paths have one key in all ranks.
    const keyOf = (): string => createHash('sha256').update(JSON.stringify(path)).digest('hex').slice(0, 10);
    return stack ? entry(this.sites, stack, () => `${path[0].filename}+0x0#${keyOf()}`) : '';
  }

  write(writer: TraceWriter): void {
    const rowsAFrame = 256;
    const rows = [
      ...Array.from(this.nodes.values(), (row) => () => writer.add('stackNode', row)),
      ...Array.from(
        this.sites,
        ([stack, site]) =>
          () =>
            writer.add('callPath', { site, stack }),
      ),
    ];
    for (let from = 0; from < rows.length; from += rowsAFrame) {
      for (const add of rows.slice(from, from + rowsAFrame)) add();
      writer.flush(FrameKind.stacks);
    }
  }
}
