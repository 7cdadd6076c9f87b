// Whether the members of a collective are all there, and agree on what it is.
import { standsForOthers } from '../../tables/mpi-classes.ts';
import type { Join } from './join.ts';

export function isMatched(join: Pick<Join, 'sides' | 'ends' | 'catalogue' | 'operations'>, first: number): boolean {
  const { member, communicator } = join.sides;
  const { known, size } = join.catalogue.communicators[communicator[first]];
  const end = join.ends[first];
  if (!known || end - first !== size) return false;
  for (let row = first; row < end; row++) if (member[row] !== row - first) return false;
  return membersAgree(join, first);
}

/** Those that took part. */
export function membersAgree(join: Parameters<typeof isMatched>[0], first: number): boolean {
  const { shape, peerOrRoot, tagOrCount, bytes } = join.sides;
  for (let other = first + 1, end = join.ends[first]; other < end; other++) {
    const isSame =
      shape[other] === shape[first] &&
      peerOrRoot[other] === peerOrRoot[first] &&
      tagOrCount[other] === tagOrCount[first] &&
      bytes[other] === bytes[first];
    if (!isSame && !agrees(join, first, other)) return false;
  }
  return true;
}

export function isOneOperation({ sides, ends, catalogue }: Parameters<typeof isMatched>[0], first: number): boolean {
  const { operation } = catalogue.shapes[sides.shape[first]];
  return sides.shape.subarray(first, ends[first]).every((shape) => catalogue.shapes[shape].operation === operation);
}

function agrees(
  { sides, catalogue, operations }: Parameters<typeof isMatched>[0],
  first: number,
  other: number,
): boolean {
  const { shape, peerOrRoot: root, tagOrCount: count, bytes, endNs } = sides;
  const one = catalogue.shapes[shape[first]];
  const another = catalogue.shapes[shape[other]];
  const isInter = catalogue.communicators[sides.communicator[first]].firstGroup !== undefined;
  if (another.operation !== one.operation || (!isInter && root[other] !== root[first])) return false;
  if (another.reduction !== one.reduction && another.reduction && one.reduction) return false;
  if (isInter || operations[shape[first]].vector) return true;
  // A call in progress with a derived type does not know its size yet.
  if (bytes[other] !== bytes[first] && Number.isFinite(endNs[other] + endNs[first])) return false;
  if (another.datatype === one.datatype) return !one.datatype || count[other] === count[first];
  return (
    (count[other] === 0 && count[first] === 0) || standsForOthers(another.datatype) || standsForOthers(one.datatype)
  );
}
