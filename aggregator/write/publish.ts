// Results replace those in a folder only once all of them are whole.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { removeAfterUs } from '../base/cleaner.ts';
import { InputError } from '../base/errors.ts';
import { reportMarker } from '../model/file-names.ts';

const partialPrefix = `.partial-${hostname()}-`;
const mostPageBytes = 100e6;

/** Hands `write` an empty folder. If it succeeds, each entry there takes the place of its namesake in `folder`. */
export async function publish(folder: string, write: (partial: string) => Promise<void>): Promise<void> {
  const partial = join(folder, partialPrefix + process.pid);
  const callOff = removeAfterUs(partial);
  try {
    mkdirSync(folder, { recursive: true });
    removeAbandoned(folder);
    // A folder that holds other things, such as traces, must stay readable as input.
    if (readdirSync(folder).length === 0) mark(folder);
    mkdirSync(join(partial, 'new'), { recursive: true });
    mark(partial);
    await write(join(partial, 'new'));
    moveIntoPlace(partial, folder);
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    throw new InputError(`cannot write to ${folder} (${message.split(',')[0]}): name another folder with -d`);
  } finally {
    if (existsSync(partial)) await rm(partial, { recursive: true }).finally(callOff);
    else callOff();
  }
}

function moveIntoPlace(partial: string, folder: string): void {
  const entries = readdirSync(join(partial, 'new'), { withFileTypes: true });
  const hasOurFiles =
    existsSync(join(folder, reportMarker)) || entries.some(({ name }) => isOurPage(join(folder, name)));
  for (const entry of entries) {
    const target = join(folder, entry.name);
    const existing = lstatSync(target, { throwIfNoEntry: false });
    const isOurs = entry.isDirectory()
      ? existsSync(join(target, reportMarker))
      : hasOurFiles && !existing?.isDirectory();
    if (existing && !isOurs) {
      throw new InputError(`${target} is in the way and was not written by a report: move it, or use -d`);
    }
  }
  for (const entry of entries) {
    const [source, target] = [join(partial, 'new', entry.name), join(folder, entry.name)];
    if (entry.isDirectory()) {
      mark(source);
      if (existsSync(target)) renameSync(target, join(partial, `old-${entry.name}`));
    }
    renameSync(source, target);
  }
}

/** In a folder that holds other things too, a page of ours shows that the files of its set are ours. */
function isOurPage(path: string): boolean {
  const stats = path.endsWith('.html') ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  return !!stats?.isFile() && stats.size < mostPageBytes && readFileSync(path).includes('– rocprof-hpc</title>');
}

function mark(folder: string): void {
  writeFileSync(join(folder, reportMarker), '');
}

/** What a merge on this machine left when it was killed along with its cleaner. */
function removeAbandoned(folder: string): void {
  for (const name of readdirSync(folder).filter((each) => each.startsWith(partialPrefix))) {
    const pid = name.slice(partialPrefix.length);
    if (/^\d+$/.test(pid) && (Number(pid) === process.pid || !existsSync(`/proc/${pid}`))) {
      rmSync(join(folder, name), { recursive: true, force: true });
    }
  }
}
