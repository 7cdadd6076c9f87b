// A process's stacks in full, laid out as a debugger's.
import type { Symbols } from '../model/frames.ts';
import type { ThreadStack } from '../profile/latest-stacks.ts';

export async function backtraceOf(symbols: Symbols, threads: ThreadStack[]): Promise<string> {
  await symbols.resolve(threads.flatMap(({ instructions }) => instructions));
  const lines = threads.flatMap(({ thread, blocked, instructions }) => [
    `Thread ${thread} (${blocked ? 'blocked' : 'running'}):`,
    ...instructions
      .flatMap((instruction) => symbols.framesAt(instruction))
      .map(({ name, file, line }, depth) => `#${depth} ${name}${file && line ? ` at ${file}:${line}` : ''}`),
  ]);
  return lines.join('\n');
}
