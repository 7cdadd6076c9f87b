// Facts that were looked up where the job ran and kept beside its traces, so that it reports the same anywhere.
import { maskText } from '../base/secrets.ts';
import type { SourceLocation } from './merge.ts';
import type { Summary } from './summary.ts';

export type SlurmView = NonNullable<Summary['job']['slurm']>;

/** A job's name is free text, and some tools put the command line there. */
export function maskSlurmView(view: SlurmView): SlurmView {
  return view.name ? { ...view, name: maskText(view.name) } : view;
}

/** By `BUILD_ID+0xOFFSET`, with the path for a module that has no build id. Null for one that cannot be resolved. */
export type KnownSites = Record<string, SourceLocation | null>;

/** The content of a `.rhpc.json` file. */
export interface Attachment {
  sites?: KnownSites;
  /** By job id. */
  slurm?: Record<string, SlurmView>;
}
