// A task is a pure function of the scratch folder: it reads the plan and its pass's input, and leaves one result.
// So it can run on any thread or node that sees that folder, and again if it failed.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { load, store } from '../store/scratch.ts';
import { bookCauses } from './passes/book-causes.ts';
import { boundClocks } from './passes/bound-clocks.ts';
import { findWaits } from './passes/find-waits.ts';
import { followPath } from './passes/follow-path.ts';
import { joinEvidence } from './passes/join-evidence.ts';
import { keepHistory } from './passes/keep-history.ts';
import { linkStreams } from './passes/link-streams.ts';
import { replaySlice } from './passes/replay-slice.ts';
import { scan } from './passes/scan.ts';
import { settleWaits } from './passes/settle-waits.ts';
import { surveyTraces } from './passes/survey-traces.ts';
import { type Plan, scanTasks, type TaskPlan } from './plan.ts';

export const passes = {
  survey: surveyTraces,
  scan,
  clocks: boundClocks,
  pairs: joinEvidence,
  waits: findWaits,
  history: keepHistory,
  settle: settleWaits,
  causes: bookCauses,
  path: followPath,
  streams: linkStreams,
  measure: replaySlice,
  replay: replaySlice,
};
export type PassName = keyof typeof passes;

/** Runs a pass's tasks, and hands their results to `fold` in the order of the tasks. */
export type RunPass = <Name extends PassName>(
  pass: Name,
  count: number,
  input: Parameters<(typeof passes)[Name]>[1],
  fold: (result: ReturnType<(typeof passes)[Name]>, task: number) => void,
  onTaskDone?: () => void,
) => Promise<void>;

const planFile = 'plan';
export const inputFile = (pass: string): string => `${pass}.input`;
export const resultFile = (pass: string, task: number): string => `${pass}-${task}.result`;

const processesFile = (task: number): string => `processes-${task}`;

let cached: { scratch: string; plan?: TaskPlan; pass?: string; input?: unknown } | undefined;

/** Tasks on this thread share the caller's, which they only read. */
export function storePlan(scratch: string, plan: Plan): void {
  const { processesOf, job, ...rest } = plan;
  store(scratch, planFile, { ...rest, job: { ...job, processes: undefined } });
  for (let task = 0; task < scanTasks(plan); task++) store(scratch, processesFile(task), processesOf(task));
  cached = { scratch, plan };
}

/** A pass may run again with another. */
export function storeInput(scratch: string, pass: string, input: unknown): void {
  store(scratch, inputFile(pass), input);
  if (cached) cached.pass = undefined;
}

function loadPlan(scratch: string): TaskPlan {
  return { ...load<TaskPlan>(scratch, planFile), processesOf: (task) => load(scratch, processesFile(task)) };
}

export function runTask(scratch: string, pass: string, task: number): void {
  if (cached?.scratch !== scratch) cached = { scratch };
  if (pass !== 'survey') cached.plan ??= loadPlan(scratch);
  if (cached.pass !== pass) Object.assign(cached, { pass, input: load(scratch, inputFile(pass)) });
  const [plan, stem] = [cached.plan as TaskPlan, join(scratch, `${pass}-${task}`)];
  store(scratch, resultFile(pass, task), passes[pass as PassName](plan, cached.input as never, task, stem));
}

/** The folder is listed, since a network file system may remember that a name was missing. */
export function unfinishedTasks(scratch: string, pass: string, count: number): number[] {
  const files = new Set(readdirSync(scratch));
  return [...Array(count).keys()].filter((task) => !files.has(resultFile(pass, task)));
}
