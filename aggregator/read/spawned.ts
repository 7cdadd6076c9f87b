// Workers that one parent spawned without a launcher, as torch.multiprocessing does, all inherit its rank. RCCL's own
// numbering tells them apart.

import { groupBy } from '../base/lists.ts';
import { type Communicator, parseCommunicator, rcclDescriptorStart } from '../model/communicator.ts';
import { withTrace } from '../store/trace-file.ts';
import { overlap } from './families.ts';
import type { Surveyed } from './survey.ts';

/** Gives such workers their rank in the first communicator that they made. */
export function numberSpawnedWorkers(traces: Surveyed[]): void {
  const workers = traces.filter(({ info }) => info.rccl && info.rank_source !== 'mpi' && info.ancestors?.length);
  const broods = groupBy(workers, ({ info }) => [info.host, info.ancestors?.[0].pid, info.run, info.rank].join('\0'));
  for (const brood of broods.values()) {
    const together = brood.filter((one) => brood.some((other) => other !== one && overlap(one, other)));
    const seats = together.flatMap((worker) => firstSeat(worker).map((seat) => ({ worker, ...seat })));
    for (const members of groupBy(seats, ({ id }) => id).values()) {
      if (members.length < 2) continue;
      for (const { worker, rank, size } of members) Object.assign(worker.info, { rank, size, rank_source: 'rccl' });
    }
  }
}

function firstSeat({ trace }: Surveyed): Communicator[] {
  return withTrace(trace, (file) => {
    for (const { texts } of file.events()) {
      const descriptor = texts.find((text) => text.startsWith(rcclDescriptorStart));
      const seat = descriptor && parseCommunicator(descriptor);
      if (seat) return seat.id === null ? [] : [seat];
    }
    return [];
  });
}
