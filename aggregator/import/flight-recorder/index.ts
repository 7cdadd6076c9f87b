// The dumps of PyTorch's flight recorder become traces of ours, in which hangs and mismatches are found as in any.
import { constants, gunzipSync } from 'node:zlib';
import type { FilePart, Job } from '../../model/job.ts';
import { skip } from '../../model/skipped.ts';
import { headOf } from '../../store/head.ts';
import { isPickle } from './pickle.ts';

const headBytes = 16 << 10;

/** The profiler's traces have a `pg_config` too, which is a list. */
const jsonKeys =
  /"(collective_seq_id|p2p_seq_id|nccl_comm_state)"\s*:|"pg_(config|status)"\s*:\s*\{|"entries"\s*:\s*\[\s*\{\s*"frames"/;
const pickleKeys = /pg_config|pg_status|profiling_name|entries.*frames/s;

/** PyTorch names a dump by any prefix and its rank, so only the contents tell. */
export function isDump({ label, path, offset, bytes }: FilePart): boolean {
  let head: Buffer;
  try {
    head = headOf(path, Math.min(headBytes, bytes), offset);
    if (/\.gz$/i.test(label)) head = gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // Whoever else takes the file says what is wrong with it.
    return false;
  }
  const text = head.toString('utf8', 0, headBytes);
  return isPickle(head) ? pickleKeys.test(text) : /^\s*\{/.test(text) && jsonKeys.test(text);
}

/** `rankPattern` has a group around the rank in a path. */
export async function tracesOfDumps(
  dumps: FilePart[],
  hasOwnTraces: boolean,
  scratch: string,
  rankPattern: RegExp | undefined,
  skipped: Job['skipped'],
): Promise<FilePart[]> {
  const why = "it is a flight recorder's dump, and the traces beside it tell more; name the dumps alone to read them";
  for (const { label } of hasOwnTraces ? dumps : []) skipped.push(skip(label, 'notImported', why));
  if (hasOwnTraces || dumps.length === 0) return [];
  // Its schema would slow the start of every command.
  const { importDumps } = await import('./runs.ts');
  return importDumps(dumps, scratch, rankPattern, skipped);
}
