// What it takes to run the merge's tasks somewhere else.
export { runTask, unfinishedTasks } from '../merge/tasks.ts';
export type { TaskRunner } from '../model/merge.ts';
