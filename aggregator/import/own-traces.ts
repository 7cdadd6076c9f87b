// rocprofv3 as a second source: where our recorder ran in the same process, its trace says who that process was.
import { domainOfApi } from '../../tables/records.ts';
import { append, groupBy, partitionPoint } from '../base/lists.ts';
import type { FilePart } from '../model/job.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { withTrace } from '../store/trace-file.ts';
import type { Capture } from './capture.ts';
import { samplingIn } from './rocprofv3/environment.ts';

export function joinOwnTraces(
  captures: Capture[],
  traces: readonly FilePart[],
): { joined: Capture[]; alone: Capture[] } {
  const isWanted = captures.some(({ source }) => source === 'rocprofv3');
  const byPid = groupBy(isWanted ? traces.flatMap(identityOf) : [], ({ pid }) => pid);
  const [joined, alone]: Capture[][] = [[], []];
  for (const capture of captures) {
    const { info, source, spanNs } = capture;
    const started = (byPid.get(info.pid) ?? []).filter(({ bootNs }) => !spanNs || bootNs <= spanNs[1]);
    // CSV files name no host, so there a process id must do.
    const own = started.find(({ host }) => host === info.host) ?? (!info.machine && started.length === 1 && started[0]);
    if (!own || source !== 'rocprofv3') {
      alone.push(capture);
      continue;
    }
    Object.assign(info, { host: own.host, rank: own.rank, rank_source: 'metadata', size: own.size });
    Object.assign(capture.sampling, own.sampling);
    joined.push(capture);
    meetOwnCalls(capture, own.trace, own.bootNs);
  }
  return { joined, alone };
}

/**
 * Where both tools recorded a domain's calls, ours count. Each RCCL kernel gets the link of the last operation that its
 * thread had posted when it was launched.
 */
function meetOwnCalls(capture: Capture, trace: FilePart, bootNs: bigint): void {
  const posted = new Map<number, { start: number; link: number }[]>();
  withTrace(trace, (file) => {
    for (const { call, message, collective } of file.events(Number(bootNs - capture.baseNs))) {
      for (const api of new Set(call.api)) capture.domainsLeftOut.add(domainOfApi[api]);
      for (const table of [message, collective]) {
        for (const [row, link] of table.link.entries()) {
          if (link) append(posted, call.thread[table.call[row]], { start: call.start[table.call[row]], link });
        }
      }
    }
  });
  if (posted.size === 0) return;
  for (const own of posted.values()) own.sort((a, b) => a.start - b.start);
  const launches = capture.rcclLaunches();
  for (const kernel of capture.rcclKernels) {
    const launch = launches.get(kernel.correlation) ?? kernel.call;
    if (!launch || launch.name.includes('Graph')) continue;
    const own = posted.get(launch.thread) ?? [];
    kernel.ownLink = own[partitionPoint(own, ({ start }) => start <= launch.start) - 1]?.link;
  }
}

function identityOf(trace: FilePart) {
  let info: Partial<ProcessInfo>;
  try {
    info = withTrace(trace, (file) => file.info());
  } catch {
    // The survey names the files that cannot be opened.
    return [];
  }
  const { host, pid, rank, size, origin, configuration = {} } = info;
  if (rank === undefined || !/^\d+$/.test(`${origin?.boot_ns}`)) return [];
  return [{ trace, host, pid, rank, size, bootNs: BigInt(origin?.boot_ns ?? 0), sampling: samplingIn(configuration) }];
}
