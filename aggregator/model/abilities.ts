// What a trace can tell. The analysis goes by this, and never by which tool wrote it.
import type { Abilities, ProcessInfo } from './process-info.ts';

/** Those that the info states. For the others, those that traces from its source have always had. */
export function abilitiesOf(info: Partial<ProcessInfo>): Abilities {
  const isOurs = info.source === 'rocprof-hpc';
  const {
    recordsEnding = isOurs,
    coversWholeRun = isOurs,
    describesNode = isOurs,
    recordsKernels = !isOurs || info.gpu_runtime !== undefined,
    recordsDurations = true,
    mayBeTwin = info.source === 'rocprofv3',
  } = info;
  return { recordsEnding, coversWholeRun, describesNode, recordsKernels, recordsDurations, mayBeTwin };
}
