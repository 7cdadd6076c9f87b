// A batch job's steps, above the summary of the longest.
import { faultKinds } from '../../../tables/findings.ts';
import { largest } from '../../base/numbers.ts';
import { formatCount, formatDuration } from '../../base/units.ts';
import type { Summary } from '../../model/summary.ts';
import { describeBatch, stepVerdict } from '../wording.ts';
import { type Column, clip, table, wrap } from './text.ts';

type Step = NonNullable<Summary['batch']>['steps'][number];

const mostRows = 6;

const columns: Column<Step>[] = [
  { title: 'Job step', text: true, cell: ({ run }) => clip(run, 26) },
  { title: 'program', text: true, cell: ({ program }) => clip(program ?? '', 16) },
  { title: 'ranks', cell: ({ ranks }) => formatCount(ranks) },
  { title: 'start', cell: ({ start_ns }) => formatDuration(start_ns) },
  { title: 'time', cell: ({ wall_ns }) => formatDuration(wall_ns) },
];

/** The table's titles come first. Of many steps, those that failed and the longest are shown. */
export function batchLines({ batch, job }: Summary, width: number): string[] {
  if (!batch) return [];
  const failed = ({ kind }: Step): number => Number(kind !== null && faultKinds.includes(kind));
  const ranked = batch.steps.toSorted((a, b) => failed(b) - failed(a) || b.wall_ns - a.wall_ns);
  const chosen = [...new Set([...ranked.filter(({ run }) => run === job.run), ...ranked])].slice(0, mostRows);
  const shown = batch.steps.filter((step) => chosen.includes(step));
  const usedWidth = largest(table(columns, shown).map((line) => line.length));
  const verdict: Column<Step> = {
    title: 'verdict',
    text: true,
    cell: (step) => (step.run === job.run ? 'below' : clip(stepVerdict(step), width - usedWidth - 2)),
  };
  const more = batch.steps.length > shown.length ? ` ${shown.length} of them are shown.` : '';
  return [...table([...columns, verdict], shown), ...wrap(describeBatch(batch) + more, width, 2)];
}
