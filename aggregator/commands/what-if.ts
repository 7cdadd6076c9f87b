// `rocprof-hpc what-if`: how much shorter a job would be after some changes.
import { InputError } from '../base/errors.ts';
import { changesFor, limitsOf, type Questions } from '../findings/questions.ts';
import type { Merge, MergeOptions } from '../model/merge.ts';
import type { Answer } from '../model/scenario.ts';
import { tellPassedOver } from '../write/terminal/passed-over.ts';
import { progressOn } from '../write/terminal/progress.ts';
import { answerLines } from '../write/terminal/what-if.ts';
import { withMerge } from './merge.ts';

export type { Questions };

export async function whatIf(
  path: string,
  questions: Questions,
  { json, ...options }: MergeOptions & { json?: boolean } = {},
): Promise<void> {
  const progress = progressOn();
  const merging = { onProgress: progress.update, needsMatches: () => false, ...options };
  const { summary, answer } = await withMerge([path], merging, async (merge) => ({
    summary: merge.summary,
    answer: await answerTo(merge, questions),
  })).finally(progress.clear);
  tellPassedOver(summary);
  const text = json ? JSON.stringify(answer, null, 2) : answerLines(answer, process.stdout.columns || 120).join('\n');
  process.stdout.write(`${text}\n`);
  if (answer.held_back) throw new InputError(`this job cannot be priced: ${answer.held_back}`);
}

export async function answerTo(merge: Merge, questions: Questions): Promise<Answer> {
  const asked = changesFor(merge, questions);
  const together = asked.flatMap(({ changes, isPart }) => (isPart ? [] : changes));
  const scenarios = [together, ...asked.map(({ changes }) => changes)];
  const { elapsedNs, error, doubt, savingsNs } = await merge.replay(scenarios);
  const figures = (savingNs: number | null) => ({
    saving_ns: doubt ? null : savingNs,
    replayed_ns: doubt || savingNs === null ? null : elapsedNs - savingNs,
  });
  return {
    elapsed_ns: elapsedNs,
    ...figures(savingsNs[0]),
    replay_error: error,
    held_back: doubt,
    notes: doubt ? [] : limitsOf(merge),
    changes: asked.map(({ text, isPart = false }, at) => ({ text, part: isPart, ...figures(savingsNs[at + 1]) })),
  };
}
