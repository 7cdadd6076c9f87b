// The tracks that show what the merge worked out: findings, the critical path, and each rank's waiting.
import type { PathSegment } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import { Lanes } from './lanes.ts';
import { type PerfettoFile, TextKind } from './perfetto.ts';
import type { Window } from './plan.ts';
import type { RankTracks, Span } from './tracks.ts';

export function writeFindings(file: PerfettoFile, { summary }: Merge, selected: Window): void {
  const lanes = new Lanes(() => file.track('Findings', 0, -2), false);
  for (const { text, window } of summary.findings.slice(0, 8)) {
    const { start_ns, end_ns } = window ?? { start_ns: 0, end_ns: summary.job.wall_ns };
    writeRemark(file, lanes, text, selected, Math.max(0, start_ns), Math.min(end_ns, summary.job.wall_ns));
  }
}

export function writeLeftOut(file: PerfettoFile, { summary }: Merge, selected: Window, note: string): void {
  writeRemark(file, new Lanes(() => file.track('Left out', 0, -3), false), note, selected, 0, summary.job.wall_ns);
}

function writeRemark(
  file: PerfettoFile,
  lanes: Lanes,
  text: string,
  selected: Window,
  startNs: number,
  endNs: number,
): void {
  const [from, to] = [Math.round(Math.max(startNs, selected.startNs)), Math.round(Math.min(endNs, selected.endNs))];
  if (from >= to) return;
  const [name, category] = [file.intern(TextKind.name, text), file.intern(TextKind.category, 'remark')];
  file.slice(lanes.trackFor(from, to), name, category, from, to);
}

/** Returns false if more than `mostSegments` lie in the spans, in which case only the last are written. */
export function writeCriticalPath(file: PerfettoFile, merge: Merge, spans: Span[], mostSegments: number): boolean {
  let segments: PathSegment[] = [];
  let fromNs = Number.NEGATIVE_INFINITY;
  const keepLast = (): void => {
    segments.sort((a, b) => a.startNs - b.startNs);
    if (segments.length <= mostSegments) return;
    segments = segments.slice(-mostSegments);
    fromNs = segments[0].startNs;
  };
  for (const { rank, startNs, endNs } of merge.criticalPath()) {
    if (startNs < fromNs || Math.round(endNs) <= Math.round(startNs) || !inAny(spans, startNs, endNs)) continue;
    if (segments.push({ rank, startNs, endNs }) >= 2 * mostSegments) keepLast();
  }
  keepLast();
  const category = file.intern(TextKind.category, 'critical_path');
  const lanes = new Lanes(() => file.track('Critical path', 0, -1), false);
  const names = new Uint32Array(merge.job.size);
  for (const { rank, startNs, endNs } of segments) {
    names[rank] ||= file.intern(TextKind.name, `on rank ${rank}`);
    file.slice(lanes.trackFor(Math.round(startNs), Math.round(endNs)), names[rank], category, startNs, endNs);
  }
  return fromNs === Number.NEGATIVE_INFINITY;
}

/** Returns, by rank, the starts and ends of the waits on a GPU. */
export function writeWaits(file: PerfettoFile, merge: Merge, ranks: (RankTracks | undefined)[]): Map<number, number[]> {
  const category = file.intern(TextKind.category, 'waiting');
  const tracks = new Uint32Array(ranks.length);
  const names = new Uint32Array(ranks.length + 1);
  const onGpus = new Map<number, number[]>();
  for (const { rank, cause, startNs, endNs, onGpu } of merge.waits()) {
    const shown = ranks[rank];
    if (!shown || Math.round(endNs) <= Math.round(startNs) || !inAny(shown.spans, startNs, endNs)) continue;
    tracks[rank] ||= shown.add('waiting', 'waiting');
    names[cause + 1] ||= file.intern(TextKind.name, cause < 0 ? 'waiting, cause unknown' : `waiting for rank ${cause}`);
    file.slice(tracks[rank], names[cause + 1], category, startNs, endNs);
    if (onGpu && !onGpus.get(rank)?.push(startNs, endNs)) onGpus.set(rank, [startNs, endNs]);
  }
  return onGpus;
}

function inAny(spans: Span[], startNs: number, endNs: number): boolean {
  for (const span of spans) if (span.holds(startNs, endNs)) return true;
  return false;
}
