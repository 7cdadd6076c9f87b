// Why a file is left out of a job. Logic goes by the code; the reason is for people.
import { formatLimits } from '../../tables/records.ts';

const reasons = {
  missing: () => 'does not exist',
  unreadable: (cause: string) => `cannot be read (${cause})`,
  irregular: () => 'not a regular file',
  unrelated: () => 'not a trace',
  empty: () => 'empty',
  noFrames: () => 'not a rocprof-hpc trace, or cut before its first frame ends',
  newerFormat: (version: number, release?: string) =>
    `it has format version ${version}: read it with rocprof-hpc ${release ?? 'of the release that wrote it'} or later`,
  nameless: () => 'the frame that names its process is damaged',
  tooManyRanks: () => `its job is past the limit of ${formatLimits.ranks} ranks`,
  copy: (kept: string) => `a copy of ${kept}`,
  outsideBundle: () => 'refused: it points outside the bundle',
  pastBundleEnd: (claimed: number, left: number) => `it claims ${claimed} bytes, but the bundle ends after ${left}`,
  brokenBundle: (cause: string) => `cut short or not a tar file (${cause})`,
  /** In its importer's words. */
  notImported: (why: string) => why,
  /** Names the format, and the way to one that is read. */
  otherFormat: (what: string) => what,
  bystander: (why: string) => `its process is not one of the job's ranks: ${why}`,
  replaced: (kept: string) => `it is damaged, and ${kept} is read in its place`,
  sameProcess: (kept: string) => `the same process as ${kept}`,
};

export interface Skipped {
  file: string;
  code: keyof typeof reasons;
  reason: string;
}

export function skip<Code extends Skipped['code']>(
  file: string,
  code: Code,
  ...details: Parameters<(typeof reasons)[Code]>
): Skipped {
  return { file, code, reason: (reasons[code] as (...details: unknown[]) => string)(...details) };
}
