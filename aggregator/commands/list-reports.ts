// Many reports' summaries, read one at a time into the rows of `query`'s `jobs` and `findings`.
import { InputError } from '../base/errors.ts';
import { counted } from '../base/words.ts';
import { type JobRows, listedSummary, rowsOf } from '../write/sql/job-tables.ts';
import { tell } from '../write/terminal/text.ts';
import { readSummaryFile, summaryFileAt } from './summary-file.ts';

const mostNamed = 5;

/** A file that cannot be read costs only itself, and copies of a report count once. */
export function listReports(paths: string[]): JobRows[] {
  const [byRun, passedOver] = [new Map<string, { path: string; rows: JobRows }>(), [] as string[]];
  for (const path of paths) {
    try {
      const file = summaryFileAt(path);
      if (file === undefined) throw new InputError(`${path} is no report's summary.json`);
      const summary = readSummaryFile(file, listedSummary, 'write it again with "rocprof-hpc report"');
      const { run, started, wall_ns } = summary.job;
      const key = JSON.stringify([run, started, summary.nodes[0]?.host, started ?? wall_ns]);
      const earlier = byRun.get(key);
      if (earlier) passedOver.push(`${path} is of the same run as ${earlier.path}`);
      else byRun.set(key, { path, rows: rowsOf(file, summary) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      passedOver.push(error.message);
    }
  }
  if (byRun.size === 0) throw new InputError(passedOver[0]);
  for (const why of passedOver.slice(0, mostNamed)) tell(`left out: ${why}`);
  if (passedOver.length > mostNamed) tell(`left out ${counted(passedOver.length - mostNamed, 'more file')}`);
  return [...byRun.values()].map(({ rows }) => rows);
}
