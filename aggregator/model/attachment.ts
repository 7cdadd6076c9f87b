// Facts that were looked up where the job ran and kept beside its traces, so that it reports the same anywhere.
import { maskText } from '../base/secrets.ts';
import type { Summary } from './summary.ts';

export type SlurmView = NonNullable<Summary['job']['slurm']>;

/** A job's name is free text, and some tools put the command line there. */
export function maskSlurmView(view: SlurmView): SlurmView {
  return view.name ? { ...view, name: maskText(view.name) } : view;
}

/** What a binary says of one frame at an address. What is unknown is empty or 0. */
export interface SourceLine {
  symbol: string;
  file: string;
  line: number;
}

/** By build id, or for a module that has none, by its path and the run's start; then by address; innermost first. */
export type KnownSymbols = Map<string, Map<number, SourceLine[]>>;

export interface Attached {
  symbols: KnownSymbols;
  /** By job id. */
  slurm: Record<string, SlurmView>;
}

/** The content of a `.rhpc.json` file. */
export interface Attachment {
  /** As `KnownSymbols`. A frame is three numbers: the places in `texts` of its symbol and file, and its line. */
  symbols?: Record<string, { texts: string[]; frames: Record<number, number[]> }>;
  /** Bundles from before `symbols`: by `BUILD_ID+0xRETURN_ADDRESS`. */
  sites?: Record<string, { function: string | null; file: string | null; line: number | null } | null>;
  slurm?: Attached['slurm'];
}
