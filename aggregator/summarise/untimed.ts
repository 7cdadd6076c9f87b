// Traces whose calls have no lengths say what was called, and nothing of where the time went.
import type { Job } from '../model/job.ts';
import type { Summary } from '../model/summary.ts';

export function dropTimes(summary: Summary, { processes: [{ info }] }: Job): void {
  Object.assign(summary, { efficiency: null, steps: null, roles: [], worst_collectives: [] });
  const split = { compute_ns: null, overlapped_comm_ns: null, exposed_comm_ns: null, idle_ns: null, in_steps: null };
  for (const rank of summary.ranks) Object.assign(rank, split);
  const times = { wait_ns: null, transfer_ns: null, latency_ns: null, start_spread_ns: null, sizes: [], last: [] };
  for (const row of summary.collectives) Object.assign(row, times);
  // The marks only give the traces their ends.
  summary.calls = summary.calls.filter(({ domain }) => domain !== 'marker');
  // How the traces were read matters more than what they lack.
  summary.notes = [...new Set([...(info.notices ?? []), ...summary.notes])];
}
