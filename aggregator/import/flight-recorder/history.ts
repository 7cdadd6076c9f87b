// From one rank's entries to what it launched on each group, and how far it had got there.
import { entry as entryOf, sum } from '../../base/numbers.ts';
import { operationIn } from '../collectives/model.ts';
import type { Dump, Entry } from './dump.ts';

export interface Transfer {
  receives: boolean;
  /** An index among the group's members. */
  peer: number;
  elements: number;
  type: string | undefined;
}

/** What ends as one: a collective, or a batch of sends and receives. */
export interface Launch {
  /** Rises in each dump. */
  id: number;
  group: string;
  /** As PyTorch has it, such as `nccl:all_reduce`. */
  title: string;
  /** A key of tables/operations.ts. Absent in a batch. */
  operation: string | undefined;
  /** Among the group's collectives. */
  sequence: number;
  /** Among this rank's batches on the group. */
  batch: number;
  /** Of a collective's input, unless it has several parts. */
  size: Pick<Transfer, 'elements' | 'type'> | undefined;
  transfers: Transfer[];
  /** `returned`: its work was given up or done with, which is all that Gloo tells. */
  state: Entry['state'] | 'returned';
  createdNs: number;
  timeoutNs: number;
  frames: Entry['frames'];
}

export interface Progress {
  description: string;
  /** As the dump has them, or empty. */
  ranks: string;
  /** The last collective that it enqueued, and the last that is known to have ended. */
  posted: number;
  finished: number;
  /** What says so. */
  toldBy?: 'entries' | 'counters';
  /** Of messages, as far as its entries tell. If there are any, the group's counters may be of those. */
  batches: number;
  /** Messages have used up collectives' numbers, which then say nothing. */
  isMisnumbered: boolean;
}

export interface History {
  launches: Launch[];
  /** By the group's name. */
  groups: Map<string, Progress>;
  /** No entry was overwritten or left out. */
  isWhole: boolean;
  /** The latest moment that it tells of, or 0. */
  lastNs: number;
}

/** PyTorch's own, for a dump that names none. */
const defaultTimeoutMs = 600e3;

export const isUnfinished = ({ state }: Launch): boolean => state === 'scheduled' || state === 'started';

export const channelOf = ({ receives, peer }: Pick<Transfer, 'receives' | 'peer'>): string => `${receives} ${peer}`;

export function historyOf(dump: Dump): History {
  const entries = dump.entries.toSorted((a, b) => a.record_id - b.record_id);
  const groups = new Map<string, Progress>();
  const progressOf = (name: string, description = ''): Progress => {
    const { desc = '', ranks = '' } = Object.hasOwn(dump.pg_config, name) ? dump.pg_config[name] : {};
    return entryOf(groups, name, () => ({
      ...{ description: desc || description, ranks: String(ranks) },
      ...{ posted: 0, finished: 0, batches: 0, isMisnumbered: false },
    }));
  };
  // Gloo lists one group without a name, and none of its own.
  for (const name of Object.keys(dump.pg_config).filter(Boolean)) progressOf(name);
  const isWhole = entries.length > 0 && entries.every(({ record_id }, at) => record_id === at);
  const hasNoGaps = entries.every(({ record_id }, at) => record_id === entries[0].record_id + at);

  const launches: Launch[] = [];
  const previous = new Map<string, { entry: Entry; launch: Launch }>();
  let lastNs = 0;
  for (const entry of entries) {
    const [name, description] = entry.process_group;
    const progress = progressOf(name, description);
    const before = previous.get(name);
    const continues = before && isSameLaunch(before.entry, entry);
    const launch = continues ? extended(before.launch, entry) : launchOf(entry);
    if (!continues && (launch.operation || launch.transfers.length > 0)) launches.push(launch);
    previous.set(name, { entry, launch });
    const skipsOne = before && hasNoGaps && entry.collective_seq_id > before.entry.collective_seq_id;
    progress.isMisnumbered ||= Boolean(skipsOne) && transferIn(entry) !== undefined;
    progress.toldBy = 'entries';
    progress.batches = Math.max(progress.batches, entry.p2p_seq_id);
    progress.posted = Math.max(progress.posted, entry.collective_seq_id);
    lastNs = Math.max(lastNs, entry.time_created_ns, entry.time_discovered_completed_ns ?? 0);
  }

  const settled = new Set<string>();
  for (const [name, status] of statusByGroup(dump)) {
    const [progress, posted, finished] = [
      progressOf(name),
      status.last_enqueued_collective,
      status.last_completed_collective,
    ];
    if (posted === finished) settled.add(name);
    progress.toldBy ??= 'counters';
    if (progress.batches === 0) Object.assign(progress, { posted: Math.max(progress.posted, posted), finished });
  }
  // Only a batch's last entry is ever seen to end, and a dump of the unfinished ones then lacks that.
  const listsFinished = isWhole || entries.some(({ state, retired }) => state === 'completed' || retired);
  for (const launch of listsFinished ? [] : launches) {
    const lacksItsEnd = launch.transfers.length > 1 && !isEnd(launch.title);
    if (!launch.operation && (lacksItsEnd || settled.has(launch.group))) launch.state = 'completed';
  }
  settleOvertaken(launches, groups);
  return { launches, groups, isWhole, lastNs };
}

