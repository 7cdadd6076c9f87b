// Other tools' files become traces of ours, so that nothing later knows of them.
//
// Each process is read once, as a stream, into a capture whose rows wait on disk. When all are read, their ranks and
// runs are settled, their RCCL kernels are matched across the ranks, and each is written out in order of time.

import type { FilePart, Job } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { readCaptures } from './captures.ts';
import { numberCollectives } from './collectives/number.ts';
import { convert } from './convert.ts';
import { isDump, tracesOfDumps } from './flight-recorder/index.ts';
import { importers, isThreadTrace } from './importers.ts';
import { markUnseenWaits, tellDropped } from './losses.ts';
import { joinOwnTraces } from './own-traces.ts';
import { compileRankPattern, findRuns } from './ranks.ts';
import { joinHosts } from './shared-hosts.ts';

export function isImportable(name: string): boolean {
  return isThreadTrace(name) || importers.some(({ recognises }) => recognises(name));
}

/** `ownTraces` are those that lie beside the files: rocprofv3 may have run in the same processes. */
export async function importTraces(
  files: FilePart[],
  scratch: string,
  settings: Settings,
  ownTraces: readonly FilePart[] = [],
): Promise<{ traces: FilePart[]; skipped: Job['skipped'] }> {
  const pattern = compileRankPattern(settings.ROCPROF_HPC_RANK_PATTERN);
  const skipped: Job['skipped'] = [];
  const dumps = new Set(files.filter(isDump));
  const others = files.filter((file) => !dumps.has(file));
  const dumped = await tracesOfDumps([...dumps], ownTraces.length > 0, scratch, pattern, skipped);
  const { joined, alone } = joinOwnTraces(await readCaptures(others, scratch, skipped, settings), ownTraces);
  const runs = findRuns(alone, pattern, skipped);
  for (const { captures, size } of runs) {
    numberCollectives(captures, size);
    joinHosts(captures, size);
    markUnseenWaits(captures);
  }
  for (const captures of [joined, ...runs.map((run) => run.captures)]) tellDropped(captures);
  return { traces: [...joined, ...runs.flatMap(({ captures }) => captures)].map(convert).concat(dumped), skipped };
}
