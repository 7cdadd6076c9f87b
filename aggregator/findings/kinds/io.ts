// Reading, writing and syncing take the time.
import { sum } from '../../base/numbers.ts';
import { formatBytes, formatDuration, formatPercent } from '../../base/units.ts';
import { capitalised, counted, listed } from '../../base/words.ts';
import type { Finder } from '../evidence.ts';
import { type IoUse, ioUseOf } from '../host/io-use.ts';
import { isToldAsIdleGpu } from '../host/reliefs.ts';

/** Below this, a request's own cost outweighs that of its bytes. */
const smallBytes = 64e3;

const doing: Record<IoUse['operation'], string> = {
  read: 'reading',
  write: 'writing',
  sync: 'syncing files',
  metadata: 'opening, closing and looking up files',
  any: 'reading or writing',
  import: "reading Python's modules",
};

export const io: Finder = ({ merge, timing }, earlier) => {
  if (!timing?.io) return [];
  const { results, io: found } = timing;
  const { byRankNs, lone, costNs } = found;
  if (isToldAsIdleGpu(earlier, costNs ?? found.roughNs)) return [];
  const use = ioUseOf(merge, results, byRankNs);
  const { operation, place, moved, files, functions } = use;
  const one = lone === undefined ? undefined : merge.summary.ranks[lone];
  const ownNs = lone === undefined ? sum(byRankNs) / byRankNs.length : byRankNs[lone];
  const jobNs = merge.summary.job.wall_ns;

  const who = one
    ? `Rank ${one.rank} ${operation === 'read' ? 'reads' : 'writes'} for all, and the others wait: it spends`
    : `I/O takes the time: ${byRankNs.length > 1 ? 'the mean rank' : 'the rank'} spends`;
  const what = `${who} ${formatDuration(ownNs)} on it, mostly ${doing[operation]}${place && ` in ${place}`}.`;
  const paths = files.map(({ path, several }) => `\`${path}\`${several ? ' and others like it' : ''}`);
  const isMany = paths.length > 1 || files[0]?.several;
  const which = paths.length > 0 ? `The ${isMany ? 'files are' : 'file is'} ${listed(paths)}.` : '';
  const library =
    use.inLibrary >= 0.5 ? `The I/O library's own work is ${formatPercent(use.inLibrary)} of that time.` : '';
  // Each rank would still have its own part to move.
  const isSpread = one !== undefined && !isSmall(use) && (operation === 'read' || operation === 'write');
  const savingNs = costNs && Math.round(Math.max(0, costNs - (isSpread ? ownNs / byRankNs.length : 0)));
  const gain =
    savingNs === null
      ? `The replay gives no saving for this job: ${found.doubt}.`
      : `That would save up to ${formatDuration(savingNs)}, ${formatPercent(savingNs / jobNs)} of the job.`;
  return [
    {
      ...{ ranks: one ? [one.rank] : [], cost_ns: costNs, saving_ns: savingNs },
      text: [what, which, sizes(use, !one && byRankNs.length > 1), library, adviceOn(use, isSpread), gain]
        .filter(Boolean)
        .join(' '),
      ...(functions.length > 0 && { functions }),
      ...(one && { hosts: [one.host] }),
      evidence: {
        ...{ api: use.api, operation, io_ns: Math.round(ownNs), file: files[0]?.path ?? null },
        ...(moved && { requests: moved.requests, bytes: moved.bytes, request_bytes: Math.round(sizeOf(moved)) }),
        ...(moved && { bytes_per_second: Math.round(rateOf(moved)) }),
      },
    },
  ];
};

type Moved = NonNullable<IoUse['moved']>;

const sizeOf = ({ bytes, requests }: Moved): number => bytes / requests;
const rateOf = ({ bytes, ns }: Moved): number => (1e9 * bytes) / ns;
const isSmall = ({ moved }: IoUse): boolean => moved !== undefined && sizeOf(moved) < smallBytes;

function sizes({ moved, operation }: IoUse, areMany: boolean): string {
  if (!moved) return '';
  const requests = counted(moved.requests, operation === 'read' ? 'read' : 'write');
  const rate = `${formatBytes(rateOf(moved))}/s${areMany ? ' a rank' : ''}`;
  return `In all there ${moved.requests === 1 ? 'is' : 'are'} ${requests} of ${formatBytes(sizeOf(moved))} on average, at ${rate}.`;
}

function adviceOn(use: IoUse, isSpread: boolean): string {
  const { api, operation } = use;
  if (operation === 'import') return "Put Python's environment on each node's own disk, or in a container image.";
  if (operation === 'any') return 'Read and write less often, and more at a time.';
  if (operation === 'metadata') return 'Keep files open from step to step, and use fewer, larger ones.';
  if (operation === 'sync') return 'Sync less often, such as once for each checkpoint.';
  if (isSmall(use)) {
    const larger = `${operation} 1 MB or more at a time`;
    if (use.inLibrary >= 0.5) return `Give the library whole arrays, so that it can ${larger}.`;
    if (api === 'posix')
      return `${capitalised(larger)}, as through a larger buffer that is not flushed after each record.`;
    const collective = `, or use one collective call for all ranks' pieces (MPI_File_${operation}_at_all, or HDF5's collective mode)`;
    return `Gather the pieces and ${larger}${api === 'mpi-io' ? collective : ''}.`;
  }
  if (use.inLibrary >= 0.5) return `Check the library's chunk sizes and compression, or ${operation} less.`;
  const hidden =
    operation === 'read' ? 'read ahead on another thread' : 'write on another thread while the steps go on';
  if (isSpread) return `Let each rank ${operation} its own part, as by MPI-IO or parallel HDF5, or ${hidden}.`;
  // MPI-IO cuts a request into the pieces of its file view.
  const layout = api === 'posix' ? '' : "If a rank's part is scattered over the file, make it one piece. Otherwise ";
  return `${use.moved ? 'The requests are large enough. ' : ''}${layout ? layout + operation : capitalised(operation)} less or less often, ${hidden}, or use a faster file system or more stripes.`;
}
