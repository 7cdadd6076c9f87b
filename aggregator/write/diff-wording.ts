// How the terminal and the page both put a comparison. It runs in the browser too.
import { formatDuration } from '../base/units.ts';
import type { FindingChange } from '../compare/types.ts';

export const domainName = (domain: string): string => (domain === 'marker' ? 'range' : domain);

export function costIn(run: 'a' | 'b', finding: FindingChange): string {
  if (finding.only !== null && finding.only !== run) return 'not found';
  const ns = finding[`${run}_ns`];
  return ns === null ? 'no price' : formatDuration(ns);
}
