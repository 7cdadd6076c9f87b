// Collectives on which the members disagree.
import { standsForOthers } from '../../../tables/mpi-classes.ts';
import { operationNamed } from '../../../tables/operations.ts';
import { formatCount } from '../../base/units.ts';
import type { Collective, CollectiveMember, LooseEnds } from '../../model/matches.ts';
import { distinctRanks, largestFirst, minorityOf } from '../groups.ts';

export interface Mismatch {
  collective: Collective;
  aspect: Aspect;
  /** Those that agree with each other, most first. */
  parties: CollectiveMember[][];
  /** Empty in a tie. */
  minority: number[];
  /** The minority called MPI_Finalize. That settles a tie, too. */
  leftEarly: boolean;
}

interface Aspect {
  name: 'operation' | 'root' | 'type' | 'count' | 'reduction';
  /** Undefined where a member's value is unknown, or may differ. */
  valueOf(member: CollectiveMember, collective: Collective): string | number | undefined;
  show(member: CollectiveMember, collective: Collective): string;
}

const hasOneSize = ({ communicator, operation }: Collective): boolean =>
  communicator.firstGroup === undefined && !operationNamed(operation).vector;

const aspects: Aspect[] = [
  { name: 'operation', valueOf: ({ operation }) => operation, show: ({ operation }) => operation },
  {
    name: 'root',
    valueOf: ({ root }, { communicator }) => (communicator.firstGroup === undefined ? root : undefined),
    show: ({ root }) => `root ${root}`,
  },
  {
    name: 'type',
    valueOf: ({ datatype }, collective) =>
      hasOneSize(collective) && !standsForOthers(datatype) ? datatype : undefined,
    show: ({ datatype }) => datatype,
  },
  {
    name: 'count',
    // A call in progress with a derived type does not know its size.
    valueOf: ({ bytes, datatype, endNs }, collective) =>
      hasOneSize(collective) && (datatype !== '' || Number.isFinite(endNs)) ? bytes : undefined,
    show: ({ count, datatype, bytes }) =>
      count >= 0 && datatype ? `a count of ${formatCount(count)} (${datatype})` : `${formatCount(bytes)} bytes`,
  },
  { name: 'reduction', valueOf: ({ reduction }) => reduction || undefined, show: ({ reduction }) => reduction },
];

/** The first on each communicator, earliest first: the later ones may only be out of step. */
export function findMismatches(looseEnds: LooseEnds): Mismatch[] {
  const first = new Map<number, Mismatch>();
  for (const collective of looseEnds.collectives.toSorted((a, b) => a.sequence - b.sequence)) {
    const { communicator } = collective;
    if (collective.matched || !communicator.known || communicator.inferred || first.has(communicator.key)) continue;
    const mismatch = disagreementIn(collective);
    if (mismatch) first.set(communicator.key, mismatch);
  }
  return [...first.values()].sort((a, b) => a.parties[0][0].calledNs - b.parties[0][0].calledNs);
}

function disagreementIn(collective: Collective): Mismatch | undefined {
  for (const aspect of aspects) {
    const telling = collective.members.filter((member) => aspect.valueOf(member, collective) !== undefined);
    const parties = largestFirst(telling, (member) => aspect.valueOf(member, collective));
    if (parties.length < 2) continue;
    const leavers = parties.find(([{ operation }]) => operation === 'finalize' && aspect.name === 'operation');
    const leftEarly = leavers !== undefined && 2 * leavers.length <= collective.communicator.size;
    if (!leftEarly) return { collective, aspect, parties, minority: ranksOf(minorityOf(parties)), leftEarly };
    const stayers = parties.filter((party) => party !== leavers);
    return { collective, aspect, parties: [...stayers, leavers], minority: ranksOf(leavers), leftEarly };
  }
  return undefined;
}

export const ranksOf = (members: CollectiveMember[]): number[] => distinctRanks(members.map(({ rank }) => rank));
