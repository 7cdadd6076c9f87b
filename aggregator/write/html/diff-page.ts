import type { Diff } from '../../compare/types.ts';
import { htmlDocument } from './document.ts';

export function diffPage(diff: Diff): string {
  return htmlDocument(
    'job-diff',
    `${diff.a.path} and ${diff.b.path} compared – rocprof-hpc`,
    [diff.verdict, `A: ${diff.a.verdict}`, `B: ${diff.b.verdict}`],
    diff,
  );
}
