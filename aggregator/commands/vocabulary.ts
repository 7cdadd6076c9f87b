// The types, names and small conversions that launcher/ and slurm/ share with the merge. It loads none of the merge.
export { InputError, UsageError, UserError } from '../base/errors.ts';
export { installed, release } from '../base/installation.ts';
export { groupBy } from '../base/lists.ts';
export { quote } from '../base/shell.ts';
export type { Attachment, SlurmView } from '../model/attachment.ts';
export { attachmentSuffix } from '../model/file-names.ts';
export type { Job } from '../model/job.ts';
export type { ProcessInfo } from '../model/process-info.ts';
export { nameRanks, parseRankList } from '../model/rank-list.ts';
export { pythonGap, runningGap } from '../model/stack-gaps.ts';
export type { Summary } from '../model/summary.ts';
export { tell } from '../write/terminal/text.ts';
