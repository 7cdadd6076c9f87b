// Finds the traces of one wrapped launch, which carry its id among their settings.
import { existsSync, statSync } from 'node:fs';
import { discover } from '../read/discover.ts';
import { isOfLaunch } from '../read/job.ts';
import { survey } from '../read/survey.ts';

export interface FoundLaunch {
  /** Those of the candidates that hold a trace of it. */
  folders: string[];
  ranks: number[];
  size: number;
}

/** How far a file server's clock may lag behind ours. */
const clockSlackMs = 24 * 3600e3;

/** Files that are older than `startedMs`, in Unix time, are not opened. */
export async function findLaunch(candidates: string[], launch: string, startedMs: number): Promise<FoundLaunch> {
  const folders = new Set<string>();
  const ranks = new Set<number>();
  let size = 0;
  for (const folder of candidates.filter((candidate) => existsSync(candidate))) {
    const { traces } = await discover([folder]).catch(() => ({ traces: [] }));
    const recent = traces.filter(({ path }) => statSync(path).mtimeMs > startedMs - clockSlackMs);
    for (const { info } of survey(recent, [], () => {}).filter((one) => isOfLaunch(one, launch))) {
      folders.add(folder);
      ranks.add(info.rank);
      size = Math.max(size, info.size ?? 1);
    }
  }
  return { folders: [...folders], ranks: [...ranks], size };
}
