// From files to captures. rocprofv3 writes one process to several files, perhaps in several formats, all with one
// prefix: each such set is read once, in the format that tells most.

import { basename, dirname, join, resolve } from 'node:path';
import { groupBy } from '../base/lists.ts';
import { entry } from '../base/numbers.ts';
import type { FilePart, Job } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import type { Agent } from '../model/process-info.ts';
import { type Skipped, skip } from '../model/skipped.ts';
import { Capture, ForeignFile, type NewCapture, reasonOf, skipFor } from './capture.ts';
import { csv, type Importer, importers, isThreadTrace, rocpd } from './importers.ts';
import { readCsvFiles } from './rocprofv3/csv.ts';
import { describeKernels } from './rocprofv3/rccl.ts';
import { readRocpd } from './rocprofv3/rocpd.ts';
import { screen } from './screening.ts';

const extension = /\.\w+(\.gz)?$/i;
const contents =
  /(^|[-_. ])(results|agent_info|counter_collection|pc_sampling_(host_trap|stochastic)|\d+_shader_engine_\d+_\d+|(kernel|domain|memory_copy|memory_allocation|scratch_memory|[a-z]+_api)_(trace|stats))(?=$|[-_. ])/i;
/** rocprofv3's settings, and what its thread trace makes for a viewer. */
const byProduct = /(^|\/)(stats_)?ui_output_agent_|_config\.json$/;

export async function readCaptures(
  files: FilePart[],
  scratch: string,
  skipped: Job['skipped'],
  settings: Settings,
): Promise<Capture[]> {
  const captures: Capture[] = [];
  const agentLists = new Map<string, Agent[] | undefined>();
  let serial = 0;
  // Our export has each table by rank, and once more for the whole job.
  const exports = new Set(files.flatMap(({ label }) => (/^rank-\d+_/.test(basename(label)) ? dirname(label) : [])));
  const wanted = files.filter(({ label }) => {
    const isRepeat = basename(label).startsWith('job_') && exports.has(dirname(label));
    if (isRepeat)
      skipped.push(skip(label, 'notImported', 'it is a table of a whole job; the files of its ranks are read'));
    return !isRepeat && !byProduct.test(label);
  });
  for (const [prefix, set] of groupBy(wanted, ({ label }) => prefixOf(label))) {
    const found = await readSet(set, prefix, () => join(scratch, String(serial++)), skipped, settings);
    for (const capture of found.filter(({ source }) => source === 'rocprofv3')) {
      describeKernels(capture);
      if (found.length === 1) identifyByDefaultName(capture, prefix);
    }
    for (const capture of found) {
      // A node's agents, with their caches, can take a megabyte, and its ranks repeat them.
      const { info } = capture;
      for (const agent of info.agents ?? []) if (!agent.name.trim()) agent.name = `unnamed ${agent.type}`;
      if (info.agents) info.agents = entry(agentLists, JSON.stringify(info.agents), () => info.agents);
      captures.push(capture);
    }
  }
  return captures;
}

function prefixOf(label: string): string {
  return `${dirname(label)}/${basename(label).replace(extension, '').replace(contents, '')}`;
}

/** rocprofv3's default prefix is HOST/PID. A low number is more likely a rank. */
function identifyByDefaultName({ info }: Capture, prefix: string): void {
  if (!/^[1-9]\d{2,6}$/.test(basename(prefix))) return;
  info.pid ??= Number(basename(prefix));
  if (info.pid === Number(basename(prefix))) info.host ??= basename(resolve(dirname(prefix)));
}

async function readSet(
  set: FilePart[],
  prefix: string,
  newPath: () => string,
  skipped: Job['skipped'],
  settings: Settings,
): Promise<Capture[]> {
  const attempt = async (
    label: string,
    read: (newCapture: NewCapture) => Promise<unknown>,
    bases?: (number | undefined)[],
  ): Promise<Capture[]> => {
    const made: Capture[] = [];
    const skippedBefore = skipped.length;
    let failure: Skipped | undefined;
    try {
      await read(
        (source) => made[made.push(new Capture(source, label, newPath(), settings, bases?.[made.length])) - 1],
      );
    } catch (error) {
      failure = skipFor(label, error);
      if (!(error instanceof ForeignFile)) made.at(-1)?.markDamaged(label, failure.reason);
    }
    const better = made.map((capture) => (capture.isDiscarded ? undefined : capture.betterBaseSeconds));
    if (!bases && better.some((seconds) => seconds !== undefined)) {
      for (const capture of made) capture.rows.remove();
      skipped.length = skippedBefore;
      return attempt(label, read, better);
    }
    const kept = made.filter((capture) => !capture.isEmpty);
    for (const capture of kept) screen(capture);
    if (kept.length === 0) {
      const example = made.find(({ droppedExample }) => droppedExample)?.droppedExample;
      const reason = example ? `none of its events can be used: ${example}` : 'it holds no events';
      if (label !== prefix || example) skipped.push(failure ?? skip(label, 'notImported', reason));
    }
    return kept;
  };

  const readings = importers.flatMap((importer) => {
    const files = filesOf(importer, set);
    if (!importer.readsSets) return files.map((file) => ({ importer, label: file.label, files: [file] }));
    return files.length > 0 ? [{ importer, label: prefix, files }] : [];
  });
  let best: Capture[] = [];
  for (const { importer, label, files } of readings) {
    const found = await attempt(label, (newCapture) => importer.read(files, { newCapture, newPath, skipped }));
    const isWhole = found.length > 0 && found.every(({ whole }) => whole);
    if (isWhole || best.length === 0) {
      for (const { label: file } of best) skipped.push(skip(file, 'replaced', label));
      best = found;
    }
    if (isWhole) break;
  }
  if (best.length !== 1) return best;

  const [capture] = best;
  const [database] = filesOf(rocpd, set);
  const csvFiles = filesOf(csv, set);
  if (database && database.label !== capture.label) {
    // Only rocpd keeps the environment, and with it the rank.
    const { info, sampling } = capture;
    const lend: NewCapture = (source) =>
      Object.assign(new Capture(source, database.label, newPath()), { info, sampling });
    await readRocpd(database, lend, newPath(), false).catch(reasonOf);
  }
  const samples = csvFiles.filter(({ label }) => /pc_sampling/i.test(basename(label)));
  if (capture.instructions.size === 0 && samples.length > 0 && capture.label !== prefix) {
    // rocpd holds no samples.
    const kernels = csvFiles.filter(({ label }) => /kernel_trace/i.test(basename(label)));
    const [sampled] = await attempt(prefix, (make) => readCsvFiles([...kernels, ...samples], make));
    for (const [key, row] of sampled?.instructions ?? []) capture.instructions.set(key, row);
    Object.assign(capture.sampling, sampled?.sampling);
  }
  const beside = capture.attFiles.map((name) => join(dirname(prefix), basename(name)));
  const attFiles = new Set([...beside, ...set.flatMap(({ label }) => (isThreadTrace(label) ? join(label) : []))]);
  if (attFiles.size > 0) capture.info.att_files = [...attFiles].sort();
  return best;
}

/** A set may hold the same table both packed and unpacked. */
function filesOf({ recognises, readsSets }: Importer, set: FilePart[]): FilePart[] {
  const files = set.filter(({ label }) => recognises(label));
  return readsSets ? [...new Map(files.map((file) => [file.label.replace(/\.gz$/i, ''), file])).values()] : files;
}
