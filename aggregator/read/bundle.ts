// Finds where each file lies in a tar bundle. Nothing is unpacked: readers read the stretch in place.

import { createReadStream } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { pipeline } from 'node:stream';
import type { FilePart, Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';

export async function listBundle({
  label,
  path,
  offset,
  bytes,
}: FilePart): Promise<{ entries: FilePart[]; refused: Job['skipped'] }> {
  const { extract } = await import('tar-stream');
  const entries: FilePart[] = [];
  const refused: Job['skipped'] = [];
  const reader = extract();
  pipeline(
    createReadStream(path, { start: offset, highWaterMark: 1 << 20 }),
    reader as unknown as NodeJS.WritableStream,
    () => {},
  );
  try {
    for await (const entry of reader) {
      const { name, type, size = 0, byteOffset } = entry.header as typeof entry.header & { byteOffset: number };
      const file = `${label}: ${name}`;
      const left = bytes - byteOffset;
      if (isAbsolute(name) || name.split('/').includes('..') || type === 'link' || type === 'symlink') {
        refused.push(skip(file, 'outsideBundle'));
      } else if (type === 'file') {
        entries.push({ label: join(label, name), path, offset: offset + byteOffset, bytes: Math.min(size, left) });
      }
      if (!(size <= left)) {
        refused.push(skip(file, 'pastBundleEnd', size, left));
        break;
      }
      entry.resume();
    }
  } catch (error) {
    refused.push(skip(label, 'brokenBundle', (error as Error).message));
  }
  return { entries, refused };
}
