// Finds the ranks that ran on one host, where their files name none and no collective of all ranks aligns their clocks.
// Without that, the waits in a pipeline or within a subgroup could be blamed on nobody.
import { operationNamed } from '../../tables/operations.ts';
import { append, groupBy } from '../base/lists.ts';
import { median } from '../base/numbers.ts';
import { formatRankList } from '../model/rank-list.ts';
import type { Capture } from './capture.ts';
import type { RcclKernel } from './collectives/model.ts';

export const unknownHost = (ranks: number[]): string =>
  `host-of-rank${ranks.length > 1 ? 's' : ''}-${formatRankList(ranks)}`;

/** A launcher starts a host's ranks one after another. */
const mostPidsApart = 1000;
/** Two hosts' wall clocks rarely agree so well. */
const mostEndsApartNs = 50e3;
const fewestMeetings = 3;

/** Two ranks share a host if they have different GPUs and near process ids, and their ends agree as the files have them. */
export function joinHosts(captures: Capture[], size: number): void {
  const unplaced = captures.filter(
    ({ info, source }) => source === 'pytorch' && info.host === unknownHost([info.rank ?? 0]),
  );
  const alignsAll = ({ match, transfers, operation = 'unknown' }: RcclKernel): boolean =>
    match?.communicator.size === size && !transfers && operationNamed(operation).synchronises === true;
  if (unplaced.length < 2 || unplaced[0].rcclKernels.some(alignsAll)) return;
  const hostOf = new Map(unplaced.map((capture) => [capture, [capture]]));
  const firstAt = new Map<string, { capture: Capture; endNs: number }>();
  for (const capture of unplaced) {
    const apart = new Map<Capture, number[]>();
    const shiftNs = Number(capture.baseNs - unplaced[0].baseNs);
    for (const kernel of capture.rcclKernels) {
      for (const meeting of meetingsOf(kernel)) {
        const [first, endNs] = [firstAt.get(meeting), kernel.end + shiftNs];
        if (first) append(apart, first.capture, Math.abs(endNs - first.endNs));
        firstAt.set(meeting, { capture, endNs });
      }
    }
    for (const [other, gapsNs] of apart) {
      const [own, theirs] = [capture, other].map((one) => hostOf.get(one) as Capture[]);
      if (own === theirs || gapsNs.length < fewestMeetings || median(gapsNs) > mostEndsApartNs) continue;
      const both = [...theirs, ...own];
      if (fitOneHost(both)) for (const one of both) hostOf.set(one, both);
    }
  }
  const shared = [...new Set(hostOf.values())].filter(({ length }) => length > 1);
  for (const host of shared) {
    const name = unknownHost(host.map(({ info }) => info.rank as number));
    for (const { info } of host) info.host = name;
  }
  if (shared.length === 0) return;
  unplaced[0].notices.push(
    'The files name no hosts. Ranks whose clocks agree, with different GPUs and near process ids, are taken to share one.',
  );
}

function meetingsOf({ match, transfers }: RcclKernel): string[] {
  if (!match) return [];
  const { id, rank } = match.communicator;
  const channelOf = (receives: boolean, partner?: number) => (receives ? [partner, rank] : [rank, partner]);
  return transfers
    ? transfers.map(({ receives, partner, sequence }) => `${id} ${channelOf(receives, partner)} ${sequence}`)
    : [`${id} ${match.sequence}`];
}

function fitOneHost(captures: Capture[]): boolean {
  const pids = captures.map(({ info }) => info.pid ?? Number.NaN).sort((a, b) => a - b);
  const gpus = groupBy(captures, ({ rcclKernels }) => rcclKernels[0].agent);
  const areNear = pids.slice(1).every((pid, at) => pid > pids[at] && pid - pids[at] <= mostPidsApart);
  return areNear && [...gpus].every(([gpu, { length }]) => gpu === undefined || length === 1);
}