/** Entries go by a group's name, and its status by its place among the groups that this rank has made. */
function statusByGroup({ entries, pg_config, pg_status }: Dump): [string, Dump['pg_status'][string]][] {
  const stated = new Map(entries.map(({ pg_id, process_group: [name] }) => [String(pg_id), name]));
  const [ids, names] = [pg_status, pg_config].map((byKey) => Object.keys(byKey).sort((a, b) => Number(a) - Number(b)));
  // Names that are numbers count the job's groups, and so are in the same order.
  const areInOrder =
    ids.length === names.length &&
    names.every((name, at) => /^\d+$/.test(name) && (stated.get(ids[at]) ?? name) === name);
  return ids.flatMap((id, at) => {
    const name = areInOrder ? names[at] : stated.get(id);
    return name === undefined ? [] : [[name, pg_status[id]]];
  });
}

/** A group's collectives end in order, and so do the messages of one channel. One that a graph captured never shows it. */
function settleOvertaken(launches: Launch[], groups: Map<string, Progress>): void {
  const ended = new Set<string>();
  for (const launch of launches.toReversed()) {
    const progress = groups.get(launch.group) as Progress;
    const channels = launch.transfers.map((transfer) => `${channelOf(transfer)} ${launch.group}`);
    const isOvertaken = launch.operation
      ? launch.sequence <= progress.finished
      : channels.some((one) => ended.has(one));
    if (isOvertaken && isUnfinished(launch) && !launch.title.startsWith('gloo')) launch.state = 'completed';
    if (launch.state !== 'completed') continue;
    for (const channel of channels) ended.add(channel);
    if (launch.operation) progress.finished = Math.max(progress.finished, launch.sequence);
  }
}

/** The parts of a batch, or of a coalesced collective, are followed by one entry for the whole. */
const isEnd = (title: string): boolean => title.endsWith('coalesced');

function isSameLaunch(before: Entry, entry: Entry): boolean {
  if (before.collective_seq_id !== entry.collective_seq_id || before.p2p_seq_id !== entry.p2p_seq_id) return false;
  const isSameKind = isEnd(entry.profiling_name) || !transferIn(before) === !transferIn(entry);
  return isSameKind && (entry.p2p_seq_id > 0 || !transferIn(entry));
}

function launchOf(entry: Entry): Launch {
  const { profiling_name: title, timeout_ms = defaultTimeoutMs } = entry;
  const transfer = transferIn(entry);
  // The end of a batch whose parts were overwritten tells nothing.
  const isCollective = !/:(send|recv|coalesced$)/.test(title) && entry.collective_seq_id > 0;
  return {
    id: entry.record_id,
    group: entry.process_group[0],
    title,
    operation: isCollective ? operationOf(title) : undefined,
    sequence: entry.collective_seq_id,
    batch: entry.p2p_seq_id,
    size: entry.input_sizes.length > 0 ? inputOf(entry) : undefined,
    transfers: transfer ? [transfer] : [],
    state: stateOf(entry),
    createdNs: entry.time_created_ns,
    timeoutNs: timeout_ms * 1e6,
    frames: entry.frames,
  };
}

function extended(launch: Launch, entry: Entry): Launch {
  const transfer = transferIn(entry);
  if (transfer) launch.transfers.push(transfer);
  // Another rank may have lost the first parts, so only the end says what it is.
  const operation = launch.operation && operationOf(entry.profiling_name);
  return Object.assign(launch, { title: entry.profiling_name, operation, size: undefined, state: stateOf(entry) });
}

/** What ended only after its timeout was aborted. */
function stateOf({
  state,
  retired,
  time_created_ns,
  time_discovered_completed_ns,
  timeout_ms,
}: Entry): Launch['state'] {
  if (timeout_ms && (time_discovered_completed_ns ?? 0) - time_created_ns >= timeout_ms * 1e6) return 'returned';
  return retired && state !== 'completed' ? 'returned' : state;
}

function operationOf(title: string): string {
  if (title.includes('barrier')) return 'barrier';
  const operation = operationIn(title) ?? 'unknown';
  // PyTorch gives the even and the uneven form one name.
  return operation === 'alltoall' ? 'alltoallv' : operation;
}

function transferIn(entry: Entry): Transfer | undefined {
  const [, kind, peer] = /:(send|recv) \d+(?:->|<-)(\d+)$/.exec(entry.profiling_name) ?? [];
  return kind ? { receives: kind === 'recv', peer: Number(peer), ...inputOf(entry) } : undefined;
}

function inputOf({ input_sizes, input_dtypes }: Entry): Pick<Transfer, 'elements' | 'type'> {
  const elements = sum(input_sizes.map((sides) => sides.reduce((product, side) => product * side, 1)));
  return { elements, type: input_dtypes[0] };
}
