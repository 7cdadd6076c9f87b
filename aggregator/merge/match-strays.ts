// Finds the instances of the kernels that belong to no call (match/strays.ts) by their ends, as for imported traces.
import { createHash } from 'node:crypto';
import { groupBy, partitionPoint } from '../base/lists.ts';
import { entry, sum } from '../base/numbers.ts';
import { orderOf } from '../base/order.ts';
import type { Member } from '../import/collectives/align.ts';
import { type FoundGroup, findGroups } from '../import/collectives/groups.ts';
import { operationIn, type RcclKernel } from '../import/collectives/model.ts';
import type { Communicator } from '../model/communicator.ts';
import type { Job, TracedProcess } from '../model/job.ts';
import type { JobCommunicator } from '../model/matches.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { MatchedStrays, Strays } from '../model/strays.ts';
import { loadPart, type PartWriter, type StoredPart } from '../store/scratch.ts';

/** They are matched a stretch of time at once, which has about so many. */
const [mostInStretch, leastOfGpuInStretch] = [200_000, 200];
const [nearlyAll, leastShare] = [0.9, 0.5];

/** A process's strays, and by row the instances that were found for them. */
interface Matching extends Strays {
  process: TracedProcess;
  texts: Map<string, number>;
  found: Record<'communicator' | 'operation' | 'sequence', Float64Array>;
}

/** One library's strays on one GPU of a process. */
interface Gpu {
  of: Matching;
  agent: number;
  library: string;
  /** In order of their ends. */
  rows: number[];
}

type GpuMember = Member & { gpu: Gpu };

interface Kernel extends RcclKernel {
  gpu: Gpu;
  row: number;
}

/** `strays` go by process. Sets `matchedStrays` of those that have any, and returns whether there is one. */
export function matchStrays(
  job: Job,
  strays: (StoredPart | undefined)[],
  communicators: JobCommunicator[],
  parts: PartWriter,
): boolean {
  const all = job.processes.flatMap((process) => {
    const part = strays[process.index];
    return part ? matchingOf(process, loadPart(part)) : [];
  });
  const known = communicators
    .filter(({ library, inferred }) => library === 'rccl' && !inferred)
    .map(({ ranks }) => ranks);
  for (const gpus of groupBy(all.flatMap(gpusOf), ({ library }) => library).values()) {
    if (gpus.length > 1) matchLibrary(job, gpus, known);
  }
  for (const matching of all) {
    const matched = matchedOf(matching);
    if (matched.columns.start.length > 0) matching.process.matchedStrays = parts.add(matched);
  }
  return !parts.isEmpty;
}

function matchingOf(process: TracedProcess, strays: Strays): Matching {
  const column = (): Float64Array => new Float64Array(strays.columns.kind.length);
  const kinds = strays.kinds.map((kind) => ({ ...kind, operation: kind.operation ?? operationIn(kind.symbol) }));
  const found = { communicator: column(), operation: column(), sequence: column() };
  return { ...strays, kinds, process, texts: new Map([['', 0]]), found };
}

/** A kernel of sends and receives does not say whose partner it is. */
function gpusOf(of: Matching): Gpu[] {
  const { end, agent, kind } = of.columns;
  const gpus = new Map<string, Gpu>();
  for (const row of orderOf(end)) {
    const { library, operation } = of.kinds[kind[row]];
    if (operation === 'send' || operation === 'recv' || operation === 'sendrecv') continue;
    entry(gpus, `${library} ${agent[row]}`, () => ({ of, agent: agent[row], library, rows: [] })).rows.push(row);
  }
  return [...gpus.values()].sort((a, b) => a.agent - b.agent);
}

function matchLibrary(job: Job, gpus: Gpu[], known: number[][]): void {
  const busiest = gpus.reduce((most, gpu) => (gpu.rows.length > most.rows.length ? gpu : most));
  const step = Math.max(leastOfGpuInStretch, Math.floor(mostInStretch / gpus.length));
  const hasAll = job.processes.filter(({ main }) => main).length === job.size;
  const counts = new Map<string, number>();
  for (let at = 0, fromNs = Number.NEGATIVE_INFINITY; at < busiest.rows.length; at += step) {
    // Between two kernels, so that no instance is cut.
    const [before, after] = [at + step - 1, at + step].map((index) => busiest.of.columns.end[busiest.rows[index]]);
    const untilNs = (before + after) / 2 || Number.POSITIVE_INFINITY;
    const members = gpus
      .map((gpu) => {
        const { info, rank } = gpu.of.process;
        return { gpu, rank, host: info.host, shiftNs: 0, nearOthers: true, kernels: kernelsOf(gpu, fromNs, untilNs) };
      })
      .filter(({ kernels }) => kernels.length > 0);
    fromNs = untilNs;
    if (members.length < 2) continue;
    const ofRank = groupBy(members, ({ rank }) => rank);
    const groups = known.map((ranks) =>
      [...new Set(ranks)].sort((a, b) => a - b).flatMap((rank) => ofRank.get(rank) ?? []),
    );
    for (const { members: own, instances } of wholeInstances(members, groups, hasAll)) {
      const gpus = own.map(({ gpu }) => gpu);
      note(gpus, instances as Kernel[][], describe(gpus, job.size), counts);
    }
  }
}

