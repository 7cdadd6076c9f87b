// One tar file that reports the same anywhere. It holds only what `report` reads: the traces, with secrets masked and
// their symbols. Other tools' files go in as traces of ours, since they can hold a whole environment.
import { createReadStream, createWriteStream, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pack as tar } from 'tar-stream';
import { InputError, UsageError } from '../base/errors.ts';
import { importTraces } from '../import/index.ts';
import { attachmentSuffix, bundleSuffix, traceSuffix } from '../model/file-names.ts';
import type { FilePart, Job } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { attachmentsOf, readAttachments } from '../read/attachments.ts';
import { discover } from '../read/discover.ts';
import { findFamilies } from '../read/families.ts';
import { nothingToRead } from '../read/job.ts';
import { findRuns } from '../read/runs.ts';
import { instructionsIn } from '../read/sites/addresses.ts';
import { numberSpawnedWorkers } from '../read/spawned.ts';
import { type Surveyed, survey } from '../read/survey.ts';
import { JobSymbols } from '../read/symbols/job-symbols.ts';
import { maskedCopy, type Piece } from '../store/masked-copy.ts';
import { makeScratch } from '../store/scratch.ts';

interface Entry {
  name: string;
  pieces: Piece[];
}

export async function pack(
  path: string,
  bundle: string,
  settings: Settings = {},
): Promise<{ traces: number; skipped: Job['skipped'] }> {
  if (!bundle.toLowerCase().endsWith(bundleSuffix))
    throw new UsageError(`name the bundle ${bundle}${bundleSuffix}, so that it is read as one`);
  const { traces, importable, attachments, plainSteps, skipped } = await discover([path]);
  const scratch = importable.length > 0 ? makeScratch(resolve(tmpdir())) : undefined;
  try {
    const imported = scratch && (await importTraces(importable, scratch.path, settings, traces));
    skipped.push(...(imported?.skipped ?? []));
    const surveyed = survey([...traces, ...(imported?.traces ?? [])], skipped, () => {});
    if (surveyed.length === 0) throw nothingToRead([path], skipped);
    const attachment = await readAttachments(attachments, skipped);
    numberSpawnedWorkers(surveyed);
    for (const { families } of findRuns(findFamilies(surveyed))) {
      const processes = families.flatMap(({ main, others }) => [main, ...others]);
      const symbols = new JobSymbols(processes, attachment.symbols, settings);
      await symbols.resolve(instructionsIn(processes.map(({ trace }) => trace)));
    }

    const threadTraces = new Set(surveyed.flatMap(({ info }) => info.att_files ?? []).map((file) => basename(file)));
    const isThreadTrace = ({ label }: FilePart): boolean => label.endsWith('.att') && threadTraces.has(basename(label));
    await writeBundle(bundle, [
      ...attachmentsOf(attachment).map((one, index) => ({
        name: `job${index ? `-${index + 1}` : ''}${attachmentSuffix}`,
        pieces: [Buffer.from(JSON.stringify(one))],
      })),
      ...surveyed.map((one) => entryOf(one, path)),
      ...[...plainSteps, ...importable.filter(isThreadTrace)].map((part) => ({
        name: nameOf(part, path),
        pieces: [part],
      })),
    ]);
    return { traces: surveyed.length, skipped };
  } finally {
    await scratch?.remove();
  }
}

/** Where a single file was named, a label need not lie under it. */
function nameOf({ label }: FilePart, root: string): string {
  const name = relative(root, label);
  return name === '' || name.split('/')[0] === '..' ? basename(label) : name;
}

function entryOf({ trace, info, bootNs }: Surveyed, root: string): Entry {
  const pieces = maskedCopy(trace);
  const { ROCPROF_OUTPUT_PATH: folder, ROCPROF_OUTPUT_FILE_NAME: file } = info.configuration ?? {};
  // Path keys such as %argv% have put in its name what is now masked in its info.
  if (pieces[0] !== trace && /[%{]arg/.test(`${folder}/${file}`)) {
    return { name: `rank-${info.rank}.${bootNs}${traceSuffix}`, pieces };
  }
  const name = nameOf(trace, root);
  return { name: name.endsWith(traceSuffix) ? name : `${name}.rank-${info.rank}${traceSuffix}`, pieces };
}

async function writeBundle(bundle: string, entries: Entry[]): Promise<void> {
  const refusal = (why: string) => new InputError(`cannot write ${bundle} (${why}); name another place with -o`);
  const archive = tar();
  const fill = async (): Promise<void> => {
    for (const { name, pieces } of entries) {
      const size = pieces.reduce((sum, piece) => sum + ('path' in piece ? piece.bytes : piece.length), 0);
      await pipeline(bytesOf(pieces), archive.entry({ name, size }) as unknown as NodeJS.WritableStream);
    }
    archive.finalize();
  };
  // In a folder of its own, nobody else can have put a link in the unfinished file's place.
  const scratch = makeScratch(resolve(dirname(bundle)), (_, { code }) => refusal(`${code}`));
  try {
    const partial = join(scratch.path, basename(bundle));
    await Promise.all([pipeline(archive, createWriteStream(partial, { flush: true })), fill()]);
    renameSync(partial, bundle);
  } catch (error) {
    archive.destroy();
    throw refusal((error as NodeJS.ErrnoException).code ?? (error as Error).message);
  } finally {
    await scratch.remove();
  }
}

async function* bytesOf(pieces: Piece[]): AsyncGenerator<Buffer> {
  for (const piece of pieces) {
    if (!('path' in piece)) yield piece;
    else if (piece.bytes > 0) {
      yield* createReadStream(piece.path, { start: piece.offset, end: piece.offset + piece.bytes - 1 });
    }
  }
}
