import type { Summary } from '../model/summary.ts';

export const compared = {
  schema: true,
  verdict: true,
  findings: true,
  time: true,
  job: true,
  ranks: true,
  nodes: true,
  calls: true,
  sites: true,
  functions: true,
  collectives: true,
} as const;

/** The part of a summary that is compared. Asking for no more keeps the summaries of other releases readable. */
export type Compared = Omit<Pick<Summary, keyof typeof compared>, 'time'> & Partial<Pick<Summary, 'time'>>;
