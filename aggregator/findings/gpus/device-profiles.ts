// The kernels and readings of each of a rank's GPUs, in the form in which ranks are compared.
import { isCommunicationKernel } from '../../../tables/kernels.ts';
import { Api } from '../../../tables/records.ts';
import type { DeviceUse } from '../../model/gpu-use.ts';
import type { Merge } from '../../model/merge.ts';
import { Activities } from '../../profile/activities.ts';
import { ActivitySums, Sum } from '../../profile/activity-sums.ts';
import type { RankProfile } from '../../profile/profile.ts';
import type { GpuRank } from '../../summarise/gpu-time.ts';

type Profile = Pick<RankProfile, 'activities' | 'gauges'>;

/** Of the kernels that compute, in the rank's span. */
export function profilesByDevice(merge: Merge, { main, use: { span } }: GpuRank, devices: DeviceUse[]): Profile[] {
  const tallies = new Map(
    devices.map(({ agent }) => {
      const sums = new ActivitySums();
      const gauges: Profile['gauges'] = [];
      return [agent, { sums, gauges, activities: new Activities((_, number) => sums.start(number)) }];
    }),
  );
  for (const process of merge.job.processes.filter(({ rank }) => rank === main.rank)) {
    for (const batch of merge.events(process, span)) {
      const { kernel, sample } = batch;
      for (const { activities } of tallies.values()) activities.use(batch);
      for (let row = 0; row < kernel.length; row++) {
        const tally = tallies.get(kernel.agent[row]);
        if (!tally || kernel.link[row] !== 0 || kernel.start[row] < span.startNs || kernel.end[row] > span.endNs)
          continue;
        const [number, ns] = [
          tally.activities.of(Api.kernel, kernel.name[row], 0),
          kernel.end[row] - kernel.start[row],
        ];
        tally.sums.add(number, ns, 0);
        tally.sums.addTo(number, Sum.work, ns);
        tally.sums.addTo(number, Sum.workItems, kernel.gridX[row] * kernel.gridY[row] * kernel.gridZ[row]);
      }
      for (let row = 0; row < sample.length; row++) {
        const gauges = tallies.get(sample.agent[row])?.gauges;
        if (gauges)
          gauges[sample.gauge[row]] = withReading(gauges[sample.gauge[row]], sample.value[row], sample.time[row]);
      }
    }
  }
  return Array.from(tallies.values(), ({ sums, gauges, activities }) => ({
    activities: sums.finish(activities.all).filter(({ name }) => !isCommunicationKernel(name, merge.settings)),
    gauges,
  }));
}

function withReading(before: Profile['gauges'][number], last: number, lastNs: number): Profile['gauges'][number] {
  const { first = last, firstNs = lastNs, sum = 0, count = 0 } = before ?? {};
  return { first, firstNs, last, lastNs, sum: sum + last, count: count + 1 };
}
