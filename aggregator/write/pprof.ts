// A profile in pprof's format. Field numbers are those of proto/profile.proto in github.com/google/pprof.
import { gzipSync } from 'node:zlib';
import protobuf, { type Writer } from 'protobufjs/minimal.js';
import { entry } from '../base/numbers.ts';
import type { Frame } from '../model/frames.ts';

export interface ProfileSample {
  /** Innermost first: for each instruction, its function and those that it was inlined into. */
  locations: (readonly Pick<Frame, 'id' | 'name' | 'file' | 'line'>[])[];
  thread: string;
  runningNs: number;
  blockedNs: number;
}

const varint = (field: number): number => field << 3;
const nested = (field: number): number => (field << 3) | 2;

export function pprofOf(samples: Iterable<ProfileSample>, periodNs: number, durationNs: number): Buffer {
  const profile = protobuf.Writer.create();
  const texts = new Map([['', 0]]);
  const text = (value: string): number => entry(texts, value, () => texts.size);
  const functions = new Map<string, number>();
  const locations = new Map<ProfileSample['locations'][number], number>();
  const functionId = ({ id, name, file }: ProfileSample['locations'][number][number]): number =>
    entry(functions, id, () => {
      message(profile, 5, { 1: functions.size + 1, 2: text(name), 4: text(file ?? '') }).ldelim();
      return functions.size + 1;
    });
  const locationId = (frames: ProfileSample['locations'][number]): number =>
    entry(locations, frames, () => {
      const lines = frames.map((frame) => ({ 1: functionId(frame), 2: frame.line ?? 0 }));
      message(profile, 4, { 1: locations.size + 1, 2: 1 });
      for (const line of lines) message(profile, 4, line).ldelim();
      profile.ldelim();
      return locations.size + 1;
    });

  // Viewers show the last at first.
  for (const type of ['running', 'blocked', 'wall'])
    message(profile, 1, { 1: text(type), 2: text('nanoseconds') }).ldelim();
  // One mapping that has its functions, files, lines and inlined frames, so that pprof looks for no binary.
  message(profile, 3, { 1: 1, 7: 1, 8: 1, 9: 1, 10: 1 }).ldelim();
  for (const { locations: stack, thread, runningNs, blockedNs } of samples) {
    const ids = stack.map(locationId);
    message(profile, 2, {});
    for (const [field, values] of [ids, [runningNs, blockedNs, runningNs + blockedNs]].entries()) {
      profile.uint32(nested(field + 1)).fork();
      for (const value of values) profile.uint64(value);
      profile.ldelim();
    }
    message(profile, 3, { 1: text('thread'), 2: text(thread) }).ldelim();
    profile.ldelim();
  }
  message(profile, 11, { 1: text('wall'), 2: text('nanoseconds') }).ldelim();
  profile.uint32(varint(10)).uint64(Math.round(durationNs)).uint32(varint(12)).uint64(periodNs);
  profile.uint32(varint(14)).uint64(text('wall'));
  for (const value of texts.keys()) profile.uint32(nested(6)).string(value);
  return gzipSync(profile.finish());
}

/** Begins a nested message with these numbers in its fields. `ldelim` ends it. */
function message(writer: Writer, field: number, numbers: Record<number, number>): Writer {
  writer.uint32(nested(field)).fork();
  for (const [inner, value] of Object.entries(numbers)) writer.uint32(varint(Number(inner))).uint64(value);
  return writer;
}
