// The tables of `query` over many reports: a row for each job, and for each of its findings.
import { z } from 'zod';
import { baseName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import { summarySchema } from '../../model/summary.ts';
import { lossShares } from '../../model/time-shares.ts';
import { type SqlTable, typed, type Value } from './table.ts';

const { shape } = summarySchema;

/** Asking for no more keeps the summaries of other releases readable. */
export const listedSummary = summarySchema.pick({ schema: true, verdict: true, job: true, findings: true }).extend({
  ranks: z.array(shape.ranks.element.pick({ rank: true, host: true, gpus: true })),
  nodes: z.array(shape.nodes.element.pick({ host: true, agents: true })),
  all_clear: shape.all_clear.optional(),
  time: shape.time.optional(),
});

type Listed = z.infer<typeof listedSummary>;
export type JobRows = Record<'jobs' | 'findings', Value[][]>;

const hourNs = 3600e9;
const losses = Object.keys(lossShares) as (keyof typeof lossShares)[];

const tableOf = (name: keyof JobRows, columns: SqlTable['columns']): SqlTable<JobRows[]> => ({
  columns,
  fill(reports, add) {
    for (const report of reports) for (const row of report[name]) add(row);
  },
});

export const jobTables = {
  jobs: tableOf('jobs', {
    ...typed('VARCHAR', 'report job run started name partition program'),
    ...typed('INTEGER', 'ranks nodes gpus'),
    ...typed('DOUBLE', 'node_hours gpu_hours'),
    ...typed('BIGINT', `wall_ns useful_ns ${losses.join(' ')}`),
    ...typed('BOOLEAN', 'all_clear'),
    ...typed('VARCHAR', 'verdict'),
  }),
  findings: tableOf('findings', {
    ...typed('VARCHAR', 'report job kind ranks hosts gpus function'),
    ...typed('BIGINT', 'cost_ns saving_ns'),
    ...typed('DOUBLE', 'lost_node_hours lost_gpu_hours'),
    ...typed('VARCHAR', 'text'),
  }),
};

export function rowsOf(report: string, { job, ranks, nodes, findings, time, all_clear, verdict }: Listed): JobRows {
  const byRank = new Map(ranks.map((row) => [row.rank, row]));
  const agentsOn = new Map(nodes.map(({ host, agents }) => [host, agents]));
  const gpusOf = ({ host, gpus }: Listed['ranks'][number]): string[] =>
    gpus.map((gpu) => `${host}:${agentsOn.get(host)?.find(({ id }) => id === gpu)?.type_index ?? gpu}`);
  const sizes = [nodes.length, new Set(ranks.flatMap(gpusOf)).size];
  const hours = (ns: number | null): Value[] => sizes.map((size) => (ns === null ? null : (size * ns) / hourNs));
  const joined = (names: string[]): string | null => [...new Set(names)].join() || null;
  const program = job.command[0] && baseName(job.command[0].split(' ')[0]);
  return {
    jobs: [
      [
        ...[report, job.id, job.run, job.started, job.slurm?.name, job.slurm?.partition, program],
        ...[job.size, ...sizes, ...hours(job.wall_ns), job.wall_ns],
        ...[time?.useful_ns, ...losses.map((loss) => time?.losses[loss]), all_clear, verdict],
      ],
    ],
    findings: findings.map((finding) => {
      const named = finding.ranks.flatMap((rank) => byRank.get(rank) ?? []);
      // Of a rank's several GPUs, the finding may name one.
      const gpus = named.flatMap((row, at) => gpusOf(at === 0 && finding.gpus ? { ...row, gpus: finding.gpus } : row));
      return [
        ...[report, job.id, finding.kind, formatRankList(finding.ranks) || null],
        ...[joined(finding.hosts ?? named.map(({ host }) => host)), joined(gpus), finding.functions?.[0]],
        ...[finding.cost_ns, finding.saving_ns, ...hours(finding.cost_ns), finding.text],
      ];
    }),
  };
}