/** Groups that work side by side pass for one now and then, so a reading counts only if it takes in most kernels. */
function wholeInstances(members: GpuMember[], known: GpuMember[][], hasAll: boolean): FoundGroup<GpuMember>[] {
  const kernels = members.flatMap((member) => member.kernels);
  const shareOf = (groups: FoundGroup<GpuMember>[]): number =>
    sum(groups.map((group) => group.instances.length * group.members.length)) / kernels.length;
  const among = (some: GpuMember[]): FoundGroup<GpuMember>[] => {
    const inside = new Set(some);
    const theirs = known.filter((group) => group.every((member) => inside.has(member)));
    return (some.length < 2 ? [] : findGroups(some, theirs, hasAll)).map((group) => ({
      members: group.members,
      instances: group.instances.filter(({ length }) => length === group.members.length),
    }));
  };
  let best = among(members);
  const nodes = [...groupBy(members, ({ host }) => host).values()];
  if (shareOf(best) < nearlyAll && nodes.length > 1) {
    const byNode = nodes.flatMap(among);
    if (shareOf(byNode) > shareOf(best)) best = byNode;
  }
  // Processes that share a GPU take turns on it, so their kernels' ends may be as far apart as those of hosts' calls.
  const isShared = new Set(members.map(({ host, gpu }) => `${host} ${gpu.agent}`)).size < members.length;
  if (shareOf(best) < nearlyAll && isShared) {
    for (const kernel of kernels) kernel.onHost = true;
    const loose = among(members);
    if (shareOf(loose) >= nearlyAll) best = loose;
  }
  return shareOf(best) >= leastShare ? best : [];
}

function kernelsOf(gpu: Gpu, fromNs: number, untilNs: number): Kernel[] {
  const { start, end, stream, thread, kind } = gpu.of.columns;
  const [from, to] = [fromNs, untilNs].map((ns) => partitionPoint(gpu.rows, (row) => end[row] < ns));
  return gpu.rows.slice(from, to).map((row) => {
    const { name, operation } = gpu.of.kinds[kind[row]];
    return {
      gpu,
      row,
      name,
      operation,
      start: start[row],
      end: end[row],
      stream: stream[row],
      thread: thread[row],
      correlation: 0,
    };
  });
}

function describe(gpus: Gpu[], jobSize: number): Omit<Communicator, 'rank'> & { id: string } {
  const [{ library }] = gpus;
  const ranks = [...new Set(gpus.map(({ of }) => of.process.rank))];
  const identity = `${library} ${gpus.map(({ of, agent }) => `${of.process.index}.${agent}`)}`;
  return {
    library: 'rccl',
    id: createHash('sha256').update(identity).digest('hex').slice(0, 13),
    name: `${library}'s kernels${ranks.length === jobSize ? '' : ` (${nameRanks(ranks)})`}`,
    size: gpus.length,
    inferred: true,
  };
}

/** `counts` has how many instances each communicator has had. */
function note(
  gpus: Gpu[],
  instances: Kernel[][],
  group: ReturnType<typeof describe>,
  counts: Map<string, number>,
): void {
  const textOf = ({ texts }: Matching, text: string): number => entry(texts, text, () => texts.size);
  const seats = new Map(
    gpus.map((gpu, rank) => [gpu, instances.length && textOf(gpu.of, JSON.stringify({ ...group, rank }))]),
  );
  let sequence = counts.get(group.id) ?? 0;
  for (const kernels of instances) {
    sequence++;
    const operation = kernels.find((kernel) => kernel.operation)?.operation ?? 'unknown';
    for (const { gpu, row } of kernels) {
      const { found } = gpu.of;
      found.communicator[row] = seats.get(gpu) as number;
      found.operation[row] = textOf(gpu.of, operation);
      found.sequence[row] = sequence;
    }
  }
  counts.set(group.id, sequence);
}

function matchedOf({ columns, found, texts, kinds }: Matching): MatchedStrays {
  const rows = orderOf(columns.start).filter((row) => found.sequence[row] > 0);
  const { start, end, stream, thread, kind: kernelName } = columns;
  const taken = Object.entries({ start, end, stream, thread, kernelName, ...found }).map(([name, values]) => [
    name,
    Float64Array.from(rows, (row) => values[row]),
  ]);
  return { texts: [...texts.keys()], kernelNames: kinds.map(({ name }) => name), columns: Object.fromEntries(taken) };
}
