// A run's summary, from a kept `summary.json` or from its traces.
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.ts';
import { type Compared, compared } from '../compare/compared.ts';
import { maskSlurmView } from '../model/attachment.ts';
import { reportMarker } from '../model/file-names.ts';
import { maskInfo } from '../model/masked-info.ts';
import { summarySchema } from '../model/summary.ts';
import { withProgress } from '../write/terminal/progress.ts';
import { tell } from '../write/terminal/text.ts';
import { withMerge } from './merge.ts';

const headBytes = 4096;
const mostBytes = 500e6;

export async function loadSummary(path: string, run: string | undefined): Promise<Compared> {
  const file = summaryFileAt(path);
  if (file !== undefined) return readSummary(file);
  const summary = await withProgress((onProgress) =>
    withMerge([path], { run, onProgress: process.stderr.isTTY ? onProgress : undefined }, (merge) => merge.summary),
  );
  const others = summary.other_runs.length;
  if (others > 0)
    tell(`took run ${summary.job.run} from ${path}; --run-a or --run-b picks another of its ${others + 1}`);
  return summary;
}

/** Whatever cannot be looked at is left to the merge, which says why. */
function summaryFileAt(path: string): string | undefined {
  try {
    if (statSync(path).isFile()) return /"(schema|verdict|att_files)"\s*:/.test(headOf(path)) ? path : undefined;
    const names = readdirSync(path);
    const isReport = names.includes(reportMarker) || names.every((name) => /^(summary|report|timeline)\./.test(name));
    return isReport && names.includes('summary.json') ? join(path, 'summary.json') : undefined;
  } catch {
    return undefined;
  }
}

function headOf(file: string): string {
  const [descriptor, head] = [openSync(file, 'r'), Buffer.alloc(headBytes)];
  try {
    return head.toString('latin1', 0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

function readSummary(file: string): Compared {
  const wayOut = 'give the traces, or the summary.json that "rocprof-hpc report" wrote';
  if (statSync(file).size > mostBytes) throw new InputError(`${file} is too large for a summary; ${wayOut}`);
  let data: { schema?: unknown };
  try {
    data = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    throw new InputError(`${file} cannot be read as JSON (${(error as Error).message.split('\n')[0]}); ${wayOut}`);
  }
  if (typeof data?.schema === 'number' && data.schema > 1) {
    throw new InputError(`${file} has schema ${data.schema}; compare it with the newer rocprof-hpc that wrote it`);
  }
  const parsed = summarySchema.pick(compared).safeParse(data);
  if (parsed.success) {
    const { slurm, ...job } = parsed.data.job;
    return { ...parsed.data, job: { ...maskInfo(job), slurm: slurm && maskSlurmView(slurm) } };
  }
  const [{ path, message }] = parsed.error.issues;
  throw new InputError(`${file} is not a whole summary (${path.join('.')}: ${message}); ${wayOut}`);
}
