import { counted } from '../../base/words.ts';
import type { Summary } from '../../model/summary.ts';
import { clip, tell } from './text.ts';

const mostNamed = 5;

/** Names on standard error the files that were skipped and the other runs that the input holds. */
export function tellPassedOver({ skipped_files: files, other_runs, job, batch }: Summary): void {
  const listed = new Set(batch?.steps.map(({ run }) => run));
  const runs = other_runs.filter(({ name }) => !listed.has(name));
  for (const { file, reason } of files.slice(0, mostNamed)) tell(`skipped ${file}: ${reason}`);
  if (files.length > mostNamed) tell(`skipped ${counted(files.length - mostNamed, 'more file')}; see summary.json`);
  for (const { name, ranks, started, command } of runs.slice(0, mostNamed)) {
    const about = [counted(ranks, 'rank'), started, clip(command.join(' '), 40)].filter(Boolean).join(', ');
    tell(`this is run ${job.run}; --run ${name} picks another (${about})`);
  }
  if (runs.length > mostNamed) tell(`summary.json lists ${counted(runs.length - mostNamed, 'more run')}`);
}
