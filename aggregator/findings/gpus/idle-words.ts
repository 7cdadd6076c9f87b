// Why a GPU is idle and what to try, in words.
import { formatBytes, formatCount, formatDuration } from '../../base/units.ts';
import type { Frame } from '../../model/frames.ts';
import type { Merge } from '../../model/merge.ts';
import { describeSite, functionName } from '../../model/names.ts';
import { sourceSuffix } from '../../model/outline.ts';
import type { Found } from '../evidence.ts';
import type { IdleRank, Told } from './common-idle.ts';
import type { Doing } from './host-doing.ts';

interface Words extends Pick<Found, 'functions'> {
  /** A sentence, about one rank's host and GPU. */
  why: string;
  /** What the saving is for, as in "Removing that". */
  action: string;
  advice: string;
  evidence: NonNullable<Found['evidence']>;
}

const quoted = ({ name }: Frame): string => `\`${functionName(name)}\``;

/** `steps` is 0 in a job without any. */
export async function idleWords(
  merge: Merge,
  reason: Told,
  { use, main }: IdleRank,
  doing: Doing,
  steps: number,
): Promise<Words> {
  const { frame, caller, callee, place, copy, count, kernels, blockedShare, isInput } = doing;
  const site = place?.site ? ` at ${describeSite(place.site, (await merge.locate([place.site])).get(place.site))}` : '';
  const located = frame ? quoted(frame) + sourceSuffix(frame) : '';
  const from = located && `, from ${located}`;
  const each = (amount: number, format = formatCount): string =>
    steps > 0 && amount >= steps / 2 ? `${format(Math.round(amount / steps))} a step` : `${format(amount)} in all`;
  const known = {
    ...(frame && { functions: [frame.name, ...(caller ? [caller.name] : [])] }),
    evidence: {
      ...(frame && { function: frame.name, file: frame.file, line: frame.line }),
      ...(place && { activity: place.name }),
    },
  };
  const told = (why: string, action: string, advice: string, more: Words['evidence']): Words => ({
    ...{ ...known, why, action, advice },
    evidence: { ...known.evidence, ...more },
  });
  const { ns: idleNs, count: gaps } = use.idle[reason];

  if (reason === 'synchronising') {
    return told(
      `The host waits for its GPU${place ? ` in ${place.name}${frame?.line ? '' : site}` : ''}${from}, and only then launches more. Such waits, ${each(count)}, leave the GPU without work for ${formatDuration(idleNs / count)} each.`,
      'Not waiting there',
      'Keep results on the GPU and read them less often: .item(), .cpu() and printing a tensor all wait.',
      { synchronisations: count },
    );
  }
  if (reason === 'launches') {
    const kernelNs = kernels.ns / kernels.count;
    return told(
      `The host launches kernels more slowly than they run${from}: ${each(kernels.count)}, of ${formatDuration(kernelNs)} on average, with gaps of ${formatDuration(idleNs / gaps)}.`,
      'Closing the gaps',
      'Replay the launches from a graph, fuse small kernels, as torch.compile does, or give each kernel more work.',
      { kernels: kernels.count, kernel_ns: Math.round(kernelNs), gap_ns: Math.round(idleNs / gaps) },
    );
  }
  if (reason === 'copies') {
    const size = copy?.bytes
      ? `, ${each(copy.bytes, formatBytes)} at ${formatBytes((1e9 * copy.bytes) / copy.ns)}/s`
      : '';
    return told(
      `The time goes to copies that no kernel hides${copy ? `: mostly ${copy.name}${size}` : ''}${site}${from}.`,
      'Hiding them',
      'Keep the data on the GPU, or copy it from pinned memory on a stream of its own while kernels run.',
      { ...(copy && { copy: copy.name, bytes: copy.bytes }) },
    );
  }

  const isBlocked = blockedShare > 0.5;
  const inPlace = place && (place.isRange ? `range \`${place.name}\`` : `${place.name}${site}`);
  const where = frame
    ? `${located}${caller ? `, called from ${quoted(caller)}` : ''}${callee ? `, mostly in ${quoted(callee)}` : ''}`
    : inPlace;
  const verb = isInput ? 'waits for input' : isBlocked ? 'is blocked' : frame ? 'works' : 'is';
  const why = where
    ? `Meanwhile the host ${verb} in ${where}.`
    : `The host is late with the next kernel ${formatCount(gaps)} time${gaps > 1 ? 's' : ''}, by ${formatDuration(idleNs / gaps)} on average.`;
  const unknown = main.info.sampling
    ? ''
    : 'Record it with stack samples, or mark its phases with ROCTx ranges, to see where. ';
  const advice =
    reason === 'startUp'
      ? 'Cache what it compiles or loads, or run more steps in one job.'
      : isInput || isBlocked
        ? 'Get the next input ready while the GPU works, as with more loader workers and prefetching.'
        : 'Do that work while the GPU runs, on another thread or before the host waits for it, or move it to the GPU.';
  return told(why, 'Removing that', (where ? '' : unknown) + advice, {
    blocked_share: blockedShare,
    input: Number(isInput),
  });
}
