// Collectives on which the members disagree.
import { operationNamed } from '../../tables/operations.ts';
import { formatCount } from '../base/units.ts';
import { capitalised, listed } from '../base/words.ts';
import type { Collective, CollectiveMember, LooseEnds } from '../model/matches.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding } from '../model/summary.ts';
import { largestFirst, minorityOf } from './groups.ts';
import type { Wording } from './wording.ts';

export interface Mismatch {
  collective: Collective;
  aspect: Aspect;
  /** Those that agree with each other, most first. */
  parties: CollectiveMember[][];
  /** Empty in a tie. */
  minority: number[];
}

interface Aspect {
  name: 'operation' | 'root' | 'type' | 'count' | 'reduction';
  /** Undefined where a member's value is unknown, or may differ. */
  valueOf(member: CollectiveMember, collective: Collective): string | number | undefined;
  show(member: CollectiveMember, collective: Collective): string;
}

const hasOneSize = ({ communicator, operation }: Collective): boolean =>
  communicator.firstGroup === undefined && !operationNamed(operation).vector;

/** Derived, packed and pair types can stand for others. */
const isPlainType = (datatype: string): boolean => !/^(MPI_PACKED|MPI_BYTE|MPI_2.*|)$/.test(datatype);

const aspects: Aspect[] = [
  { name: 'operation', valueOf: ({ operation }) => operation, show: ({ operation }) => operation },
  {
    name: 'root',
    valueOf: ({ root }, { communicator }) => (communicator.firstGroup === undefined ? root : undefined),
    show: ({ root }) => `root ${root}`,
  },
  {
    name: 'type',
    valueOf: ({ datatype }, collective) => (hasOneSize(collective) && isPlainType(datatype) ? datatype : undefined),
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

const mostFindings = 3;
const mostParties = 4;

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
    if (parties.length > 1) return { collective, aspect, parties, minority: ranksOf(minorityOf(parties)) };
  }
  return undefined;
}

/** One mistake in the source shows on every communicator that runs it, so like mismatches are told once. */
export function mismatchFindings(mismatches: Mismatch[], wording: Wording): Finding[] {
  const alike = largestFirst(mismatches, ({ aspect, parties }) => `${aspect.name} ${parties[1][0].place}`);
  return alike.slice(0, mostFindings).map((group) => {
    const [{ collective, aspect, parties, minority }] = group;
    const { communicator, sequence } = collective;
    const isOperation = aspect.name === 'operation';
    const sides = parties.slice(0, mostParties).map((party) => {
      const place = wording.placeOf(party[0].place);
      const deed = isOperation ? `called ${place}` : `passed ${aspect.show(party[0], collective)} to ${place}`;
      return `${nameRanks(ranksOf(party))} ${deed}`;
    });
    if (parties.length > mostParties) sides.push(`${parties.length - mostParties} more groups did otherwise`);
    const elsewhere = group.length > 1 ? ` It happens on ${group.length - 1} more communicators.` : '';
    const advice = isOperation
      ? 'Every member must call the same collectives in the same order: look for a branch that skips or adds one.'
      : `Every member must pass the same ${aspect.name}: check how it is worked out, and that no rank skipped a call.`;
    const tie = minority.length === 0 ? ' No side is a minority, so no rank is named.' : '';
    const calls = collective.members.map(({ calledNs }) => calledNs).sort((a, b) => a - b);
    return {
      kind: 'mismatch',
      ranks: [...new Set(group.flatMap((mismatch) => mismatch.minority))].sort((a, b) => a - b),
      cost_ns: null,
      text:
        `${capitalised(listed(sides.slice(1)))}, where ${sides[0]} (collective no. ${sequence} on ` +
        `${communicator.label}).${tie}${elsewhere} ${advice}`,
      window: { start_ns: calls[0], end_ns: calls[calls.length - 1] + 1 },
      evidence: { communicator: communicator.label, sequence, differs_in: aspect.name },
    };
  });
}

function ranksOf(members: CollectiveMember[]): number[] {
  return [...new Set(members.map(({ rank }) => rank))].sort((a, b) => a - b);
}
