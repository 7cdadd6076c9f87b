// What the traces in a folder say of their processes, with no merge.
import type { ProcessInfo } from '../model/process-info.ts';
import { discover } from '../read/discover.ts';
import { survey } from '../read/survey.ts';

export async function readProcesses(path: string): Promise<ProcessInfo[]> {
  const { traces, skipped } = await discover([path]);
  return survey(traces, skipped, () => {}).map(({ info }) => info);
}
