// A task is a pure function of the scratch folder: it reads the plan and its pass's input, and leaves one result.
// So it can run on any thread or node that sees that folder, and again if it failed.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { load, store } from '../store/scratch.ts';
import { boundClocks } from './passes/bound-clocks.ts';
import { findWaits } from './passes/find-waits.ts';
import { followPath } from './passes/follow-path.ts';
import { scan } from './passes/scan.ts';
import { sweep } from './passes/sweep.ts';
import type { Plan } from './plan.ts';

export const passes = { scan, clocks: boundClocks, waits: findWaits, sweep, path: followPath };
export type PassName = keyof typeof passes;

const planFile = 'plan';
export const inputFile = (pass: string): string => `${pass}.input`;
export const resultFile = (pass: string, task: number): string => `${pass}-${task}.result`;

let cached: { scratch: string; plan: Plan; pass?: string; input?: unknown } | undefined;

/** Tasks on this thread share the caller's, which they only read. */
export function storePlan(scratch: string, plan: Plan): void {
  store(scratch, planFile, plan);
  cached = { scratch, plan };
}

export async function runTask(scratch: string, pass: string, task: number): Promise<void> {
  if (cached?.scratch !== scratch) cached = { scratch, plan: load(scratch, planFile) };
  if (cached.pass !== pass) Object.assign(cached, { pass, input: load(scratch, inputFile(pass)) });
  const result = passes[pass as PassName](cached.plan, cached.input as never, task, join(scratch, `${pass}-${task}`));
  store(scratch, resultFile(pass, task), await result);
}

/** The folder is listed, since a network file system may remember that a name was missing. */
export function unfinishedTasks(scratch: string, pass: string, count: number): number[] {
  const files = new Set(readdirSync(scratch));
  return [...Array(count).keys()].filter((task) => !files.has(resultFile(pass, task)));
}
