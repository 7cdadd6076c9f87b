// The answer of `what-if`.
import { formatDuration, formatPercent } from '../../base/units.ts';
import type { Answer } from '../../model/scenario.ts';
import { table, wrap } from './text.ts';

export function answerLines(answer: Answer, width: number): string[] {
  const { elapsed_ns: elapsedNs, replay_error: error, changes } = answer;
  const took = `The job took ${formatDuration(elapsedNs)}.`;
  if (answer.held_back || error === null) return [took];
  const isSeveral = changes.filter(({ part }) => !part).length > 1;
  const rows = isSeveral ? [...changes, { ...answer, text: 'all of these', part: false }] : changes;
  return [
    `${took} Its unchanged replay is off by ${formatPercent(Math.abs(error))}.`,
    '',
    ...table(
      [
        { title: 'with', text: true, cell: ({ text, part }) => (part ? `  ${text}` : text) },
        { title: 'it takes', cell: (row) => formatDuration(row.replayed_ns ?? 0) },
        { title: 'saving', cell: (row) => formatDuration(row.saving_ns ?? 0) },
        { title: 'of the job', cell: (row) => formatPercent((row.saving_ns ?? 0) / elapsedNs) },
      ],
      rows,
      width,
    ),
    ...answer.notes.flatMap((note) => ['', ...wrap(note, width)]),
  ];
}
