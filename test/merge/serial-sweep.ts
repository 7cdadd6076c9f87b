// The sweep as one plain pass forwards and one backwards over all of a job's waits: the oracle for the slices.
import { WaitFlag, WaitKind, WaitPlace } from '../../aggregator/waits/wait-record.ts';

/** `found` holds `{ rank, cause, start, end, since, typical, flags }` in order of the ends. */
export function sweepSerially(found, { ranks, depth, lastRank, endNs, startOfRank }) {
  const byRank = (make) => Array.from({ length: ranks }, make);
  const result = {
    waitNs: byRank(() => 0),
    unseenNs: byRank(() => 0),
    causedNs: byRank(() => 0),
    unblamedNs: 0,
    waits: [],
    path: [],
  };
  const earliestStart = byRank(() => Infinity);
  const claims = byRank(() => []);
  const delays = byRank(() => []);
  let path = { rank: lastRank, ns: endNs };
  const endSegment = (startNs) => startNs < path.ns && result.path.push({ rank: path.rank, startNs, endNs: path.ns });

  for (const wait of settle(found, ranks, depth).reverse()) {
    const { rank, cause, start, end, kind, place, share, gain } = wait;
    if (end > earliestStart[rank]) continue;
    earliestStart[rank] = start;
    let cost = 0;
    for (const { since, rate } of claims[rank]) cost += rate * Math.max(0, end - Math.max(start, since));
    claims[rank] = claims[rank].filter(({ since }) => since < start);
    if (kind >= WaitKind.unseen) result.unseenNs[rank] += end - start;
    else {
      cost += end - start;
      result.waitNs[rank] += end - start;
      result.waits.push({ rank, cause, startNs: start, endNs: end, kind, place });
    }
    if (cause < 0) {
      result.unblamedNs += cost;
      continue;
    }
    result.causedNs[cause] += cost * (1 - share);
    if (share > 0) claims[cause].push({ since: wait.since, rate: (cost * share) / wait.causeWaited });
    const last = delays[cause].at(-1);
    if (gain > 0 && last?.end === end && last.place === place) last.gains.push(gain);
    else if (gain > 0) delays[cause].push({ end, place, gains: [gain] });
    if (rank === path.rank && end <= path.ns) {
      endSegment(end);
      path = { rank: cause, ns: end };
    }
  }
  endSegment(startOfRank(path.rank));
  result.waits.reverse();
  result.path.reverse();
  return { ...result, episodes: delays.map(episodesOf) };
}

function settle(found, ranks, depth) {
  const states = Array.from({ length: ranks }, () => ({ ring: [], horizon: -Infinity }));
  const waitedSince = ({ ring }, since) =>
    ring.reduce((sum, { start, end }) => sum + Math.max(0, end - Math.max(start, since)), 0);
  const settled = [];
  for (const wait of found) {
    const state = states[wait.rank];
    const kind = wait.flags & WaitFlag.kindMask;
    const yields = kind === WaitKind.late_receiver || kind >= WaitKind.unseen;
    const isSameCall = wait.start === state.callStart;
    if (isSameCall && !(yields && state.hasPrecedence)) {
      state.ring = state.ring.filter(({ start }) => start < state.countedFrom);
      state.horizon = -Infinity;
    }
    const start = Math.max(wait.start, state.ring.at(-1)?.end ?? -Infinity);
    if (start >= wait.end) continue;
    if (!isSameCall) Object.assign(state, { callStart: wait.start, countedFrom: start, hasPrecedence: false });
    state.hasPrecedence ||= !yields;

    const length = wait.end - start;
    const cause = states[wait.cause];
    const since = cause ? Math.max(wait.since, state.horizon, cause.horizon) : wait.since;
    const causeWaited = cause ? waitedSince(cause, since) : 0;
    const inherited = Math.max(0, Math.min(length, causeWaited - waitedSince(state, since)));
    const whole = wait.end - wait.start;
    const own = length - inherited;
    const gain = wait.typical > 0 && wait.typical < whole ? Math.floor((own * wait.typical) / whole) : own;
    const place = wait.flags >>> WaitPlace.shift;
    settled.push({ ...wait, start, kind, place, since, causeWaited, share: inherited / length, gain });
    state.ring = [...state.ring, { start, end: wait.end }].slice(-depth);
    if (state.ring.length === depth) state.horizon = state.ring[0].start;
  }
  return settled;
}

/** Of one rank's delays, from the last to the first. */
function episodesOf(delays) {
  const episodes = [];
  let [covered, place, lead, delayEnd] = [0, 0, 0, 0];
  for (const delay of delays) {
    const [end, length] = [delay.end, Math.max(...delay.gains)];
    const open = episodes.at(-1);
    if (!open || end < open.start) {
      episodes.push({ start: end, end });
      delayEnd = end;
    } else if (2 * (delayEnd - end) > length && 100 * length > open.end - open.start) {
      covered++;
      delayEnd = end;
    }
    episodes.at(-1).start = Math.min(episodes.at(-1).start, end - length);
    for (const gain of delay.gains) {
      lead += delay.place === place ? gain : -gain;
      if (lead < 0) [place, lead] = [delay.place, -lead];
    }
  }
  const lengths = episodes.map(({ start, end }) => end - start);
  const longestNs = lengths.reduce((a, b) => Math.max(a, b), 0);
  return {
    totalNs: lengths.reduce((sum, length) => sum + length, 0),
    squares: lengths.reduce((sum, length) => sum + length * length, 0),
    count: episodes.length,
    covered,
    longestNs,
    longestEndNs: episodes[lengths.indexOf(longestNs)]?.end ?? 0,
    place,
  };
}
