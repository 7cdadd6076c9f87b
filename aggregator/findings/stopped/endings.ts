// A job that did not end well: which rank ended first, how, and in which call.

import { constants } from 'node:os';
import { isOfClass } from '../../../tables/mpi-classes.ts';
import { formatDuration } from '../../base/units.ts';
import { capitalised, listed } from '../../base/words.ts';
import { alignTime } from '../../model/align-time.ts';
import type { Merge } from '../../model/merge.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { missesCalls } from '../../model/unseen.ts';
import type { Found } from '../evidence.ts';
import { largestFirst } from '../groups.ts';
import { leastHangNs, type Position, type Positions, settledNs } from './positions.ts';
import { endingOf, type Wording } from './wording.ts';

type Ended = Position & { endedNs: number };

const outsideSignals = /^SIG(TERM|INT|HUP|QUIT|KILL|USR1|USR2|XCPU|ALRM)$/;
const { signals } = constants;
const mostGroups = 3;

export function badEnding(merge: Merge, positions: Positions, wording: Wording): Found[] {
  const all = [...positions.values()].map((position): Ended => {
    const { info, node, shiftNs } = position.process;
    const endedNs = info.ending ? alignTime(merge.clocks[node], info.ending.at_ns + shiftNs) : position.heardNs;
    return { ...position, endedNs };
  });
  // Where the job got to its end, a damaged trace that stops early was cut afterwards.
  const gotToEnd = all.some((one) => one.life === 'finished' && !leftEarly(one));
  const broken = all.filter(
    ({ life, process }) =>
      life === 'failed' ||
      (life === 'silent' && process.info.recordsEnding && !(gotToEnd && process.damage.length > 0)),
  );
  if (broken.length === 0) return [];
  const ended = [...broken, ...all.filter(leftEarly)].sort((a, b) => a.endedNs - b.endedNs);
  const causes = firstCauses(ended, all.length);
  const first = causes.at(0) ?? ended.find(({ life }) => life !== 'silent') ?? ended[0];
  const isOrderKnown = causes.length > 0 || first.life !== 'silent';
  const { ending, host } = first.process.info;
  const when = `${formatDuration(first.endedNs)} into the job`;
  const where = ending?.call && !first.call ? `in ${ending.call}` : wording.whereabouts(first);
  const waitedNs = first.call?.needs.length ? first.call.ageNs : 0;
  const timedOut = waitedNs >= leastHangNs && first.life !== 'silent';

  const rest = ended.filter((one) => one !== first);
  const sentences =
    causes.length > 0
      ? [
          `Rank ${first.rank} (${host})${all.length > 1 ? ' ended first: it' : ''} ${endingOf(first)} ${when}, ${where}.`,
          rest.length > 0 && `Then ${fatesOf(rest)}.`,
          timedOut
            ? `It had waited there for ${formatDuration(waitedNs)}, so it more likely gave up than failed.`
            : adviceOn(first, gotToEnd),
        ]
      : [
          `${capitalised(fatesOf(ended))} ${when}, ${commonCauseOf(ended)}.`,
          isOrderKnown
            ? `Rank ${first.rank} was first, ${where}.`
            : `Which was first cannot be told${lastSeen(ended, wording)}.`,
        ];
  if (ended.some(({ life }) => life === 'silent')) sentences.push('A silent rank lacks up to its last second.');
  return [
    {
      ranks: timedOut ? [] : ranksOf(causes),
      cost_ns: null,
      text: sentences.filter(Boolean).join(' '),
      window: { start_ns: Math.max(0, first.endedNs - 1e9), end_ns: first.endedNs },
      evidence: {
        first_rank: isOrderKnown ? first.rank : null,
        how: ending?.how ?? null,
        call: first.call?.name ?? ending?.call ?? null,
      },
    },
  ];
}

/** An MPI launcher ends the job when a rank exits without MPI_Finalize. */
function leftEarly({ life, process, lastCall }: Position): boolean {
  const isSeen = process.info.rank_source === 'mpi' && !missesCalls(process.info, 'mpi');
  return life === 'finished' && isSeen && !!lastCall && !isOfClass(lastCall.name, 'finalize');
}

