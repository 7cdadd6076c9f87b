// report.html: the summary and the merge's pictures, cut down to what a page can show.
import { release } from '../../base/installation.ts';
import { judgedRanks } from '../../model/judged-time.ts';
import type { Merge } from '../../model/merge.ts';
import { baseName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import type { Summary } from '../../model/summary.ts';
import { shares, timeShares } from '../../model/time-shares.ts';
import type { WorkTable } from '../../model/work-table.ts';
import { stepTimesIn } from '../../steps/pace.ts';
import { describeUsage } from '../usage-line.ts';
import { htmlDocument } from './document.ts';
import { pageNodes } from './nodes.ts';
import type { Listed, PageRank, ReportData } from './report-data.ts';

const bytesPerList = 500_000;
const longestText = 4000;

export function reportPage(merge: Merge): string {
  const { job, verdict, findings } = merge.summary;
  const title = `${baseName(job.command[0] ?? 'Job')}${job.id ? `, job ${job.id}` : ''} – rocprof-hpc`;
  const gist = new Set([verdict, ...findings.slice(0, 10).map(({ text }) => text)]);
  return htmlDocument('job-report', title, [...gist], reportData(merge));
}

function reportData({ summary, heatMap, matrix, work }: Merge): ReportData {
  const inDomains = (wanted: (domain: string) => boolean) =>
    listed(summary.calls.filter((call) => wanted(call.domain)));
  const { job, verdict, steps, messages, waiting, unlinked_kernels, pc_sampling, replay_error, analysed } = summary;
  return {
    ...{ job, verdict, steps, messages, waiting, unlinked_kernels, pc_sampling, replay_error, analysed },
    all_clear: summary.all_clear,
    time: summary.time,
    batch: summary.batch && { ...summary.batch, steps: listed(summary.batch.steps).rows },
    ...pageNodes(summary.nodes),
    release: release(),
    usage: describeUsage(summary),
    findings: listed(summary.findings),
    notes: listed(summary.notes).rows,
    states: listed(summary.states.map((row) => ({ ...row, ranks: fold(row.ranks), awaits: fold(row.awaits) }))),
    missingRanks: fold(summary.missing_ranks),
    pace: paceRows(work),
    roles: listed(summary.roles.map((row) => ({ ...row, ranks: fold(row.ranks) }))),
    ranks: pageRanks(summary),
    kernels: inDomains((domain) => domain === 'kernel'),
    ranges: inDomains((domain) => domain === 'marker'),
    calls: inDomains((domain) => domain !== 'kernel' && domain !== 'marker'),
    sites: listed(summary.sites),
    functions: listed(summary.functions),
    counters: listed(summary.counters),
    instructions: listed(summary.instructions),
    attFiles: listed(summary.att_files.flatMap(({ rank, files }) => files.map((file) => ({ rank, file })))),
    collectives: listed(
      summary.collectives.map((row) => ({ ...row, ranks: fold(row.ranks), members: row.ranks.length })),
    ),
    worst: listed(summary.worst_collectives).rows,
    efficiency: summary.efficiency && { ...summary.efficiency, ranges: listed(summary.efficiency.ranges).rows },
    criticalPath: summary.critical_path && {
      ...summary.critical_path,
      activities: listed(summary.critical_path.activities).rows,
      functions: listed(summary.critical_path.functions).rows,
    },
    skipped: listed(summary.skipped_files),
    otherRuns: listed(summary.other_runs),
    heatMap: {
      ...heatMap,
      transfer: shareBytes(heatMap.transfer),
      waiting: shareBytes(heatMap.waiting),
      idle: shareBytes(heatMap.idle),
    },
    matrix: { ...matrix, bytes: floats(matrix.bytes), counts: floats(matrix.counts) },
  };
}

const fold = (ranks: number[]): string => formatRankList(ranks, 8);

function listed<Row>(all: Row[]): Listed<Row> {
  const rows: Row[] = [];
  for (let bytes = 0; rows.length < all.length && bytes < bytesPerList; ) {
    const json = JSON.stringify(all[rows.length], (_, value) =>
      typeof value === 'string' && value.length > longestText ? `${value.slice(0, longestText)}…` : value,
    );
    bytes += json.replaceAll('<', '\\u003c').length;
    rows.push(JSON.parse(json));
  }
  return { rows, of: all.length };
}

function paceRows(work: WorkTable): ReportData['pace'] {
  if (!work.steps) return [];
  const { from } = work.steps;
  return Array.from(stepTimesIn(work, work.steps), (ns, at) => ({
    step: work.stepsBefore[from + at] + 1,
    ns: Math.round(ns),
    atNs: Math.round((work.edgesNs[from + at] + work.edgesNs[from + at + 1]) / 2),
  }));
}

function pageRanks(summary: Summary): ReportData['ranks'] {
  const [ranks, { nodes }] = [judgedRanks(summary), summary];
  const parts = timeShares(summary);
  const nodeIndex = new Map(nodes.map(({ host }, index) => [host, index]));
  const rows = ranks.map((row, index): PageRank => {
    const { rank, cpus, gpus, complete, wall_ns, wait_ns, caused_wait_ns, critical_path_ns } = row;
    const node = nodeIndex.get(row.host) ?? 0;
    return { rank, node, cpus, gpus, complete, wall_ns, wait_ns, caused_wait_ns, critical_path_ns, ...parts[index] };
  });
  const rounded = (value: unknown): unknown => (typeof value === 'number' ? Math.round(value) : value);
  const unused = new Set<string>(shares.filter((share) => rows.every((row) => row[share] === 0)));
  const keys = Object.keys(rows[0] ?? {}).filter((key) => !unused.has(key)) as (keyof PageRank)[];
  return { keys, rows: rows.map((row) => keys.map((key) => rounded(row[key]))) };
}

function shareBytes(shares: Float32Array): string {
  const bytes = Uint8Array.from(shares, (share) =>
    Number.isNaN(share) ? 255 : Math.round(250 * Math.max(0, Math.min(1, share))),
  );
  return Buffer.from(bytes.buffer).toString('base64');
}

function floats(values: Float64Array): string {
  return Buffer.from(Float32Array.from(values).buffer).toString('base64');
}
