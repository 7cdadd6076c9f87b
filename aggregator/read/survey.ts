// What each trace says of itself, learnt without decoding its events.

import { createHash } from 'node:crypto';
import { FrameKind, formatLimits, formatVersion } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import { abilitiesOf } from '../model/abilities.ts';
import type { Damage } from '../model/damage.ts';
import type { FilePart, Job } from '../model/job.ts';
import { keysWithSecrets, maskPart } from '../model/masked-info.ts';
import { type ProcessInfo, repeatedKeys } from '../model/process-info.ts';
import { type Skipped, skip } from '../model/skipped.ts';
import { type TraceFile, withTrace } from '../store/trace-file.ts';

export interface Surveyed {
  trace: FilePart;
  info: ProcessInfo;
  bootNs: bigint;
  /** From the process's origin. */
  firstNs: number;
  lastNs: number;
  rows: number;
  /** Stretches of time and the rows in each: first, last, rows, first … */
  density: number[];
  damage: Damage[];
  callPathsDigest: string;
}

const mostStretches = 64;

/** By trace. */
export type Survey = (Surveyed | Skipped)[];

export const survey = (traces: FilePart[], skipped: Job['skipped'], onEach: (done: number) => void): Surveyed[] =>
  joinSurveys([surveyEach(traces, onEach)], skipped);

export function surveyEach(traces: FilePart[], onEach?: (done: number) => void): Survey {
  const shared = new Map<unknown, unknown>();
  return traces.map((trace, index) => {
    const result = surveyOrSkip(trace);
    if (!('code' in result)) share(result.info, shared, maskPart);
    onEach?.(index + 1);
    return result;
  });
}

/** Of several copies of one trace, the fullest is kept. */
export function joinSurveys(surveys: Survey[], skipped: Job['skipped']): Surveyed[] {
  const surveyed = new Map<string, Surveyed>();
  const shared = new Map<unknown, unknown>();
  for (const result of surveys.flat()) {
    if ('code' in result) {
      skipped.push(result);
      continue;
    }
    if (surveys.length > 1) share(result.info, shared);
    const { source, host, pid, rank } = result.info;
    const identity = [source, host, pid, rank, result.bootNs].join('\0');
    const earlier = surveyed.get(identity);
    const [kept, dropped] = earlier && !isFuller(result, earlier) ? [earlier, result] : [result, earlier];
    surveyed.set(identity, kept);
    if (dropped && !isSnapshot(dropped)) {
      skipped.push(skip(dropped.trace.label, 'copy', kept.trace.label));
    }
  }
  return [...surveyed.values()];
}

const isSnapshot = ({ info }: Surveyed): boolean => info.summed?.reason === 'snapshot';

function isFuller(one: Surveyed, other: Surveyed): boolean {
  if (one.lastNs !== other.lastNs) return one.lastNs > other.lastNs;
  return isSnapshot(one) === isSnapshot(other) ? one.rows > other.rows : isSnapshot(other);
}

function surveyOrSkip(part: FilePart): Surveyed | Skipped {
  if (part.bytes === 0) return skip(part.label, 'empty');
  try {
    return withTrace(part, (trace) => surveyOne(part, trace));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (!code?.startsWith('E')) throw error;
    return skip(part.label, 'unreadable', code);
  }
}

function surveyOne(part: FilePart, trace: TraceFile): Surveyed | Skipped {
  if (trace.frames.length === 0) return skip(part.label, 'noFrames');
  const info = trace.info();
  const version = Math.max(trace.frames[0].version, info.format ?? 0);
  if (version > formatVersion) return skip(part.label, 'newerFormat', version, info.release);
  if (!namesProcess(info)) return skip(part.label, 'nameless');
  if (Math.max(info.rank + 1, info.size ?? 0) > formatLimits.ranks) return skip(part.label, 'tooManyRanks');
  Object.assign(info, abilitiesOf(info));

  const eventFrames = trace.frames.filter(({ kind }) => kind === FrameKind.events);
  const written = info.ending?.event_frames ?? (eventFrames.at(-1)?.index ?? -1) + 1;
  const sites = trace.sitesWithPaths().sort().join('\0');
  const callPathsDigest = sites && createHash('sha256').update(sites).digest('base64');
  const damage = [...trace.damage];
  if (eventFrames.length < written && !part.excerpt)
    damage.push({ code: 'lostFrames', lost: written - eventFrames.length, written });

  let [firstNs, lastNs, rows] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0];
  for (const frame of trace.frames) {
    if (frame.kind === FrameKind.info && !info.coversWholeRun && eventFrames.length > 0) continue;
    firstNs = Math.min(firstNs, frame.firstNs);
    lastNs = Math.max(lastNs, frame.lastNs);
    if (frame.kind === FrameKind.events) rows += frame.rows;
  }
  const density: number[] = [];
  const step = Math.ceil(eventFrames.length / mostStretches);
  for (let from = 0; from < eventFrames.length; from += step) {
    const frames = eventFrames.slice(from, from + step);
    // A long range reaches far back, but most rows are newer than the frame before.
    const first = Math.max(frames[0].firstNs, Math.min(eventFrames[from - 1]?.lastNs ?? firstNs, frames[0].lastNs));
    const rowsHere = frames.reduce((sum, frame) => sum + frame.rows, 0);
    density.push(first, Math.max(first, frames[frames.length - 1].lastNs), rowsHere);
  }
  return {
    trace: part,
    info,
    bootNs: BigInt(info.origin.boot_ns),
    damage,
    firstNs,
    lastNs,
    rows,
    density,
    callPathsDigest,
  };
}

function namesProcess(info: Partial<ProcessInfo>): info is ProcessInfo {
  const isNanoseconds = (text: unknown): boolean => typeof text === 'string' && /^-?\d{1,20}$/.test(text);
  return (
    typeof info.host === 'string' &&
    Number.isInteger(info.rank) &&
    (info.rank as number) >= 0 &&
    isNanoseconds(info.origin?.boot_ns) &&
    (info.origin?.real_ns == null || isNanoseconds(info.origin.real_ns))
  );
}

const sharedKeys = [...new Set([...repeatedKeys, ...keysWithSecrets])];

/** Ranks repeat their libraries, agents and variables: each is kept once, and with `mask` masked once. */
function share(info: ProcessInfo, shared: Map<unknown, unknown>, mask?: typeof maskPart): void {
  const fields = info as unknown as Record<string, unknown>;
  for (const key of sharedKeys) {
    const value = fields[key];
    if (value === undefined) continue;
    const kept = (): unknown => entry(shared, key + JSON.stringify(value), () => (mask ? mask(key, value) : value));
    // What one survey has shared is one object already.
    fields[key] = mask || typeof value !== 'object' ? kept() : entry(shared, value, kept);
  }
}