/** The ranks that ended the job, if the evidence tells them from those that the launcher ended in their wake. */
function firstCauses(ended: Ended[], traced: number): Ended[] {
  const isFew = (some: Ended[]): boolean => some.length > 0 && 2 * some.length <= traced;
  // A rank that falls silent may live on for up to a second after it last wrote.
  const gap = ended.findIndex((one, index) => index > 0 && one.endedNs - ended[index - 1].endedNs > settledNs);
  const early = gap > 0 ? ended.slice(0, gap) : [];
  const firstWord = ended.find(({ life }) => life !== 'silent');
  if (firstWord && !cameFromOutside(firstWord) && (!isFew(early) || early.includes(firstWord))) return [firstWord];
  if (isFew(early)) return early;
  const killed = firstWord ? killedBefore(firstWord, ended) : [];
  if (isFew(killed)) return killed;
  return isFew(ended) || traced === 1 ? ended : [];
}

/**
 * A launcher answers a killed rank with SIGTERM for the rest, but its SIGKILL may follow before they have all said so.
 * The killed rank is then one that was not waiting, and that either had been silent for longer than ranks ever are, or
 * is the only silent one while the others had just begun to wait.
 */
function killedBefore(signalled: Ended, ended: Ended[]): Ended[] {
  const silent = ended.filter(({ life }) => life === 'silent');
  const isAlone = silent.length === 1 && (signalled.call?.ageNs ?? 0) < leastHangNs;
  // Its last word is up to a second old, and may have caught it in one of its brief calls.
  const wasPassing = ({ call, process }: Ended): boolean =>
    isAlone && !missesCalls(process.info) && (signalled.call?.ageNs ?? 0) > Math.max(0.5e9, 10 * (call?.ageNs ?? 0));
  return silent.filter(
    (one) => (wasNotWaiting(one) || wasPassing(one)) && one.endedNs < signalled.endedNs - (isAlone ? 0 : 1e9),
  );
}

const wasNotWaiting = ({ call, process }: Position): boolean => !call?.needs.length && !missesCalls(process.info);

/** A program that catches such a signal usually exits with 128 and its number. */
function cameFromOutside({ process }: Position): boolean {
  const { how = '', status } = process.info.ending ?? {};
  return outsideSignals.test(how) || status === 128 + signals.SIGTERM || status === 128 + signals.SIGINT;
}

/** SIGKILL leaves no word, so all that is known is where each rank was when it last wrote. */
function lastSeen(ended: Ended[], wording: Wording): string {
  const [odd, ...more] = ended.filter(({ call }) => !call?.needs.length);
  const isAlone = odd && wasNotWaiting(odd) && more.length === 0 && ended.length > 1;
  if (isAlone) return `, but the others were waiting while rank ${odd.rank} was ${wording.whereabouts(odd)}`;
  const whereabouts = largestFirst(ended, (one) => wording.whereabouts(one)).map(
    (group) => `${wording.whereabouts(group[0])} (${nameRanks(ranksOf(group))})`,
  );
  return `; each was last seen ${listed(whereabouts, mostGroups)}`;
}

function fatesOf(ended: Ended[]): string {
  const fates = largestFirst(ended, endingOf).map((group) => `${nameRanks(ranksOf(group))} ${endingOf(group[0])}`);
  return listed(fates, mostGroups);
}

function commonCauseOf(ended: Ended[]): string {
  return ended.some(({ life }) => life === 'failed')
    ? 'as when the job is cancelled or reaches its time limit'
    : 'as after SIGKILL, which some launchers send to all when one rank is killed (or the job is still running)';
}

function adviceOn(position: Position, gotToEnd: boolean): string {
  const { process, life } = position;
  const { how = '' } = process.info.ending ?? {};
  if (life === 'silent' && gotToEnd) return 'Others ended normally: it was killed, or its trace was cut short.';
  if (life === 'silent')
    return 'It was killed or stopped: look for the out-of-memory killer or a failed node in the logs.';
  if (life === 'finished') return 'It did not call MPI_Finalize, so the others could not finish.';
  if (cameFromOutside(position)) return "That signal comes from outside: the job's log may say from whom.";
  if (how.endsWith('(stack overflow)'))
    return 'Raise the limit with "ulimit -s", or look for deep recursion or a large local array.';
  return how.startsWith('SIG')
    ? 'Its error output or a core file will show the cause.'
    : 'Its error output may say why.';
}

const ranksOf = (positions: Position[]): number[] => positions.map(({ rank }) => rank).sort((a, b) => a - b);
