// What a message or a collective moves, as the flags of its moments. Sides are rows of a join.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { MomentFlag, replayLimits } from '../../tables/replay.ts';
import type { Join } from '../match/join.ts';

/** Up to here, most of a transfer's time is latency. RCCL's is longer, and its links are faster. */
export const mostSmallBytes = { mpi: 8192, rccl: 131_072 };

const { lostSizeBits } = replayLimits;
const float = new Float32Array(1);
const bits = new Int32Array(float.buffer);

/** For a stay that does not show how long the transfer took. */
export function sizeOnly(bytes: Float64Array, row: number): number {
  float[0] = bytes[row];
  return ((bits[0] + (1 << (lostSizeBits - 1))) >> lostSizeBits) << MomentFlag.sizeShift;
}

/** Some sources give RCCL's operations no size. */
function loadOf(bytes: Float64Array, row: number, isRccl: boolean, anyFlags: number, isFar: boolean): number {
  const load = sizeOnly(bytes, row) | (isFar ? MomentFlag.far : 0);
  if (anyFlags & EndpointFlag.napped || (isRccl && bytes[row] === 0)) return load;
  return (
    load | (bytes[row] <= (isRccl ? mostSmallBytes.rccl : mostSmallBytes.mpi) ? MomentFlag.small : MomentFlag.large)
  );
}

export function messageLoad({ sides, isRccl }: Join, own: number, other: number): number {
  const { readyNs, startNs, endNs, bytes, flags, node, communicator } = sides;
  const load = loadOf(bytes, own, isRccl[communicator[own]] === 1, flags[own], node[own] !== node[other]);
  // A send that ended before its receive was posted has been on its way since its own post.
  const begunNs = endNs[other] < readyNs[own] ? readyNs[other] : Math.max(readyNs[own], readyNs[other]);
  return startNs[own] - begunNs > endNs[own] - startNs[own] ? load | MomentFlag.partial : load;
}

/** The largest member's size stands for all, whose times it sets. */
export function collectiveLoad({ sides, ends, isRccl, operations, catalogue }: Join, first: number): number {
  const { bytes, flags, node, shape, communicator } = sides;
  let most = first;
  let anyFlags = 0;
  let isFar = false;
  for (let row = first; row < ends[first]; row++) {
    if (bytes[row] > bytes[most]) most = row;
    anyFlags |= flags[row];
    isFar ||= node[row] !== node[first];
  }
  // A fence ends one-sided calls, whose sizes it does not have.
  if (ends[first] - first === 1 || catalogue.shapes[shape[first]].operation === 'win_fence')
    return sizeOnly(bytes, most);
  const isWhole = operations[shape[first]].pattern === 'all' && !(anyFlags & EndpointFlag.nonBlocking);
  return loadOf(bytes, most, isRccl[communicator[first]] === 1, anyFlags, isFar) | (isWhole ? 0 : MomentFlag.partial);
}
