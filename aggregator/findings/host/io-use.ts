// What a job's I/O mostly is: by which calls, from where, on which files and in what sizes.
import { ioModules } from '../../../tables/libraries.ts';
import { isOfClass } from '../../../tables/mpi-classes.ts';
import { SampleFlag } from '../../../tables/records.ts';
import { entry, sum, top } from '../../base/numbers.ts';
import type { Merge } from '../../model/merge.ts';
import { describeSite, functionName } from '../../model/names.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import { isSharedFileCall } from '../../profile/host-stops.ts';
import { ioByRank } from '../../summarise/host-losses.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { importing } from '../../summarise/named-stack.ts';
import { located, mainPlaceOf, ownStacks } from '../explain/own-place.ts';

export interface IoUse {
  api: 'posix' | 'mpi-io' | 'collective mpi-io';
  /** `metadata` is opening, closing and looking up files. `any`: the samples do not tell. */
  operation: 'read' | 'write' | 'sync' | 'metadata' | 'import' | 'any';
  /** Follows "in". Empty if unknown. */
  place: string;
  functions: string[];
  /** Of all ranks: the requests, or for syncs the writes between them. `ns` has those syncs too. */
  moved: { requests: number; bytes: number; ns: number } | undefined;
  /** The share of the time that is a library's own work, as HDF5's is. */
  inLibrary: number;
  /** Most time first. */
  files: { path: string; several: boolean }[];
}

type Calls = Omit<IoUse, 'files' | 'inLibrary'>;
type Io = NonNullable<ProcessInfo['io']>;

const slight = 0.02;
const mostFiles = 2;
/** Of the time of the file that has most. */
const leastOfFile = 0.25;

// A damaged trace can hold anything in place of a number.
const total = (ios: Io[], value: (io: Io) => unknown): number => sum(ios.map((io) => Number(value(io)) || 0));

const timesOf = (ios: Io[]) =>
  new Map<IoUse['operation'], number>([
    ['write', total(ios, (io) => io.write?.ns)],
    ['read', total(ios, (io) => io.read?.ns)],
    ['sync', total(ios, (io) => io.sync_ns)],
    ['metadata', total(ios, (io) => io.other_ns)],
  ]);

export function ioUseOf(merge: Merge, results: Results, byRankNs: number[]): IoUse {
  const ios = results.plan.job.processes.flatMap(({ main, info }) => (main && info.io) || []);
  const losses = ioByRank(results).flatMap((loss) => loss ?? []);
  const [allNs, inCallsNs] = [
    sum(losses.map(({ wholeNs }) => wholeNs)),
    sum(losses.map(({ inCalls }) => inCalls.wholeNs)),
  ];
  const inSystemNs = sum(timesOf(ios).values());
  // The rest is in libraries such as HDF5.
  const isMpi = inCallsNs > inSystemNs && inCallsNs > slight * allNs;
  return {
    ...(isMpi ? byMpi(merge) : byPosix(results, byRankNs, ios)),
    files: filesOf(ios),
    inLibrary: Math.max(0, 1 - (inCallsNs + inSystemNs) / allNs),
  };
}

function byMpi({ summary: { calls, sites } }: Merge): Calls {
  const onFiles = ({ name }: { name: string }): boolean => isOfClass(name, 'file');
  const ownNs = ({ total_ns, wait_ns }: (typeof sites)[number]): number => total_ns - (wait_ns ?? 0);
  const site = sites.filter(onFiles).sort((a, b) => ownNs(b) - ownNs(a))[0];
  const call = calls.find((one) => (site ? one.name === site.name : onFiles(one)));
  const name = call?.name ?? '';
  const operation = (['read', 'write', 'sync'] as const).find((word) => name.includes(word)) ?? 'metadata';
  const from = site?.function ? ` from \`${functionName(site.function)}\`` : '';
  const at =
    site?.file || !from ? site?.address && ` at ${describeSite(site.address, { ...site, function: null })}` : '';
  return {
    api: isSharedFileCall(name) ? 'collective mpi-io' : 'mpi-io',
    operation,
    place: name && `${name}${from || at ? ', called' : ''}${from}${at ?? ''}`,
    functions: site?.function ? [site.function] : [],
    moved: call?.bytes ? { requests: call.count, bytes: call.bytes, ns: call.total_ns } : undefined,
  };
}

function byPosix(results: Results, byRankNs: number[], ios: Io[]): Calls {
  const stacks = ownStacks(results, byRankNs).filter(
    ([{ kind, frames }]) => kind & SampleFlag.io || frames.some(({ module }) => ioModules.test(module)),
  );
  const times = timesOf(ios);
  const importsNs = sum(stacks.map(([{ frames }, ns]) => (frames.includes(importing) ? ns : -ns)));
  const [[longest, longestNs]] = top(times, 1);
  const operation = importsNs > 0 ? 'import' : longestNs > 0 ? longest : 'any';
  const direction = operation === 'read' ? 'read' : 'write';
  const [requests, bytes] = (['requests', 'bytes'] as const).map((field) => total(ios, (io) => io[direction]?.[field]));
  const ns = (times.get(direction) as number) + (operation === 'read' ? 0 : (times.get('sync') as number));
  const frame = mainPlaceOf(stacks);
  const isMoving = operation !== 'metadata' && operation !== 'import' && requests > 0 && ns > 0;
  return {
    ...{ api: 'posix', operation, place: frame ? located(frame) : '', functions: frame ? [frame.name] : [] },
    moved: isMoving ? { requests, bytes, ns } : undefined,
  };
}

/** Paths that differ only in digits count as one. */
function filesOf(ios: Io[]): IoUse['files'] {
  const alike = new Map<string, Io['files'][number]>();
  for (const file of ios.flatMap(({ files }) => (Array.isArray(files) ? files : []))) {
    if (typeof file?.path !== 'string') continue;
    const all = entry(alike, file.path.replace(/\d/g, ''), () => ({ path: file.path, ns: 0, several: false }));
    all.ns += Number(file.ns) || 0;
    all.several ||= file.several === true || file.path !== all.path;
  }
  const longest = [...alike.values()].sort((a, b) => b.ns - a.ns).slice(0, mostFiles);
  return longest.filter(({ ns }) => ns >= leastOfFile * longest[0].ns);
}
