// A trace as it may leave the site: its events byte for byte, and its info with the secrets masked.
import { closeSync, openSync, readSync } from 'node:fs';
import { FrameKind } from '../../tables/records.ts';
import type { FilePart } from '../model/job.ts';
import { maskInfo } from '../model/masked-info.ts';
import { addon, type Decoder, type Encoder, envelopeBytes, type FrameEntry, isDamage } from './addon.ts';
import { withTrace } from './trace-file.ts';

/** New bytes, or a stretch of the original. */
export type Piece = Buffer | Omit<FilePart, 'label'>;

const mostZeros = 64 << 20;
let codec: { decoder: Decoder; encoder: Encoder } | undefined;

/**
 * Gives `[trace]` itself if it has nothing to hide. Damaged bytes may still spell a secret, so zeros take their place,
 * which read as the same damage.
 */
export function maskedCopy(trace: FilePart): Piece[] {
  const frames = withTrace(trace, (file) => file.frames);
  const descriptor = openSync(trace.path, 'r');
  try {
    const { damagedBytes } = addon().index(descriptor, trace.offset, trace.bytes);
    const rewritten = frames.map((frame) => frame.kind === FrameKind.info && maskedFrame(descriptor, frame));
    if (damagedBytes === 0 && !rewritten.some(Boolean)) return [trace];
    const pieces: Piece[] = [];
    for (const [index, frame] of frames.entries()) {
      const stored = { path: trace.path, offset: frame.offset - envelopeBytes, bytes: envelopeBytes + frame.bytes };
      const [last, piece] = [pieces.at(-1), rewritten[index] || stored];
      const follows = piece === stored && last && 'path' in last && last.offset + last.bytes === stored.offset;
      if (follows) last.bytes += stored.bytes;
      else pieces.push(piece);
    }
    return [...pieces, Buffer.alloc(Math.min(damagedBytes, mostZeros))];
  } finally {
    closeSync(descriptor);
  }
}

/** With its envelope. Undefined if the frame can stay as it is. */
function maskedFrame(descriptor: number, frame: FrameEntry): Buffer | undefined {
  codec ??= { decoder: new (addon().Decoder)(), encoder: new (addon().Encoder)() };
  const stored = Buffer.alloc(envelopeBytes + frame.bytes);
  readSync(descriptor, stored, 0, stored.length, frame.offset - envelopeBytes);
  try {
    const info = Object(JSON.parse(codec.decoder.info(stored.subarray(envelopeBytes))));
    const masked = JSON.stringify(maskInfo(info));
    return masked === JSON.stringify(info) ? undefined : codec.encoder.info(masked, frame.index, frame.lastNs);
  } catch (error) {
    if (!isDamage(error) && !(error instanceof SyntaxError)) throw error;
    return stored.fill(0, envelopeBytes);
  }
}
