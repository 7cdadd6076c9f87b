// The scratch folder, and the values that tasks pass to each other through it.
import {
  closeSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';

import { removeAfterUs } from '../base/cleaner.ts';
import { InputError } from '../base/errors.ts';

/** It can hold gigabytes, so it is removed however this process ends. */
export function makeScratch(
  parent: string,
  refusal: (...why: Parameters<typeof noScratch>) => Error = noScratch,
): { path: string; remove(): Promise<void> } {
  let path: string;
  try {
    path = mkdtempSync(join(parent, '.rocprof-hpc-merge-'));
  } catch (error) {
    throw refusal(parent, error as NodeJS.ErrnoException);
  }
  const callOff = removeAfterUs(path);
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 }).finally(callOff);
    },
  };
}

/** A merge's folder, which is made when it is first asked for. */
export class Scratch {
  private folder: ReturnType<typeof makeScratch> | undefined;

  constructor(readonly parent: string) {}

  path(): string {
    this.folder ??= makeScratch(this.parent, (parent, error) =>
      isOutOfRoom(error) ? error : noScratch(parent, error),
    );
    return this.folder.path;
  }

  /** Throws a full disk as the user is told of it, and any other error as it is. */
  refuse(error: unknown): never {
    throw isOutOfRoom(error) ? noScratch(this.parent, error) : error;
  }

  /** The passes' files go, and the folder of converted traces stays. */
  discardFiles(): void {
    if (!this.folder) return;
    const { path } = this.folder;
    const files = readdirSync(path, { withFileTypes: true }).filter((file) => !file.isDirectory());
    discard(files.map(({ name }) => join(path, name)));
  }

  async remove(): Promise<void> {
    await this.folder?.remove();
  }
}

export const isOutOfRoom = (error: unknown): error is NodeJS.ErrnoException =>
  ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as NodeJS.ErrnoException).code ?? '');

export function noScratch(parent: string, { code }: NodeJS.ErrnoException): InputError {
  return new InputError(
    `cannot write the merge's scratch files in ${parent} (${code}); set TMPDIR to a folder with room`,
  );
}

/** The value appears whole or not at all, so a task that was killed leaves none. */
export function store(scratch: string, name: string, value: unknown): void {
  const path = join(scratch, name);
  writeFileSync(`${path}.part`, serialize(value));
  renameSync(`${path}.part`, path);
}

export function load<Value>(scratch: string, name: string): Value {
  return deserialize(readFileSync(join(scratch, name)));
}

/** Where one of a file's several values lies. */
export interface StoredPart {
  path: string;
  offset: number;
  bytes: number;
}

/** The file is made with its first part, in place of any that a failed task left. */
export class PartWriter {
  private end = 0;

  constructor(readonly path: string) {}

  get isEmpty(): boolean {
    return this.end === 0;
  }

  add(value: unknown): StoredPart {
    const [stored, offset] = [serialize(value), this.end];
    writeFileSync(this.path, stored, { flag: this.isEmpty ? 'w' : 'a' });
    this.end += stored.length;
    return { path: this.path, offset, bytes: stored.length };
  }
}

export function loadPart<Value>({ path, offset, bytes }: StoredPart): Value {
  const stored = Buffer.alloc(bytes);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, stored, 0, bytes, offset);
  closeSync(descriptor);
  return deserialize(stored);
}

/** Gives back the room of files that no task will read again. */
export function discard(paths: string[]): void {
  for (const path of paths) unlinkSync(path);
}
