// The formats of other tools that can be read. Where a process was written in several, the first whole one counts.
import type { FilePart, Job } from '../model/job.ts';
import type { NewCapture } from './capture.ts';
import { readJson } from './json.ts';
import { readCsvFiles } from './rocprofv3/csv.ts';
import { readRocpd } from './rocprofv3/rocpd.ts';

export interface Importer {
  /** By the file's name. */
  recognises(name: string): boolean;
  /**
   * Fills a capture for each process. What it has added stays if it then throws an `InputError`; a `ForeignFile` says
   * that the contents are not its format after all.
   */
  read(files: FilePart[], context: ImportContext): Promise<unknown>;
  /** A process is spread over several files, which `read` gets together. Otherwise it gets one at a time. */
  readsSets?: true;
}

export interface ImportContext {
  newCapture: NewCapture;
  /** A free path in scratch. */
  newPath(): string;
  skipped: Job['skipped'];
}

const endsIn = (extension: string): Importer['recognises'] => {
  const pattern = new RegExp(`\\.${extension}(\\.gz)?$`, 'i');
  return (name) => pattern.test(name);
};

/** rocprofv3's and PyTorch's, which only their contents tell apart. */
const json: Importer = { recognises: endsIn('json'), read: ([file], { newCapture }) => readJson(file, newCapture) };

export const rocpd: Importer = {
  recognises: endsIn('db'),
  read: ([file], { newCapture, newPath }) => readRocpd(file, newCapture, newPath()),
};

export const csv: Importer = {
  recognises: endsIn('csv'),
  read: async (files, { newCapture, skipped }) => skipped.push(...(await readCsvFiles(files, newCapture))),
  readsSets: true,
};

export const importers: readonly Importer[] = [json, rocpd, csv];

/** rocprofv3's thread traces are not read, only listed beside their process. */
export const isThreadTrace = endsIn('att');
