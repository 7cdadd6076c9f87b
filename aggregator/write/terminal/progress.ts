// How far a merge is: a bar on a terminal, and plain lines in a batch log.
import { formatPercent } from '../../base/units.ts';
import { clip } from './text.ts';

export type OnProgress = (stage: string, done: number, total: number) => void;

export interface Progress {
  update: OnProgress;
  /** Takes the bar away, so that other text can be printed. */
  clear(): void;
}

type Stream = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>;

const barCells = 30;
const redrawMs = 80;
const logLineMs = 10_000;

export function progressOn(stream: Stream = process.stderr): Progress {
  return stream.isTTY && process.env.TERM !== 'dumb' ? bar(stream) : plainLines(stream);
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
    update: throttled(redrawMs, (stage, share) => {
      const filled = Math.round(share * barCells);
      const line = `${'█'.repeat(filled)}${'░'.repeat(barCells - filled)} ${formatPercent(share).padStart(4)} ${stage}`;
      stream.write(`\r${clip(line, (stream.columns || 80) - 1)}\x1b[K`);
    }),
    clear: () => stream.write('\r\x1b[K'),
  };
}

/** The first stage is named only if it takes long, so that input which it refuses gets just the line that says why. */
function plainLines(stream: Stream): Progress {
  let firstStage: string | undefined;
  return {
    update: throttled(logLineMs, (stage, share, isNew) => {
      firstStage ??= stage;
      if (!isNew) stream.write(`rocprof-hpc: ${stage}, ${formatPercent(share)}\n`);
      else if (stage !== firstStage) stream.write(`rocprof-hpc: ${stage}\n`);
    }),
    clear: () => {},
  };
}

/** Shows each new stage at once, and its advance no more often than `everyMs`. */
function throttled(everyMs: number, show: (stage: string, share: number, isNew: boolean) => void): OnProgress {
  let shownStage: string | undefined;
  let shownAt = 0;
  return (stage, done, total) => {
    const isNew = stage !== shownStage;
    if (!isNew && Date.now() - shownAt < everyMs) return;
    [shownStage, shownAt] = [stage, Date.now()];
    show(stage, total > 0 ? Math.min(1, done / total) : 0, isNew);
  };
}
