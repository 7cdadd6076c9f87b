// How a command fails: with one line and a status, never with a stack trace.
import { fstatSync, writeFileSync } from 'node:fs';
import { debuglog } from 'node:util';
import { UserError } from '../base/errors.ts';
import { tell } from '../write/terminal/text.ts';

/** From here on, whatever is thrown and not caught ends the process in that way. */
export function failInOneLine(): void {
  process.on('uncaughtException', (error) => {
    tellFailure(error);
    process.exit();
  });
  // There is nowhere left to say so, and the results may still be wanted.
  process.stderr.on('error', () => {});
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE') return;
    tell(`cannot write to standard output (${code}); send it to a place with room`);
    process.exit(1);
  });
  if (fstatSync(1).isFile()) process.stdout._write = writeWhole;
}

export function tellFailure(error: unknown): void {
  debuglog('rocprof-hpc')('%O', error);
  tell(describe(error));
  process.exitCode = error instanceof UserError ? error.exitStatus : 1;
}

function describe(error: unknown): string {
  if (error instanceof UserError) return error.message;
  const { message = String(error), code = '' } = Object(error) as Partial<NodeJS.ErrnoException>;
  const [cause] = message.split('\n');
  if (code === 'ENOSPC' || code === 'EDQUOT') return `${cause}; make room, or set TMPDIR to a folder that has some`;
  if (/^E[A-Z0-9]+$/.test(code)) return cause;
  return `a fault in rocprof-hpc itself (${cause}); please report it, with what NODE_DEBUG=rocprof-hpc adds`;
}

/** Node's own takes no notice when a full disk accepts only part of a chunk. */
function writeWhole(chunk: Buffer, _: unknown, done: (error?: Error) => void): void {
  let failure: Error | undefined;
  try {
    writeFileSync(1, chunk);
  } catch (error) {
    failure = error as Error;
  }
  done(failure);
}
