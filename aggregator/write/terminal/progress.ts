// How far a merge is: a bar on a terminal, and plain lines in a batch log.
import { formatPercent } from '../../base/units.ts';
import { clip } from './text.ts';

export type OnProgress = (phase: string, done: number, total: number) => void;

export interface Progress {
  update: OnProgress;
  /** Takes the bar away, so that other text can be printed. */
  clear(): void;
}

type Stream = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>;

const barCells = 30;
const redrawMs = 80;
const logLineMs = 10_000;

export const canRedraw = (stream: Stream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

export function progressOn(stream: Stream = process.stderr): Progress {
  return canRedraw(stream) ? bar(stream) : plainLines(stream);
}

export async function withProgress<Result>(work: (onProgress: OnProgress) => Promise<Result>): Promise<Result> {
  const progress = progressOn();
  try {
    return await work(progress.update);
  } finally {
    progress.clear();
  }
}

function bar(stream: Stream): Progress {
  return {
    update: throttled(redrawMs, (phase, share) => {
      const filled = Math.round(share * barCells);
      const line = `${'█'.repeat(filled)}${'░'.repeat(barCells - filled)} ${formatPercent(share).padStart(4)} ${phase}`;
      stream.write(`\r${clip(line, (stream.columns || 80) - 1)}\x1b[K`);
    }),
    clear: () => stream.write('\r\x1b[K'),
  };
}

/** The first phase is named only if it takes long, so that input which it refuses gets just the line that says why. */
function plainLines(stream: Stream): Progress {
  let firstPhase: string | undefined;
  return {
    update: throttled(logLineMs, (phase, share, isNew) => {
      firstPhase ??= phase;
      if (!isNew) stream.write(`rocprof-hpc: ${phase}, ${formatPercent(share)}\n`);
      else if (phase !== firstPhase) stream.write(`rocprof-hpc: ${phase}\n`);
    }),
    clear: () => {},
  };
}

/** Shows each new phase at once, and its advance no more often than `everyMs`. */
function throttled(everyMs: number, show: (phase: string, share: number, isNew: boolean) => void): OnProgress {
  let shownPhase: string | undefined;
  let shownAt = 0;
  return (phase, done, total) => {
    const isNew = phase !== shownPhase;
    if (!isNew && Date.now() - shownAt < everyMs) return;
    [shownPhase, shownAt] = [phase, Date.now()];
    show(phase, total > 0 ? Math.min(1, done / total) : 0, isNew);
  };
}
