// A batch job's steps, each with its verdict, and the time between them.
import { UserError } from '../base/errors.ts';
import { largest } from '../base/numbers.ts';
import type { BatchStep } from '../model/job.ts';
import type { Merge, MergeOptions } from '../model/merge.ts';
import type { Summary } from '../model/summary.ts';
import { withMerge } from './merge.ts';

/** Each takes a merge of its own. */
const mostJudged = 20;

type Row = NonNullable<Summary['batch']>['steps'][number];
type Judgement = Pick<Row, 'verdict' | 'all_clear' | 'kind' | 'cost_ns'>;

export async function summariseBatch(
  { batch, summary, job }: Pick<Merge, 'batch' | 'summary' | 'job'>,
  paths: readonly string[],
  options: MergeOptions,
): Promise<Summary['batch']> {
  if (batch.length < 2) return null;
  const lengthOf = ({ startNs, endNs }: BatchStep): number => endNs - startNs;
  const traced = batch.filter(({ traces }) => traces.length > 0);
  const judged = new Set(traced.sort((a, b) => lengthOf(b) - lengthOf(a)).slice(0, mostJudged));
  const steps: Row[] = [];
  for (const step of batch) {
    const { traces, status } = step;
    let judgement = none;
    if (traces.length === 0) judgement = { ...none, verdict: describePlain(status) };
    else if (step.run.name === summary.job.run) judgement = judgementOf(summary);
    else if (judged.has(step))
      judgement = await judge(paths, { ...options, listed: { traces, attachments: job.attachments } });
    const { name, command, ranks } = step.run;
    const times = { start_ns: step.startNs, wall_ns: lengthOf(step) };
    steps.push({ run: name, program: command[0] ?? null, ranks, nodes: step.nodes, ...times, ...judgement });
  }
  return { elapsed_ns: largest(batch.map(({ endNs }) => endNs)), between_ns: betweenNs(batch), steps };
}

const none: Judgement = { verdict: null, all_clear: false, kind: null, cost_ns: null };

const describePlain = (status?: number): string =>
  `${status ? `It exited with status ${status}. ` : ''}No MPI or GPU use was seen, so only its time is known.`;

function judgementOf({ verdict, all_clear, findings }: Summary): Judgement {
  const told = findings.find(({ text }) => verdict.startsWith(text));
  return { verdict, all_clear, kind: told?.kind ?? null, cost_ns: told?.cost_ns ?? null };
}

/** A step that cannot be merged must not cost the user the others. */
async function judge(paths: readonly string[], options: MergeOptions): Promise<Judgement> {
  const own = { ...options, analyse: undefined, askSlurm: undefined, needsMatches: () => false };
  try {
    return await withMerge(paths, own, ({ summary }) => judgementOf(summary));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...none, verdict: `This step could not be merged: ${error.message}` };
  }
}

/** The steps come by their start. */
function betweenNs(batch: BatchStep[]): number {
  let [idleNs, untilNs] = [0, 0];
  for (const { startNs, endNs } of batch) {
    idleNs += Math.max(0, startNs - untilNs);
    untilNs = Math.max(untilNs, endNs);
  }
  return idleNs;
}
