// What a job's communicators are called: by the user's name, or else by their members and where they were made.
import { groupBy } from '../base/lists.ts';
import type { Communicator } from '../model/communicator.ts';
import type { Job } from '../model/job.ts';
import type { JobCommunicator } from '../model/matches.ts';
import { nameRanks } from '../model/rank-list.ts';

export type Origin = Pick<Communicator, 'title' | 'site'>;

/** Sets each one's `name` and `label`. `origins` are in the same order. */
export function nameCommunicators(communicators: JobCommunicator[], origins: Origin[], job: Job): void {
  const membersOf = ({ size, ranks }: JobCommunicator): string =>
    size === job.size ? 'all ranks' : ranks.includes(-1) ? `${size} ranks` : nameRanks(ranks);
  const titled: JobCommunicator[] = [];
  for (const [at, one] of communicators.entries()) {
    const isCall = /^(nccl|MPI_(?!COMM_))/.test(one.name);
    // An imported group's name is the user's too.
    const isImported = one.library === 'rccl' && one.known && !one.folded && !isCall;
    const { title = isImported ? one.name : undefined, site = '' } = origins[at];
    if (title) titled.push(Object.assign(one, { name: title }));
    else if (isCall) one.name = describe(one.name, membersOf(one), job.shortSites?.get(site));
  }
  // One name often serves for each row of a grid.
  for (const alike of groupBy(titled, ({ name }) => name).values()) {
    if (new Set(alike.map(membersOf)).size > 1) for (const one of alike) one.name += ` (${membersOf(one)})`;
  }
  for (const alike of groupBy(communicators, ({ name }) => name).values()) {
    for (const [at, one] of alike.entries()) one.label = alike.length > 1 ? `${one.name} #${at + 1}` : one.name;
  }
}

/** The call that made one of RCCL's is always a framework's or a library's, and is left out. */
function describe(call: string, members: string, site: string | undefined): string {
  if (call.startsWith('nccl')) return site ? `${members}, made at ${site}` : members;
  if (site) return `${call} at ${site} (${members})`;
  return members === 'all ranks' ? call : `${call} (${members})`;
}
