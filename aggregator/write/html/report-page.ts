// report.html: the summary and the merge's pictures, cut down to what a page can show.
import { release } from '../../base/installation.ts';
import { append } from '../../base/lists.ts';
import { sum } from '../../base/numbers.ts';
import type { Merge } from '../../model/merge.ts';
import { baseName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import { runsOf } from '../../model/rank-runs.ts';
import type { Summary } from '../../model/summary.ts';
import { meanShares, rankShares, sharesInJob, usefulAsOne } from '../../model/time-shares.ts';
import type { WorkTable } from '../../model/work-table.ts';
import { stepTimesIn } from '../../steps/pace.ts';
import { describeUsage } from '../usage-line.ts';
import { closerData, jsonBytes } from './closer/index.ts';
import { htmlDocument } from './document.ts';
import { pageNodes } from './nodes.ts';
import { packRanks } from './packed-ranks.ts';
import type { Listed, PageFinding, PageRank, ReportData } from './report-data.ts';

/** With its script and its style, the page stays under 10 MB. */
const mostDataBytes = 9_600_000;
const bytesPerList = 500_000;
const longestText = 4000;

export async function reportPage(merge: Merge): Promise<string> {
  const { job, verdict, findings } = merge.summary;
  const title = `${baseName(job.command[0] ?? 'Job')}${job.id ? `, job ${job.id}` : ''} – rocprof-hpc`;
  const gist = new Set([verdict, ...findings.slice(0, 10).map(({ text }) => text)]);
  const data = reportData(merge);
  const closer = await closerData(merge, mostDataBytes - jsonBytes(data));
  return htmlDocument('job-report', title, [...gist], { ...data, closer } satisfies ReportData);
}

function reportData(merge: Merge): Omit<ReportData, 'closer'> {
  const { summary, heatMap, matrix, work } = merge;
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
    findings: listed(pageFindings(merge)),
    notes: listed(summary.notes).rows,
    states: listed(summary.states.map((row) => ({ ...withRanks(row), awaits: fold(row.awaits) }))),
    missingRanks: fold(summary.missing_ranks),
    pace: paceRows(work),
    roles: listed(summary.roles.map(withRanks)),
    ...pageRanks(summary),
    kernels: inDomains((domain) => domain === 'kernel'),
    ranges: inDomains((domain) => domain === 'marker'),
    calls: inDomains((domain) => domain !== 'kernel' && domain !== 'marker'),
    sites: listed(summary.sites),
    functions: listed(summary.functions),
    counters: listed(summary.counters),
    instructions: listed(summary.instructions),
    attFiles: listed(summary.att_files.flatMap(({ rank, files }) => files.map((file) => ({ rank, file })))),
    collectives: listed(summary.collectives.map((row) => ({ ...withRanks(row), members: row.ranks.length }))),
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
      shares: Object.fromEntries(Object.entries(heatMap.shares).map(([share, cells]) => [share, shareBytes(cells)])),
    },
    matrix: { ...matrix, bytes: floats(matrix.bytes), counts: floats(matrix.counts) },
  };
}

const fold = (ranks: number[]): string => formatRankList(ranks, 8);

const withRanks = <Row extends { ranks: number[] }>(row: Row) => ({
  ...row,
  ranks: fold(row.ranks),
  runs: runsOf(row.ranks),
});

function pageFindings({ summary, criticalPath }: Merge): PageFinding[] {
  const findings = summary.findings.map((finding): PageFinding => ({ ...finding }));
  const byRank = new Map<number, PageFinding[]>();
  for (const finding of summary.critical_path ? findings.filter(({ window }) => window) : []) {
    finding.onPathNs = 0;
    for (const rank of finding.ranks) append(byRank, rank, finding);
  }
  for (const { rank, startNs, endNs } of byRank.size > 0 ? criticalPath() : []) {
    for (const finding of byRank.get(rank) ?? []) {
      const { start_ns, end_ns } = finding.window as NonNullable<PageFinding['window']>;
      finding.onPathNs = (finding.onPathNs ?? 0) + Math.max(0, Math.min(endNs, end_ns) - Math.max(startNs, start_ns));
    }
  }
  return findings;
}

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

function pageRanks(summary: Summary): Pick<ReportData, 'ranks' | 'ranksOver' | 'waitingInSteps'> {
  const { whole, judged } = rankShares(summary);
  const inSteps = judged !== whole && !summary.analysed;
  // A hang comes after the last step, and is what its job's bars have to show.
  const isWhole = judged === whole || (inSteps && summary.findings.some(({ kind }) => kind === 'hang'));
  const parts = isWhole ? sharesInJob(summary, summary.job.wall_ns) : judged;
  const nodeIndex = new Map(summary.nodes.map(({ host }, index) => [host, index]));
  const rows = summary.ranks.map(
    ({ rank, host, cpus, gpus, complete, caused_wait_ns, critical_path_ns }, index): PageRank =>
      Object.assign(usefulAsOne(parts[index]), {
        ...{ rank, cpus, gpus, complete, node: nodeIndex.get(host) ?? 0 },
        wall_ns: sum(Object.values(parts[index])),
        hidden_ns: parts[index].overlapped,
        caused_wait_ns: caused_wait_ns ?? 0,
        critical_path_ns: critical_path_ns ?? 0,
      }),
  );
  return {
    ranks: packRanks(rows, base64),
    ranksOver: isWhole ? 'the job' : inSteps ? 'the steps' : 'that part',
    waitingInSteps: inSteps ? meanShares(judged).waiting : null,
  };
}

const base64 = (bytes: ArrayBuffer): string => Buffer.from(bytes).toString('base64');

const shareBytes = (shares: Float32Array): string =>
  base64(Uint8Array.from(shares, (share) => Math.round(250 * Math.min(1, share))).buffer);

const floats = (values: Float64Array): string => base64(Float32Array.from(values).buffer);
