import type { Finding } from '../../aggregator/model/summary.ts';
import { meanShares } from '../../aggregator/model/time-shares.ts';
import type { PageRank, ReportData } from '../../aggregator/write/html/report-data.ts';

export type Job = Omit<ReportData, 'ranks'> & { ranks: PageRank[] };

/** The ranks and the moment that the charts mark: those of the finding that the reader last followed. */
export type Focus = Pick<Finding, 'ranks' | 'window' | 'functions'>;

export function jobOf(data: ReportData): Job {
  const { keys, rows } = data.ranks;
  const none = meanShares([]);
  const ranks = rows.map((row) => {
    const rank: Record<string, unknown> = { ...none };
    for (let index = 0; index < keys.length; index++) rank[keys[index]] = row[index];
    return rank as PageRank;
  });
  return { ...data, ranks };
}

export function bytesOf(base64: string): Uint8Array {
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
