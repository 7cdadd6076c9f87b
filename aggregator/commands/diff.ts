// `rocprof-hpc diff`: what changed between two runs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare } from '../compare/compare.ts';
import type { Diff } from '../compare/types.ts';
import { diffPage } from '../write/html/diff-page.ts';
import { publish } from '../write/publish.ts';
import { diffLines } from '../write/terminal/diff.ts';
import { loadSummary } from './load-summary.ts';

export interface DiffOptions {
  /** For folders that hold several runs. The default is the newest job's longest step. */
  runA?: string;
  runB?: string;
  /** Gets `diff.html` and `diff.json`. */
  outputFolder?: string;
  json?: boolean;
}

/** Each path is traces, a report's folder or a `summary.json`. Prints the result, and returns it. */
export async function diff(pathA: string, pathB: string, options: DiffOptions = {}): Promise<Diff> {
  const a = { path: pathA, summary: await loadSummary(pathA, options.runA) };
  const b = { path: pathB, summary: await loadSummary(pathB, options.runB) };
  const result = compare(a, b);
  const json = `${JSON.stringify(result, null, 2)}\n`;
  if (options.outputFolder !== undefined) {
    await publish(options.outputFolder, async (partial) => {
      writeFileSync(join(partial, 'diff.json'), json);
      writeFileSync(join(partial, 'diff.html'), diffPage(result));
    });
  }
  process.stdout.write(options.json ? json : `${diffLines(result, process.stdout.columns || 120).join('\n')}\n`);
  return result;
}
