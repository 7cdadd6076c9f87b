// Made-up jobs as PyTorch's profiler and rocprofv3 would save them. Rank 2 works 8 ms a step, and the others 5 ms.
import { summaryOf } from '../support/jobs.ts';
import { folderWith, json, rcclKernel } from './files.ts';

export const bootUs = 7e9;
export const allRanks = [0, 1, 2, 3];

export const aboutGroup = (name, ranks, operation = 'allreduce') => ({
  'Collective name': operation,
  'In msg nelems': 256,
  dtype: 'Float',
  'Group size': ranks.length,
  'Process Group Name': name,
  'Process Group Ranks': `[${ranks}]`,
});

/** The events of one rank. Times are microseconds from `fromUs`. */
export class Rank {
  readonly events = [];
  private launches = 0;

  constructor(
    readonly rank,
    readonly fromUs = bootUs,
  ) {}

  host(cat, name, ts, dur, args = {}, tid = 900 + this.rank) {
    this.events.push({ ph: 'X', cat, name, pid: 900 + this.rank, tid, ts: this.fromUs + ts, dur, args });
  }

  kernel(name, launchUs, startUs, endUs, stream = 7, more = {}, launch = 'hipLaunchKernel') {
    const [correlation, device] = [++this.launches, this.rank];
    this.host('cuda_runtime', launch, launchUs, 3, { correlation });
    const times = { ts: this.fromUs + startUs, dur: endUs - startUs };
    const args = { device, stream, correlation, ...more };
    this.events.push({ ph: 'X', cat: 'kernel', name, pid: device, tid: stream, ...times, args });
  }

  named(name) {
    return this.events.filter((event) => event.name === name);
  }
}

export const workUs = (rank, step, slow = 2) =>
  (rank === slow ? 8000 : 5000) + ((step * step * 131 + rank * (step + 3) * 71) % 240);

/** Each step is a kernel, and then a collective in each of `levels`: lists of groups. */
export function training({
  levels = [[allRanks]],
  kernel = rcclKernel,
  about = (ranks, _level): object => aboutGroup(`${ranks}`, ranks),
  steps = 12,
  slow = 2,
  fromUs = bootUs,
} = {}) {
  const ranks = [...new Set(levels.flat(2))].sort().map((rank) => new Rank(rank, fromUs));
  const nowUs = ranks.map(() => 0);
  for (let step = 0; step < steps; step++) {
    const began = [...nowUs];
    for (const one of ranks) {
      nowUs[one.rank] += 10 + workUs(one.rank, step, slow);
      one.kernel('gemm', began[one.rank], began[one.rank] + 10, nowUs[one.rank]);
    }
    for (const [level, groups] of levels.entries()) {
      for (const group of groups) {
        const endUs = Math.max(...group.map((rank) => nowUs[rank])) + 200;
        for (const rank of group) {
          ranks[rank].kernel(
            kernel,
            began[rank] + 20 * (level + 1),
            nowUs[rank] + 5,
            endUs + (rank % 2),
            4,
            about(group, level),
          );
          nowUs[rank] = endUs + 2;
        }
      }
    }
    for (const one of ranks)
      one.host('cuda_runtime', 'hipDeviceSynchronize', began[one.rank] + 99, nowUs[one.rank] - began[one.rank] - 100);
  }
  return ranks;
}

export const fileOf = ({ rank, events }, size, header = {}, groups = []) =>
  json({
    distributedInfo: {
      rank,
      world_size: size,
      pg_config: groups.filter((ranks) => ranks.includes(rank)).map((ranks) => ({ pg_name: `${ranks}`, ranks })),
    },
    ...header,
    traceEvents: events,
  });

export const filesOf = (ranks, pathOf = (rank) => `rank${rank}.json`, header = {}, groups = []) =>
  Object.fromEntries(ranks.map((one) => [pathOf(one.rank), fileOf(one, ranks.length, header, groups)]));

/** The kernels of these ranks in one table. */
export function tableOf(...ranks) {
  const rows = ranks.flatMap(({ events }) => events.filter(({ cat }) => cat === 'kernel'));
  const cells = ({ name, ts, dur, args }) =>
    `Agent ${args.device + 2},1,${args.stream},"${name}",${args.correlation},${ts * 1000},${(ts + dur) * 1000}\n`;
  return `Agent_Id,Queue_Id,Stream_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n${rows.map(cells).join('')}`;
}

export const tablesOf = (ranks) =>
  Object.fromEntries(ranks.map((one) => [`n1/${900 + one.rank}_kernel_trace.csv`, tableOf(one)]));

/** The summary, with what most tests ask of it. */
export async function outcomeOf(files) {
  const summary = await summaryOf(typeof files === 'string' ? files : folderWith(files));
  const { findings, verdict, collectives, notes, skipped_files: skipped } = summary;
  const first = findings.find(({ text }) => verdict.startsWith(text));
  return {
    summary,
    verdict: first && `${first.kind} ${first.ranks}`,
    kinds: findings.map(({ kind }) => kind),
    matched: collectives
      .map(({ ranks, count, unmatched }) => `${ranks}: ${count}${unmatched ? ` -${unmatched}` : ''}`)
      .sort(),
    said: [...notes, ...skipped.map(({ file, reason }) => `${file}: ${reason}`)].join('\n'),
  };
}
