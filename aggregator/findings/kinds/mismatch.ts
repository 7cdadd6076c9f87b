// The members of a collective disagree on it, or some ended without it.
import { capitalised, listed } from '../../base/words.ts';
import { nameRanks } from '../../model/rank-list.ts';
import type { Evidence, Finder, Found } from '../evidence.ts';
import { distinctRanks, largestFirst } from '../groups.ts';
import { describeGaps, type Gap } from '../stopped/gaps.ts';
import { adviceOnLeaving } from '../stopped/leavers.ts';
import { ranksOf } from '../stopped/mismatches.ts';

const mostFindings = 3;
const mostParties = 4;

export const mismatch: Finder = (evidence) => [...disagreements(evidence), ...skippedCalls(evidence)];

/** One mistake in the source shows on every communicator that runs it, so like mismatches are told once. */
function disagreements({ mismatches, positions, wording }: Evidence): Found[] {
  const alike = largestFirst(mismatches, ({ aspect, parties }) => `${aspect.name} ${parties[1][0].place}`);
  return alike.slice(0, mostFindings).map((group) => {
    const [{ collective, aspect, parties, minority, leftEarly }] = group;
    const { communicator, sequence } = collective;
    const isOperation = aspect.name === 'operation';
    const sides = parties.slice(0, mostParties).map((party) => {
      const place = wording.placeOf(party[0].place);
      const deed = isOperation ? `called ${place}` : `passed ${aspect.show(party[0], collective)} to ${place}`;
      return `${nameRanks(ranksOf(party))} ${deed}`;
    });
    if (parties.length > mostParties) sides.push(`${parties.length - mostParties} more groups did otherwise`);
    const elsewhere = group.length > 1 ? ` It happens on ${group.length - 1} more communicators.` : '';
    const rule = isOperation
      ? 'Every member must call the same collectives in the same order: look for a branch that skips or adds one.'
      : `Every member must pass the same ${aspect.name}: check how it is worked out, and that no rank skipped a call.`;
    const advice = leftEarly ? adviceOnLeaving(minority.flatMap((rank) => positions.get(rank) ?? [])) : rule;
    const deeds = leftEarly ? `${nameRanks(minority)} left early: ${listed(sides.slice(1))}` : listed(sides.slice(1));
    const tie = minority.length === 0 ? ' No side is a minority, so no rank is named.' : '';
    const calls = collective.members.map(({ calledNs }) => calledNs).sort((a, b) => a - b);
    return {
      ranks: distinctRanks(group.flatMap((one) => one.minority)),
      cost_ns: null,
      text:
        `${capitalised(deeds)}, where ${sides[0]} (collective no. ${sequence} on ` +
        `${communicator.label}).${tie}${elsewhere} ${advice}`,
      window: { start_ns: calls[0], end_ns: calls[calls.length - 1] + 1 },
      evidence: { communicator: communicator.label, sequence, differs_in: aspect.name },
    };
  });
}

function skippedCalls({ merge, gaps, wording }: Evidence): Found[] {
  if (!gaps[0]?.isCertain) return [];
  const [{ present, lacking }] = gaps;
  const { call, count } = describeGaps(gaps, merge, wording);
  const text =
    `${capitalised(nameRanks(lacking))} ended without ${call}, which ${nameRanks(present)} made. ${count} ` +
    'Unless recording was paused there, look for a branch that skips or adds a call.';
  return [{ ranks: distinctRanks(gaps.flatMap(minorityIn)), cost_ns: null, text }];
}

function minorityIn({ lacking, present }: Gap): number[] {
  if (lacking.length === present.length) return [];
  return lacking.length < present.length ? lacking : present;
}
