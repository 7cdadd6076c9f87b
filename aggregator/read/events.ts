// A process's events on the job's time axis.

import { alignTime, corrects } from '../model/align-time.ts';
import { type Batch, forEachTimeColumn } from '../model/batch.ts';
import type { Damage } from '../model/damage.ts';
import type { NodeClock, TracedProcess } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { addon, clockOf, type FrameEntry } from '../store/addon.ts';
import { type Need, TraceFile, withTrace } from '../store/trace-file.ts';
import { strayLinker } from './inferred-links.ts';
import { lastRowsOf } from './last-rows.ts';
import { NameFolder } from './name-folder.ts';
import { kernelNamer } from './naming.ts';
import { siteNamer } from './sites/site-namer.ts';

export interface Reading {
  settings: Settings;
  /** Without one, times are the first guess. */
  clock?: NodeClock;
  /** Asked of each frame's time range. */
  wanted?: (firstNs: number, lastNs: number) => boolean;
  /** Only the end of the trace, with about so many rows of messages and collectives. `onCut` is told when that begins. */
  last?: { rows: number; onCut(fromNs: number): void };
  need?: Need;
  /** Ranges keep their names, however many there are. The list of texts may then start afresh at any batch. */
  ownNames?: boolean;
  /** Told, at the end, of what only decoding shows. */
  onDamage?: (damage: Damage[]) => void;
}

/** Looking texts up is several times as fast among few. */
const mostTexts = 4096;

export function* readEvents(
  process: TracedProcess,
  { settings, clock, wanted, last, need, ownNames, onDamage }: Reading,
): Generator<Batch> {
  const trace = new TraceFile(process.trace);
  const knownDamage = trace.damage.length;
  const folder = ownNames ? undefined : new NameFolder();
  const [nameKernels, nameSites] = [kernelNamer(settings), siteNamer(process)];
  const linkStrays = strayLinker(process);
  const aligned = (ns: number): number => (clock ? alignTime(clock, ns + process.shiftNs) : ns + process.shiftNs);
  try {
    const start = last && trace.lastFrames(['message', 'collective'], last.rows);
    const isWanted = ({ offset, firstNs, lastNs }: FrameEntry): boolean =>
      offset >= (start?.from.offset ?? 0) && (!wanted || wanted(aligned(firstNs), aligned(lastNs)));
    let cut = start;
    for (let decoded of trace.events(process.shiftNs, isWanted, need)) {
      if (cut) {
        decoded = lastRowsOf(decoded, cut.rows);
        last?.onCut(decoded.call.end[0] ?? cut.from.lastNs + process.shiftNs);
        cut = undefined;
      }
      const batch = linkStrays(folder?.fold(decoded) ?? decoded);
      nameKernels(batch);
      nameSites(batch);
      if (clock) align(batch, clock);
      yield batch;
      if (decoded.texts.length > mostTexts) trace.forgetTexts();
    }
    onDamage?.(trace.damage.slice(knownDamage));
  } finally {
    trace.close();
  }
}

/** Unlike a batch of events, it is the caller's to keep. */
export function readState(process: TracedProcess, clock?: NodeClock): Batch | undefined {
  if (process.info.ending?.how === 'exit' && !process.info.ending.call && !process.info.ending.status) return undefined;
  return withTrace(process.trace, (trace) => {
    const state = trace.state(process.shiftNs);
    if (state) siteNamer(process)(state);
    if (state && clock) align(state, clock);
    return state;
  });
}

function align(batch: Batch, clock: NodeClock): void {
  if (!corrects(clock)) return;
  const native = clockOf(clock);
  forEachTimeColumn(batch, (times) => times.length > 0 && addon().align(native, times));
}
