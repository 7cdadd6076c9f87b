// A run's summary, from a kept `summary.json` or from its traces.
import { type Compared, compared } from '../compare/compared.ts';
import { maskSlurmView } from '../model/attachment.ts';
import { maskInfo } from '../model/masked-info.ts';
import { summarySchema } from '../model/summary.ts';
import { withProgress } from '../write/terminal/progress.ts';
import { tell } from '../write/terminal/text.ts';
import { withMerge } from './merge.ts';
import { readSummaryFile, summaryFileAt } from './summary-file.ts';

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

function readSummary(file: string): Compared {
  const wayOut = 'give the traces, or the summary.json that "rocprof-hpc report" wrote';
  const summary = readSummaryFile(file, summarySchema.pick(compared).partial({ time: true }), wayOut);
  const { slurm, ...job } = summary.job;
  return { ...summary, job: { ...maskInfo(job), slurm: slurm && maskSlurmView(slurm) } };
}
