// A job with all that gives its code names.
import type { Attached } from '../model/attachment.ts';
import type { BatchStep, Job } from '../model/job.ts';
import type { MergeOptions, Settings } from '../model/merge.ts';
import { readAttachments } from './attachments.ts';
import type { JobInBatch } from './job.ts';
import { CallSites } from './sites/call-sites.ts';
import { JobSymbols } from './symbols/job-symbols.ts';

export interface NamedJob {
  job: Job;
  batch: BatchStep[];
  settings: Settings;
  attachments: Attached;
  symbols: JobSymbols;
  sites: CallSites;
}

/** It comes before the passes, which know a call only by the app's own site. */
export async function nameJob({ batch, ...job }: JobInBatch, options: MergeOptions): Promise<NamedJob> {
  const settings = { ...job.processes[0].info.configuration, ...options.settings };
  const attachments = await readAttachments(job.attachments, job.skipped);
  const symbols = new JobSymbols(job.processes, attachments.symbols, settings);
  const sites = await CallSites.of(job.processes, symbols);
  job.shortSites = sites.short();
  return { job, batch, settings, attachments, symbols, sites };
}
