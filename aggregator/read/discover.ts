// From the paths that a user names to the files worth reading.

import { closeSync, existsSync, fstatSync, openSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.ts';
import { isDump } from '../import/flight-recorder/index.ts';
import { isImportable } from '../import/index.ts';
import { otherEnding } from '../import/other-formats.ts';
import { attachmentSuffix, bundleSuffix, plainStepsSuffix, reportMarker, traceSuffix } from '../model/file-names.ts';
import type { FilePart, Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';
import { headOf } from '../store/head.ts';
import { listBundle } from './bundle.ts';

export interface Discovery {
  traces: FilePart[];
  importable: FilePart[];
  attachments: FilePart[];
  plainSteps: FilePart[];
  skipped: Job['skipped'];
}

export async function discover(paths: readonly string[]): Promise<Discovery> {
  const found: Discovery = { traces: [], importable: [], attachments: [], plainSteps: [], skipped: [] };
  const seen = new Set<string>();

  const sort = (part: FilePart, named: boolean): void => {
    const other = otherEnding(part.label);
    if (part.label.endsWith(attachmentSuffix)) found.attachments.push(part);
    else if (part.label.endsWith(plainStepsSuffix)) found.plainSteps.push(part);
    else if (part.label.endsWith(traceSuffix)) found.traces.push(part);
    else if (isImportable(part.label) || isDump(part)) found.importable.push(part);
    else if (opensAsTrace(part)) found.traces.push(part);
    else if (other) found.skipped.push(skip(part.label, 'otherFormat', other.message));
    else if (named) found.traces.push(part);
    else found.skipped.push(skip(part.label, 'unrelated'));
  };

  const passOver = (path: string, named: boolean, error: unknown): void => {
    const { code } = error as NodeJS.ErrnoException;
    if (!code) throw error;
    const skipped = code === 'ENOENT' ? skip(path, 'missing') : skip(path, 'unreadable', code);
    if (named) throw new InputError(`${path} ${skipped.reason}; name the folder that holds the traces`);
    found.skipped.push(skipped);
  };

  // Of a plain file in a folder. Following links costs a look-up for each part of a path, and a job has many traces.
  const addTrace = (path: string, real: string): void => {
    if (seen.has(real)) return;
    seen.add(real);
    try {
      sort({ label: path, path: real, offset: 0, bytes: currentSize(real) }, false);
    } catch (error) {
      passOver(path, false, error);
    }
  };

  const visit = async (path: string, named: boolean): Promise<void> => {
    try {
      const real = realpathSync.native(path);
      if (seen.has(real)) return;
      seen.add(real);
      const stats = statSync(real);
      if (stats.isDirectory()) {
        if (!named && existsSync(join(path, reportMarker))) return;
        // Hidden names are deliveries and reports that are still being written.
        const entries = readdirSync(path, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
        const [folder, realFolder] = [path, real].map((one) => join(one, '_').slice(0, -1));
        for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
          const { name } = entry;
          if (entry.isFile() && name.endsWith(traceSuffix)) addTrace(folder + name, realFolder + name);
          else await visit(folder + name, false);
        }
      } else if (!stats.isFile()) {
        found.skipped.push(skip(path, 'irregular'));
      } else if (path.toLowerCase().endsWith(bundleSuffix)) {
        const { entries, refused } = await listBundle({ label: path, path: real, offset: 0, bytes: currentSize(real) });
        for (const entry of entries) sort(entry, false);
        found.skipped.push(...refused);
      } else {
        const mayBeRead = named || path.endsWith(traceSuffix) || isImportable(path);
        sort({ label: path, path: real, offset: 0, bytes: mayBeRead ? currentSize(real) : stats.size }, named);
      }
    } catch (error) {
      passOver(path, named, error);
    }
  };

  for (const path of paths) await visit(path, true);
  return found;
}

/** By the signature in its first frame's envelope. */
function opensAsTrace({ path, offset, bytes }: FilePart): boolean {
  const head = Buffer.alloc(12);
  if (bytes < head.length) return false;
  try {
    headOf(path, head.length, offset).copy(head);
  } catch {
    // The user may well have files here that are nobody else's to read.
    return false;
  }
  return head.toString('latin1', 8) === 'RHPC';
}

/** NFS answers `stat` from a cache that may be a minute old, and asks the server only when a file is opened. */
function currentSize(path: string): number {
  const descriptor = openSync(path, 'r');
  try {
    return fstatSync(descriptor).size;
  } finally {
    closeSync(descriptor);
  }
}
