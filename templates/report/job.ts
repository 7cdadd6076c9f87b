import type { Finding } from '../../aggregator/model/summary.ts';
import { unpackRanks } from '../../aggregator/write/html/packed-ranks.ts';
import type { PageFinding, PageRank, ReportData } from '../../aggregator/write/html/report-data.ts';

export type Job = Omit<ReportData, 'ranks'> & { ranks: PageRank[] };

/** What the charts mark: the finding that the reader last followed. `finding` is its index. */
export type Focus = Partial<PageFinding> & { ranks: number[]; finding: number | null };

export function jobOf(data: ReportData): Job {
  return { ...data, ranks: unpackRanks(data.ranks, (column) => bytesOf(column).buffer) };
}

/** The index of the finding that the verdict tells, or -1. */
export const toldFinding = ({ findings, verdict }: Job): number =>
  findings.rows.findIndex(({ text }) => verdict.includes(text));

/** Until the address names another, it is the verdict's. */
export function focusOf(job: Job, addressed: number | null): Focus {
  const { rows } = job.findings;
  const finding = addressed !== null && rows[addressed] ? addressed : toldFinding(job);
  return finding < 0 ? { ranks: [], finding: null } : { ...rows[finding], finding };
}

export const isDuring = (window: Finding['window'], startNs: number, endNs: number): boolean =>
  !window || (startNs <= window.end_ns && endNs >= window.start_ns);

export function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/** `rank 3`, or `ranks 40-79` for a row that stands for several. */
export function rankGroup(first: number, count: number, size: number): string {
  const last = Math.min(first + count, size) - 1;
  return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
}
